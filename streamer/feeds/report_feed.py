"""A live feed of station reports. It reads the recent past again, for late and corrected ones."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Generic, Protocol, TypeVar

from processors.stations import Station
from streamer.feeds import cursor as cursors
from streamer.feeds.client import RequestError
from streamer.readers.records import Reading

LAGS = timedelta(days=4)
_OVERLAP = timedelta(hours=3)
_HOURLY_OVERLAP = timedelta(hours=25)  # reports up to 24 h late still update the weights


class _Report(Hashable, Protocol):
    @property
    def station(self) -> str: ...


R = TypeVar("R", bound=_Report)


@dataclass
class ReportFeed(Generic[R]):
    """The cursor holds the time of each station's last poll, so a new or failed station catches up alone."""

    name: str
    interval_s: float
    covered: Callable[[Sequence[Station]], Sequence[Station]]
    download: Callable[[Sequence[Station], datetime, datetime], list[R]]
    read: Callable[[list[R], set[R]], Reading]  # the new reports, given those already published
    stations_a_request: int
    furthest_back: timedelta
    # Reports seen, by station and mark. Only a mark that comes back in a cursor proves them published.
    _seen: dict[str, dict[datetime | None, set[R]]] = field(default_factory=dict, init=False)

    def poll(
        self, stations: Sequence[Station], cursor: str | None, now: datetime
    ) -> Iterator[tuple[Reading, str]]:
        now = now.astimezone(UTC)
        stored = cursors.decode(cursor)
        covered = self.covered([station for station in stations if not station.retired])
        marks = {station.station: stored[station.station] for station in covered if station.station in stored}
        starts = {station: self._start(marks.get(station.station), now) for station in covered}
        queue = sorted(starts, key=starts.__getitem__)  # furthest behind first, so a rate limit starves none
        failure = None
        for first in range(0, len(queue), self.stations_a_request):
            batch = queue[first : first + self.stations_a_request]
            try:
                reports = self.download(batch, starts[batch[0]], now)
            except RequestError as error:
                failure = RequestError(f"{', '.join(station.station for station in batch)}: {error}")
                continue
            published: set[R] = set()
            for station in batch:
                published |= self._remember(station.station, marks.get(station.station), now, reports)
                marks[station.station] = now
            yield (
                self.read([report for report in reports if report not in published], published),
                cursors.encode(marks),
            )
        if failure:
            raise failure

    def _start(self, mark: datetime | None, now: datetime) -> datetime:
        if mark is None:
            return now - LAGS
        overlap = _OVERLAP if _same_hour(mark, now) else _HOURLY_OVERLAP
        return max(min(mark, now) - overlap, now - self.furthest_back)

    def _remember(self, station: str, mark: datetime | None, now: datetime, reports: list[R]) -> set[R]:
        """Note a station's reports under its new mark. Returns those published by its old one."""
        published = self._seen.get(station, {}).get(mark, set())
        seen = {report for report in reports if report.station == station}
        if mark and _same_hour(mark, now):  # else this poll saw all that a later one can
            seen |= published
        self._seen[station] = {now: seen, mark: published}
        return published


def _same_hour(mark: datetime, now: datetime) -> bool:
    return mark.timestamp() // 3600 == now.timestamp() // 3600

"""Building and extending an archive from one source, a part at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from hashlib import sha256
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from processors.stations import Station
from streamer.feeds.client import OutageError, RequestError
from streamer.feeds.ledger import Entry, Ledger
from streamer.feeds.sources import Source
from streamer.progress import progress
from streamer.readers.archive import write_part
from streamer.readers.records import Reading

UNSETTLED_DAYS = 3  # today and the two before: late records still arrive, so they are asked for every time
_FAILURES_IN_A_ROW = 5


class Piece(NamedTuple):
    days: Sequence[date]
    stations: Sequence[Station]
    settled: bool


@dataclass
class Outcome:
    rows: int = 0
    left_out: Reading = field(default_factory=Reading)
    uncovered: list[Station] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


@dataclass
class Download:
    archive: Path
    ledger: Ledger
    days: Sequence[date]  # oldest first, ending today
    now: datetime
    again: bool = False  # whether to ask once more for days that were not served

    def run(self, source: Source, stations: Sequence[Station]) -> Outcome:
        outcome = Outcome()
        in_a_row = 0
        try:
            covered = source.covered(stations)
            outcome.uncovered = sorted(set(stations) - set(covered), key=lambda station: station.station)
            for piece in progress(self._plan(source, covered), source.name):
                try:
                    self._fetch(source, piece, outcome)
                    in_a_row = 0
                except RequestError as error:
                    outcome.errors.append(str(error))
                    if (in_a_row := in_a_row + 1) == _FAILURES_IN_A_ROW:
                        break
        except (OutageError, RequestError) as error:
            outcome.errors.append(str(error))
        return outcome

    def _plan(self, source: Source, stations: Sequence[Station]) -> list[Piece]:
        """Newest first, so that a download cut short is still of use."""
        old, recent = self.days[:-UNSETTLED_DAYS], self.days[-UNSETTLED_DAYS:]
        wanted = (None, False) if self.again else (None,)
        needs: dict[tuple[date, ...], list[Station]] = defaultdict(list)
        for station in stations:
            missing = [day for day in old if self.ledger.served(source.name, station.station, day) in wanted]
            for span in spans(missing):
                for end in range(len(span), 0, -source.days_a_part):
                    needs[tuple(span[max(end - source.days_a_part, 0) : end])].append(station)
        needs[tuple(recent)] = list(stations)
        return [
            Piece(days, group[first : first + source.stations_a_part], settled=days[0] < recent[0])
            for days, group in sorted(needs.items(), reverse=True)
            for first in range(0, len(group), source.stations_a_part)
        ]

    def _fetch(self, source: Source, piece: Piece, outcome: Outcome) -> None:
        start = datetime.combine(piece.days[0], time(), UTC)
        reading = source.download(
            piece.stations, start, min(start + timedelta(days=len(piece.days)), self.now)
        )
        ids = [station.station for station in piece.stations]
        span = f"{piece.days[0]}-{piece.days[-1]}" if piece.settled else "recent"
        part = f"{source.name}-{span}-{sha256(repr(ids).encode()).hexdigest()[:12]}"
        write_part(self.archive, part, reading)
        held: set[tuple[str, date]] = set()
        for kind, table in reading.tables.items():
            held |= set(
                zip(table["station"], table["run_time" if kind == "nwp" else "time"].dt.date, strict=True)
            )
            outcome.rows += len(table)
        served = {i: "".join("1" if (i, day) in held else "0" for day in piece.days) for i in ids}
        self.ledger.add(Entry(source.name, part, piece.days[0], served, piece.settled))
        outcome.left_out.refused += reading.refused
        outcome.left_out.dropped += reading.dropped

    def report(self, source: Source, stations: Sequence[Station], outcome: Outcome) -> Iterator[str]:
        """Lines that say what the archive now has, and what was asked for but not served."""
        yield f"{source.name}: {outcome.rows:,} rows written"
        alike = defaultdict(list)
        for station in stations:
            covered = station not in outcome.uncovered
            alike[self._tally(source, station) if covered else source.why_not_covered].append(station.station)
        for tally, ids in alike.items():
            yield f"  {', '.join(ids)}: {tally}"
        if refused := outcome.left_out.refused:
            yield f"  {len(refused):,} refused, such as: {refused[0].cause}"
        for (variable, cause), count in outcome.left_out.dropped.items():
            yield f"  {variable}: {count:,} dropped ({cause})"

    def _tally(self, source: Source, station: Station) -> str:
        served = [self.ledger.served(source.name, station.station, day) for day in self.days]
        if served[-1] is False:
            served[-1] = None  # today's records may be still to come
        tally = f"{len(self.days)} days asked, {served.count(True)} served"
        if gaps := spans([day for day, held in zip(self.days, served, strict=True) if held is False]):
            named = [f"{gap[0]} to {gap[-1]}" if len(gap) > 1 else str(gap[0]) for gap in gaps]
            tally += f", {served.count(False)} missing ({', '.join(named[:3])}{', ...' * (len(gaps) > 3)})"
        return tally + (f", {served.count(None)} still to fetch" if None in served else "")


def spans(days: Sequence[date]) -> list[list[date]]:
    """Sorted days, cut wherever one is skipped."""
    runs = groupby(enumerate(days), key=lambda item: item[1].toordinal() - item[0])
    return [[day for _, day in run] for _, run in runs]

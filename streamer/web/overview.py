"""The network at a glance: stations by hours, worst first."""

from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from msgspec import Struct

from processors import flags
from processors.arrays import Floats, Ints, mean_of_known, missing
from processors.stations import Network
from processors.targets import TARGETS, Target
from streamer import times
from streamer.messages.types import Series
from streamer.monitoring.observer import Observer
from streamer.storage.results import Digest
from streamer.web.answers import series
from streamer.web.questions import OverviewQuestion


class Row(Struct):
    """Arrays run over the overview's `time`. `issue_time` is older if the last cycle left it out."""

    station: str
    name: str | None
    issue_time: datetime
    flags: list[str]
    value: Series
    chance: Series


class Positions(Struct):
    """Every station that has a forecast, worst first, with its highest chance in the hours shown."""

    station: list[str]
    latitude: Series
    longitude: Series
    chance: Series


class Overview(Struct, kw_only=True):
    """`chance` is that of a value on the `worse` side of `threshold`. `rows` is a page of `matches`."""

    target: str
    unit: str
    worse: Literal["below", "above"]
    threshold: float
    issue_time: datetime | None
    time: list[datetime]
    matches: int
    rows: list[Row]
    positions: Positions


class _Table(NamedTuple):
    """All but `hours` run over stations. `value` and `chance` are [station, hour]."""

    hours: range
    place: Ints
    issue: Ints
    flags: Ints
    late: Ints
    value: Floats
    chance: Floats


def hours_to_show(issue: int, horizon: int, now: int, count: int) -> range:
    """From the next hour on. A forecast that has run out, such as a replay's, is shown from its start."""
    first = max(now, issue) + 1 if now < issue + horizon else issue + 1
    return range(first, issue + horizon + 1)[:count]


def _table(digests: list[Digest], count: int) -> _Table:
    """Shards may differ in issue time, so they are lined up by valid hour."""
    issues, blocks = [times.hour_of(digest.issue_time) for digest in digests], [d.values() for d in digests]
    latest = int(np.argmax(issues))
    hours = hours_to_show(issues[latest], blocks[latest].shape[1], times.hour_of(times.now()), count)
    parts = []
    for issue, block in zip(issues, blocks, strict=True):
        shown = block[:, hours.start - issue - 1 : hours.stop - issue - 1]
        parts.append(missing(2, len(hours), block.shape[2]))
        parts[-1][:, : shown.shape[1]] = shown
    value, chance = np.concatenate(parts, axis=2)
    sizes = [len(digest.stations) for digest in digests]
    return _Table(
        hours,
        np.concatenate([digest.stations for digest in digests]),
        np.repeat(issues, sizes),
        np.concatenate([digest.flags for digest in digests]),
        np.repeat([digest.late for digest in digests], sizes),
        value.T,
        chance.T,
    )


def _worst_first(table: _Table, peak: Floats, target: Target, network: Network) -> Ints:
    """By the highest chance to the percent, then by how long it lasts, then by the value."""
    good = mean_of_known(table.value) * (1 if target.worse == "below" else -1)
    order = np.lexsort((good, -mean_of_known(table.chance).round(3), -peak))
    return order[np.isin(table.place[order], network.active)]


async def overview(observer: Observer, asked: OverviewQuestion) -> Overview:
    """Stations by hours, with the chance of the target's event, worst first."""
    sighting, target = await observer.look(), TARGETS[asked.target]
    answer = Overview(
        target=target.name,
        unit=target.unit,
        worse=target.worse,
        threshold=target.event,
        issue_time=None,
        time=[],
        matches=0,
        rows=[],
        positions=Positions([], [], [], []),
    )
    if digests := (await observer.digests(sighting)).get(target.name):
        _fill(answer, _table(digests, asked.hours), sighting.network, asked)
    return answer


def _fill(answer: Overview, table: _Table, network: Network, asked: OverviewQuestion) -> None:
    peak = np.fmax.reduce(table.chance, axis=1).astype(float).round(2)
    order = _worst_first(table, peak, TARGETS[asked.target], network)
    places, wanted = table.place[order], asked.search.strip().casefold()
    stations = [network.stations[place] for place in places.tolist()]
    matches = [
        (row, station)
        for row, station in zip(order.tolist(), stations, strict=True)
        if not wanted or wanted in f"{station.station}\n{station.name or ''}".casefold()
    ]
    answer.issue_time = times.time_of(int(table.issue.max()))
    answer.time = [times.time_of(hour) for hour in table.hours]
    answer.matches = len(matches)
    answer.rows = [
        Row(
            station.station,
            station.name,
            times.time_of(int(table.issue[row])),
            [*flags.names(int(table.flags[row]), late=bool(table.late[row]))],
            series(table.value[row], 1),
            series(table.chance[row], 2),
        )
        for row, station in matches[asked.offset : asked.offset + asked.limit]
    ]
    latitude, longitude = (series(network.column(name)[places], 4) for name in ("latitude", "longitude"))
    answer.positions = Positions([s.station for s in stations], latitude, longitude, series(peak[order], 2))

"""An archive's whole history, which can say what was known at any hour."""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import copy
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from model_store.errors import HazecastError
from processors.arrays import Floats, Ints, missing
from processors.quality import LOOKBACK_H, screened, suspect
from processors.state.history import MAX_HORIZON_H, PAST_H, Cases
from processors.state.records import Records, values_of

T = TypeVar("T", bound=np.generic)
MAX_STATION_HOURS = 200_000_000
_MARGIN_H = PAST_H + LOOKBACK_H + MAX_HORIZON_H + 12


class Arrivals(NamedTuple):
    """Records, with the first issue hour that may use each."""

    records: Records
    available: Ints


class Timeline:
    """The `History` of an archive."""

    def __init__(self, arrivals: Sequence[Arrivals], stations: int) -> None:
        hours = np.concatenate([records.hour for records, _ in arrivals])
        self.hours = range(int(hours.min()), int(hours.max()) + 1)
        if len(self.hours) * stations > MAX_STATION_HOURS:
            first, last = (np.datetime64(hour, "h") for hour in (self.hours[0], self.hours[-1]))
            raise HazecastError(
                f"{stations} stations from {first} to {last} exceed {MAX_STATION_HOURS:,} station-hours; "
                "look for a wrong date, or use part of the archive"
            )
        self._origin = self.hours.start - _MARGIN_H
        shape = stations, len(self.hours) + 2 * _MARGIN_H
        self._known_at: int | None = None
        self._series: dict[str, _Series] = {}
        for name in sorted({name for records, _ in arrivals for name in records.values}):
            parts = [
                (r.station * shape[1] + r.hour - self._origin, r.keys(name), available - self._origin)
                for r, available in arrivals
                if name in r.values
            ]
            cell, key, since = (np.concatenate(column) for column in zip(*parts, strict=True))
            if (known := key > 0).any():
                self._series[name] = _Series(name, shape, cell[known], key[known], since[known])

    @property
    def variables(self) -> Collection[str]:
        return self._series.keys()

    @property
    def suspects(self) -> Counter[tuple[str, str]]:
        """How many values screening drops, by variable and cause."""
        found = {
            (name, cause): n for name, series in self._series.items() for cause, n in series.suspects.items()
        }
        return +Counter(found)

    def read(self, name: str, cases: Cases, hours: range) -> Floats:
        if name not in self._series:
            return missing(cases.size, len(hours))
        known_at = cases.issue if self._known_at is None else np.full(cases.size, self._known_at)
        return self._series[name].read(
            cases.station, cases.issue - self._origin, hours, known_at - self._origin
        )

    def hindsight(self, hour: int = 2**30) -> "Timeline":
        """The timeline as known at one hour (by default, in the end), whatever the issue. For labels only."""
        later = copy(self)
        later._known_at = hour
        return later


class _Series:
    """One variable: its final values and, if any came late or changed, the versions before them."""

    def __init__(self, name: str, shape: tuple[int, int], cell: Ints, key: Ints, since: Ints) -> None:
        self._name = name
        cell, key, since = _versions(cell, key, since)
        is_first = np.r_[True, cell[1:] != cell[:-1]]
        # Version 0 stands for "nothing known", and has been available for ever.
        self._value = np.r_[np.float32("nan"), values_of(key)]
        self._since = np.r_[0, since].astype(np.int32)
        self._previous = np.r_[0, np.where(is_first, 0, np.arange(len(cell)))].astype(np.int32)
        self._newest = np.zeros(shape, np.int32)
        is_last = np.r_[is_first[1:], True]
        self._newest.reshape(-1)[cell[is_last]] = np.flatnonzero(is_last) + 1
        unscreened = self._value[self._newest]
        self.suspects = {cause: int(mask.sum()) for cause, mask in suspect(name, unscreened).items()}
        self._final = screened(name, unscreened)
        self._complete_at = np.maximum.accumulate(self._since[self._newest], axis=1)

    def read(self, station: Ints, issue: Ints, hours: range, known_at: Ints) -> Floats:
        values = _slices(self._final, station, issue, hours)
        unsettled = np.flatnonzero(self._complete_at[station, issue + hours[-1]] > known_at)
        if len(unsettled):
            lookback = LOOKBACK_H if self.suspects else 0
            wider = range(hours.start - lookback, hours.stop)
            version = _slices(self._newest, station[unsettled], issue[unsettled], wider)
            limit = known_at[unsettled]
            flat = version.reshape(-1)
            late = np.flatnonzero(self._since[version] > limit[:, None])
            while len(late):
                flat[late] = self._previous[flat[late]]
                late = late[self._since[flat[late]] > limit[late // len(wider)]]
            values[unsettled] = screened(self._name, self._value[version])[:, lookback:]
        return values


def _versions(cell: Ints, key: Ints, since: Ints) -> tuple[Ints, Ints, Ints]:
    """The records that were ever a cell's winner, by cell and then in the order that they won."""
    if not (cell[1:] > cell[:-1]).all():
        order = np.argsort(cell, kind="stable")
        if not np.diff(cell[order]).all():
            order = np.lexsort((key, cell))
        cell, key, since = cell[order], key[order], since[order]
    # A record won only if it came before every record that outranks it.
    arrival = cell * (np.ptp(since) + 1) + since
    earliest_better = np.r_[np.minimum.accumulate(arrival[::-1])[::-1][1:], arrival.max() + 1]
    won = arrival < earliest_better
    return cell[won], key[won], since[won]


def _slices(grid: NDArray[T], station: Ints, issue: Ints, hours: range) -> NDArray[T]:
    return sliding_window_view(grid, len(hours), axis=1)[station, issue + hours.start]

"""The daemon's rolling state."""

from collections import Counter
from collections.abc import Collection, Iterator
from threading import Lock

import numpy as np

from processors.arrays import Floats, Ints
from processors.quality import LOOKBACK_H, screened, suspect
from processors.state.history import PAST_H, Cases
from processors.state.records import MAX_RUN_LEAD_H, Records, values_of

REPORT_HOURS = PAST_H + LOOKBACK_H + 24  # the last 24 are room for reports stamped after the issue
RUN_HOURS = MAX_RUN_LEAD_H + 48


class Window:
    """Cells for the newest `capacity` hours that hold data, as one [variable, station] slab an hour.

    Counting hours with data, not hours back from the newest, means that a wrong stamp costs one slab and
    cannot push real data out.
    """

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.variables: dict[str, int] = {}
        self.slabs: dict[int, Ints] = {}

    def slab(self, hour: int, stations: int) -> Ints:
        """An hour's cells, grown to hold every variable and at least this many stations."""
        slab = self.slabs.get(hour, np.zeros((0, 0), np.int64))
        if slab.shape[0] < len(self.variables) or slab.shape[1] < stations:
            grown = np.zeros((len(self.variables), max(stations, slab.shape[1])), np.int64)
            grown[: slab.shape[0], : slab.shape[1]] = slab
            slab = self.slabs[hour] = grown
        return slab

    def apply(self, records: Records, stations: int) -> dict[int, Ints]:
        """Merges records in, and returns the stations that they touched in each hour."""
        keys = {name: column for name in records.values if (column := records.keys(name)).any()}
        if not keys:
            return {}
        rows = np.array([self.variables.setdefault(name, len(self.variables)) for name in keys])[:, None]
        matrix = np.stack(list(keys.values()))
        touched = {}
        for hour, chosen in _by_hour(records.hour, np.flatnonzero(matrix.any(axis=0)), self.capacity):
            slab, station = self.slab(hour, stations), records.station[chosen]
            np.maximum.at(
                slab.reshape(-1), (rows * slab.shape[1] + station).ravel(), matrix[:, chosen].ravel()
            )
            touched[hour] = station
        self.forget_before(min(sorted(self.slabs)[-self.capacity :]))
        return touched

    def forget_before(self, hour: int) -> None:
        self.slabs = {kept: slab for kept, slab in self.slabs.items() if kept >= hour}

    def values(self, name: str, hours: range, stations: int) -> Floats:
        """Unscreened values [station, hour]."""
        keys = np.zeros((len(hours), stations), np.uint32)  # a key's low half is its value
        if (row := self.variables.get(name)) is not None:
            for i, hour in enumerate(hours):
                if (slab := self.slabs.get(hour)) is not None and row < len(slab):
                    keys[i, : slab.shape[1]] = slab[row]
        return values_of(keys).T

    def suspects(self, hours: range, stations: int) -> Counter[tuple[str, str]]:
        """How many values of these hours screening drops, by variable and cause."""
        wider = range(hours.start - LOOKBACK_H, hours.stop)
        return Counter(
            {
                (name, cause): int(dropped[:, LOOKBACK_H:].sum())
                for name in self.variables
                for cause, dropped in suspect(name, self.values(name, wider, stations)).items()
            }
        )


def _by_hour(hour: Ints, rows: Ints, newest: int) -> Iterator[tuple[int, Ints]]:
    rows = rows[np.argsort(hour[rows], kind="stable")]
    hours, starts = np.unique(hour[rows], return_index=True)
    hours, starts = hours[-newest:], starts[-newest:]
    return zip(hours.tolist(), np.split(rows, starts)[1:], strict=True)


class Snapshot:
    """The `History` of windows that stand still, for cases at one issue hour."""

    def __init__(self, reports: Window, runs: Window, stations: int, issue: int) -> None:
        self._reports, self._runs, self._stations, self._issue = reports, runs, stations, issue
        self._decoded: dict[tuple[str, range], Floats] = {}
        self._lock = Lock()

    @property
    def variables(self) -> Collection[str]:
        return self._reports.variables.keys() | self._runs.variables.keys()

    def read(self, name: str, cases: Cases, hours: range) -> Floats:
        with self._lock:  # shards run in threads, and all begin by asking for the same
            if (name, hours) not in self._decoded:
                self._decoded[name, hours] = self._decode(name, hours)
        return self._decoded[name, hours].take(cases.station, axis=0)

    def _decode(self, name: str, hours: range) -> Floats:
        start, stop = self._issue + hours.start, self._issue + hours.stop
        if name in self._runs.variables:
            return np.ascontiguousarray(self._runs.values(name, range(start, stop), self._stations))
        series = self._reports.values(name, range(start - LOOKBACK_H, stop), self._stations)
        return np.ascontiguousarray(screened(name, series)[:, LOOKBACK_H:])

"""The network: where stations are, what they can report, and who neighbours whom."""

from collections.abc import Sequence
from functools import cached_property

import msgspec
import numpy as np
from msgspec.structs import replace

from processors.arrays import Floats, Ints

MAX_STATIONS = 200_000
NEARBY = 12


class Station(msgspec.Struct, frozen=True, omit_defaults=True):
    station: str
    latitude: float
    longitude: float
    name: str | None = None
    elevation_m: float | None = None
    visibility_max_m: float | None = None
    roughness_length_m: float | None = None
    displacement_height_m: float | None = None
    grain_diameter_um: float | None = None
    retired: bool = False  # left the list; keeps its place so that stored arrays stay aligned


class Network:
    """Stations in the order of the station axis of every array."""

    def __init__(self, stations: Sequence[Station]) -> None:
        self.stations = tuple(stations)
        self.ids = [station.station for station in self.stations]
        self.listed = [station for station in self.stations if not station.retired]
        self.index = {station.station: i for i, station in enumerate(self.stations) if not station.retired}
        self.active: Ints = np.fromiter(self.index.values(), np.int64)
        self._columns: dict[str, Floats] = {}

    def __len__(self) -> int:
        return len(self.stations)

    def column(self, field: str) -> Floats:
        """One numeric field of every station, NaN where it is not given."""
        if field not in self._columns:
            self._columns[field] = np.array([getattr(s, field) for s in self.stations], np.float32)
        return self._columns[field]

    def updated(self, listed: Sequence[Station]) -> "Network":
        """The network after its list changed. Known stations keep their places; new ones go last."""
        by_id = {station.station: station for station in listed}
        known = [by_id.pop(each.station, replace(each, retired=True)) for each in self.stations]
        return Network([*known, *by_id.values()])

    @cached_property
    def nearby(self) -> Ints:
        """For each station, up to `NEARBY` other active stations, nearest first."""
        from scipy.spatial import KDTree

        count = min(NEARBY, len(self.active) - 1)
        if count < 1:
            return np.empty((len(self), 0), np.int64)
        latitude, longitude = (np.radians(self.column(f).astype(float)) for f in ("latitude", "longitude"))
        across = np.cos(latitude)
        points = np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])
        found = self.active[KDTree(points[self.active]).query(points, count + 1)[1]]
        itself_last = np.argsort(found == np.arange(len(self))[:, None], axis=1, kind="stable")
        return np.take_along_axis(found, itself_last, axis=1)[:, :count]

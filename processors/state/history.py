"""The one view of the past that training, backtests and the daemon share."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

import numpy as np

from processors.arrays import Floats, Ints, Mask

PAST_H = 240  # how far back anything may read
MAX_HORIZON_H = 96


class Cases(NamedTuple):
    """Pairs of a station and an issue hour."""

    station: Ints
    issue: Ints

    @classmethod
    def product(cls, stations: Ints, issues: Ints) -> "Cases":
        return cls(np.tile(stations, len(issues)), np.repeat(issues, len(stations)))

    @property
    def size(self) -> int:
        return len(self.station)

    def where(self, rows: Mask | Ints | slice) -> "Cases":
        return Cases(self.station[rows], self.issue[rows])


class History(Protocol):
    @property
    def variables(self) -> Collection[str]:
        """Canonical names for reports, and `model/name` for NWP."""

    def read(self, name: str, cases: Cases, hours: range) -> Floats:
        """Screened values [case, hour] as known at each issue. `hours` count from the issue.

        Reports reach back `PAST_H` hours and end at 0. NWP reaches from −24 to `MAX_HORIZON_H` + 6.
        """

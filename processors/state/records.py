"""Records as arrays, and the rule that settles conflicts between them.

State is a set of cells, one for each variable, station and hour. A cell is a 64-bit key: the record's rank,
then the value's bits. The largest key wins, so late, repeated and reordered records give the same state.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from processors.arrays import Floats, Ints, Mask
from processors.variables import KIND_OF

HOUR_S = 3600
MAX_RUN_LEAD_H = 144
RUN_HOUR = "run_hour"  # kept as a variable, so that each hour knows which run it came from

_NAN_BITS = np.uint32(0x7FC00000)  # flipped in every key, so that an empty cell (0) reads as NaN
_RUN_RANK_ORIGIN = 1 << 22  # keeps the ranks of runs before 1970 positive


class Records(NamedTuple):
    """Hours count from 1970. NaN values say nothing."""

    station: Ints
    hour: Ints
    rank: Ints
    values: Mapping[str, Floats]

    def keys(self, name: str) -> Ints:
        values = np.asarray(self.values[name], np.float32)
        keys = self.rank.astype(np.int64) << 32 | (values.view(np.uint32) ^ _NAN_BITS)
        return np.where(np.isnan(values), 0, keys)

    def newest(self) -> dict[str, int]:
        """Seconds since 1970: the last report of each kind, or a model's last run as nwp/NAME."""
        if self.is_run:
            seconds = (self.rank - _RUN_RANK_ORIGIN) * HOUR_S
            feeds = {n: f"nwp/{n.partition('/')[0]}" for n in self.values if n.endswith(f"/{RUN_HOUR}")}
        else:
            seconds = (self.hour - 1) * HOUR_S + self.rank // 2
            feeds = {name: KIND_OF[name] for name in self.values}
        found: dict[str, int] = {}
        for name, feed in feeds.items():
            if len(known := seconds[~np.isnan(self.values[name])]):
                last = int(known.max())
                found[feed] = max(last, found.get(feed, last))
        return found

    @property
    def is_run(self) -> bool:
        return any("/" in name for name in self.values)

    def where(self, rows: Mask) -> "Records":
        values = {name: column[rows] for name, column in self.values.items()}
        return Records(self.station[rows], self.hour[rows], self.rank[rows], values)


def values_of(keys: Ints) -> Floats:
    return (keys.astype(np.uint32) ^ _NAN_BITS).view(np.float32)


def hour_ending(seconds: Ints) -> Ints:
    """Hour H holds the times in (H − 1 h, H]."""
    return -(-seconds // HOUR_S)


def reports(station: Ints, seconds: Ints, corrected: Mask, values: Mapping[str, Floats]) -> Records:
    """The latest report in an hour outranks the others, and a correction outranks what it corrects."""
    hour = hour_ending(seconds)
    return Records(station, hour, (seconds - (hour - 1) * HOUR_S) * 2 + corrected, values)


def model_variable(model: str, variable: str) -> str:
    return f"{model}/{variable}"


def runs(model: str, station: Ints, run_hour: Ints, lead_h: Ints, values: Mapping[str, Floats]) -> Records:
    """The newest run that covers an hour outranks the others. Leads past `MAX_RUN_LEAD_H` say nothing."""
    covered = np.zeros(len(station), bool)
    for column in values.values():
        covered |= ~np.isnan(column)
    columns = {**values, RUN_HOUR: np.where(covered, run_hour, np.nan)}
    kept = lead_h <= MAX_RUN_LEAD_H
    named = {model_variable(model, name): np.where(kept, column, np.nan) for name, column in columns.items()}
    return Records(station, run_hour + np.where(kept, lead_h, 0), run_hour + _RUN_RANK_ORIGIN, named)

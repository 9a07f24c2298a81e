"""Brings a variable from the model's steps and periods to whole hours."""

import math
from collections.abc import Iterator
from itertools import groupby, pairwise

import numpy as np

from streamer.readers.grids.samples import Series
from streamer.readers.grids.stencil import Values

LONGEST_STEP_H = 6  # hours inside a longer step stay missing: a line across it would erase the daily cycle


def between_instants(series: Series) -> dict[int, Values]:
    instants = {end: values for (start, end), values in series.items() if start == end}
    hourly = {int(lead): values for lead, values in instants.items() if lead == int(lead)}
    for before, after in pairwise(sorted(instants)):
        if after - before <= LONGEST_STEP_H:
            for hour in range(math.floor(before) + 1, math.ceil(after)):
                share = (hour - before) / (after - before)
                hourly[hour] = instants[before] * (1 - share) + instants[after] * share
    return hourly


def shortest_periods(series: Series) -> Iterator[tuple[range, Values]]:
    """Means over periods that do not overlap, each with the hours that end within it.

    Two periods that share a start or an end also tell the rest: 0–6 h less 0–3 h is 3–6 h.
    """
    totals = {
        (int(start), int(end)): mean * (end - start)
        for (start, end), mean in series.items()
        if start < end and start == int(start) and end == int(end)
    }
    rests = {}
    for shared in (1, 0):
        ordered = sorted(totals, key=lambda period: (period[shared], period[1] - period[0]))
        for _, nested in groupby(ordered, key=lambda period: period[shared]):
            for inner, outer in pairwise(nested):
                rest = (outer[0], inner[0]) if shared else (inner[1], outer[1])
                rests[rest] = totals[outer] - totals[inner]
    taken: set[int] = set()
    for (start, end), total in sorted((rests | totals).items(), key=lambda item: item[0][1] - item[0][0]):
        hours = range(start + 1, end + 1)
        if len(hours) <= LONGEST_STEP_H and taken.isdisjoint(hours):
            taken.update(hours)
            yield hours, (total / len(hours)).astype(np.float32)

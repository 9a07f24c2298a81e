"""The points of the reliability and performance diagrams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from processors import scores
from processors.arrays import Floats, Ints, Mask
from streamer.backtest.rows import Rows

BINS = 10


class Reliability(NamedTuple):
    """By bin of forecast probability. Empty bins are left out."""

    stated: Floats
    happened: Floats
    cases: Ints


class Performance(NamedTuple):
    """Each point is a success ratio and a probability of detection."""

    by_value: dict[str, tuple[float, float]]  # each system, warning when its value crosses the threshold
    by_chance: dict[float, tuple[float, float]]  # the model, warning from a probability upwards


def reliability(chance: Floats, happened: Mask) -> Reliability:
    known = ~np.isnan(chance)
    bins = np.minimum(chance[known] * BINS, BINS - 1).astype(np.intp)
    count = np.bincount(bins)
    used = count > 0
    stated, seen = (np.bincount(bins, each[known])[used] / count[used] for each in (chance, happened))
    return Reliability(stated, seen, count[used])


def performance(rows: Rows, systems: Sequence[str], threshold: float) -> Performance:
    happened, chance = rows.happened(threshold), rows.chance("model", threshold)
    by_value = {
        system: _point(rows.warned(system, threshold), happened & ~np.isnan(rows.columns[system]))
        for system in systems
    }
    if chance is None:
        return Performance(by_value, {})
    levels = [0.02, 0.05, *(step / BINS for step in range(1, BINS))]
    return Performance(by_value, {level: _point(chance >= level, happened) for level in levels})


def _point(warned: Mask, happened: Mask) -> tuple[float, float]:
    found = scores.contingency(warned, happened)
    return 1 - found["far"], found["pod"]

"""Dividing training rows: in time, for validation, and by lead."""

from collections.abc import Sequence

import numpy as np

from model_store.errors import HazecastError
from model_store.features import Floats, Mask
from model_store.learner import Examples

_ONE_IN = 5
_BLOCK_H = 7 * 24


def every_fifth_week(examples: Examples) -> Mask:
    """Rows to hold out: a fifth of the valid hours, in blocks, so that every season is on both sides.

    A short archive gets shorter blocks.
    """
    hours, place = np.unique(examples.valid, return_inverse=True)
    if len(hours) < 2 * _ONE_IN:
        raise HazecastError(
            f"only {len(hours)} hours have a value of {examples.target}; use a longer archive"
        )
    held_out: Mask = place // min(_BLOCK_H, len(hours) // (2 * _ONE_IN)) % _ONE_IN == _ONE_IN - 1
    return held_out


def lead_edges(leads: Floats, wanted: Sequence[int], fewest_rows: int) -> list[int]:
    """The wanted last leads of spans, less those that would leave a span with too few rows.

    `numpy.searchsorted(edges, leads)` then gives each lead's span.
    """
    edges = [0]
    for edge in wanted:
        if min(np.sum((leads > edges[-1]) & (leads <= edge)), np.sum(leads > edge)) >= fewest_rows:
            edges.append(edge)
    return edges[1:]

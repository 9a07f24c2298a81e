"""A distribution's mean, and how to move it without moving the knots."""

import numpy as np

from model_store.features import Floats
from model_store.learner import Distribution

_STEPS = 4
_LARGEST_STEP = 1.5  # in log-odds


def mean_of(distribution: Distribution) -> Floats:
    centres = _centres(distribution)
    mean: Floats = centres[-1] - np.einsum(
        "k...,k...->...", np.diff(centres, axis=0), distribution.levels[1:-1]
    )
    return mean


def tilted(distribution: Distribution, mean: Floats) -> Distribution:
    """The distribution with its odds at every knot scaled by the one factor that gives it this mean.

    Order, zeros and ones are kept, and so are point masses. The factor is found by Newton's method.
    """
    centres, levels = _centres(distribution), distribution.levels.copy()
    spans, wanted = np.diff(centres, axis=0), centres[-1] - mean
    given, moved = distribution.levels[1:-1], levels[1:-1]
    factor, rest = np.ones_like(wanted), 1 - given
    for _ in range(_STEPS):
        weighed = spans * moved
        reached = weighed.sum(axis=0)
        slope = np.maximum(reached - np.einsum("k...,k...->...", weighed, moved), 1e-9)
        factor *= np.exp(((wanted - reached) / slope).clip(-_LARGEST_STEP, _LARGEST_STEP))
        odds = given * factor
        np.divide(odds, odds + rest, out=moved)
    for knot in range(1, len(levels)):  # rounding can put two equal levels out of order
        np.maximum(levels[knot - 1], levels[knot], out=levels[knot])
    return distribution._replace(levels=levels)


def _centres(distribution: Distribution) -> Floats:
    """The mean of each piece."""
    knots, _, powers = distribution
    along = (powers / (1 + powers)).reshape(-1, *[1] * (knots.ndim - 1))
    centres: Floats = knots[:-1] + along * np.diff(knots, axis=0)
    return centres

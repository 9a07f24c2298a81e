"""From a learner's distribution to the quantiles and probabilities of a forecast."""

import numpy as np

from model_store.learner import Distribution
from processors.arrays import Floats, ratio
from processors.targets import Target

QUANTILES = {"q10": 0.1, "q50": 0.5, "q90": 0.9}


def summarise(
    target: Target, distribution: Distribution, shift: Floats, ceiling: Floats, thresholds: Floats
) -> tuple[dict[str, Floats], Floats]:
    """Quantiles by name [case, lead], and the probabilities [threshold, case, lead] of crossing thresholds.

    `shift` [case, lead] is what fusion added to the members' mean. `thresholds` is [threshold, case].
    """
    knots = target.limit(distribution.knots + shift, ceiling[:, None])
    levels = np.broadcast_to(distribution.levels, knots.shape)
    quantiles = {name: _interpolate(np.float32(level), levels, knots) for name, level in QUANTILES.items()}
    below = np.stack([_interpolate(threshold[:, None], knots, levels) for threshold in thresholds])
    return quantiles, below if target.worse == "below" else 1 - below


def _interpolate(x: Floats | np.float32, xs: Floats, ys: Floats) -> Floats:
    """`numpy.interp` along the first axis."""
    share = np.nan_to_num(ratio(x - xs[:-1], np.diff(xs, axis=0))).clip(0, 1)
    share = np.where(xs[1:] < x, 1, share)
    y: Floats = ys[0] + (share * np.diff(ys, axis=0)).sum(axis=0)
    return y

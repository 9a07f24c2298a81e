"""From a learner's distribution to the quantiles and probabilities of a forecast."""

import numpy as np

from model_store.learner import Distribution
from model_store.tilting import tilted
from processors.arrays import Floats, Mask
from processors.targets import Target

QUANTILES = {"q10": 0.1, "q50": 0.5, "q90": 0.9}
_ROWS_A_BLOCK = 6000  # a block's knots stay in the processor's cache


def summarise(
    target: Target, distribution: Distribution, value: Floats, ceiling: Floats, thresholds: Floats
) -> tuple[dict[str, Floats], Floats]:
    """Quantiles by name [case, lead], and the probabilities [threshold, case, lead] of crossing thresholds.

    All are read from one distribution, cut at the `ceiling` [case] and tilted so that its mean is `value`.
    `thresholds` is [threshold, case]; a missing one has a missing probability.
    """
    shape = len(distribution.levels), *value.shape
    all_knots, all_levels = (np.broadcast_to(each, shape) for each in distribution)
    quantiles = np.empty((len(QUANTILES), *value.shape), np.float32)
    chances = np.empty((len(thresholds), *value.shape), np.float32)
    step = max(1, _ROWS_A_BLOCK // value.shape[1])
    for first in range(0, len(value), step):
        block = slice(first, first + step)
        knots = np.fmin(all_knots[:, block], ceiling[block, None], order="C")
        levels = all_levels[:, block].copy()
        spans, top = (knots[2:] - knots[:-2]) / 2, (knots[-2] + knots[-1]) / 2
        levels[1:-1] = tilted(levels[1:-1], spans, top - value[block])
        for row, level in zip(quantiles, QUANTILES.values(), strict=True):
            row[block] = _interpolate(np.float32(level), levels, knots, levels < level)
        for row, threshold in zip(chances, thresholds[:, block, None], strict=True):
            # A value on a threshold is on its good side, which matters where there is a point mass.
            if target.worse == "below":
                row[block] = _interpolate(threshold, knots, levels, knots < threshold)
            else:
                row[block] = 1 - _interpolate(threshold, knots, levels, knots <= threshold)
    return dict(zip(QUANTILES, quantiles, strict=True)), chances


def _interpolate(x: Floats | np.float32, xs: Floats, ys: Floats, passed: Mask) -> Floats:
    """`numpy.interp` along the first axis, given which of `xs` lie before `x`."""
    count, size = passed.sum(axis=0, dtype=np.uint8).astype(np.intp), xs[0].size
    place = np.arange(size).reshape(count.shape)
    before, after = np.maximum(count - 1, 0) * size + place, np.minimum(count, len(xs) - 1) * size + place
    start, low, high = xs.take(before), ys.take(before), ys.take(after)
    share = ((x - start) / np.maximum(xs.take(after) - start, 1e-9)).clip(0, 1)
    y: Floats = np.minimum(low + share * (high - low), high)
    return y

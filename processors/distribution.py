"""From a learner's distribution to the quantiles and probabilities of a forecast."""

import numpy as np

from model_store.learner import Distribution
from model_store.tilting import mean_of, tilted
from processors.arrays import Floats
from processors.targets import Target

QUANTILES = {"q10": 0.1, "q50": 0.5, "q90": 0.9}
_SLACK = 0.02
_ROWS_A_BLOCK = 6000  # a block's knots stay in the processor's cache


def summarise(
    target: Target, distribution: Distribution, value: Floats, ceiling: Floats, thresholds: Floats
) -> tuple[dict[str, Floats], Floats]:
    """Quantiles by name [case, lead], and the probabilities [threshold, case, lead] of crossing thresholds.

    All are read from one distribution, cut at the `ceiling` [case] and tilted so that its mean is `value`.
    Where no tilt can reach a value, such as 0 m, the value is moved in place to agree with the mean.
    `thresholds` is [threshold, case]; a missing one has a missing probability.
    """
    shape = len(distribution.levels), *value.shape
    knots, levels = np.broadcast_to(distribution.knots, shape), np.broadcast_to(distribution.levels, shape)
    quantiles = np.empty((len(QUANTILES), *value.shape), np.float32)
    chances = np.empty((len(thresholds), *value.shape), np.float32)
    step = max(1, _ROWS_A_BLOCK // value.shape[1])
    for first in range(0, len(value), step):
        block = slice(first, first + step)
        capped = np.fmin(knots[:, block], ceiling[block, None], order="C")
        part = tilted(Distribution(capped, levels[:, block], distribution.powers), value[block])
        mean = mean_of(part)
        value[block] = value[block].clip(mean * (1 - _SLACK), mean * (1 + _SLACK))
        for row, level in zip(quantiles, QUANTILES.values(), strict=True):
            row[block] = _interpolate(np.float32(level), part.levels, capped, 1 / part.powers, np.less)
        for row, threshold in zip(chances, thresholds[:, block, None], strict=True):
            # A value on a threshold is on its good side, which matters where there is a point mass.
            if target.worse == "below":
                row[block] = _interpolate(threshold, *part, np.less)
            else:
                row[block] = 1 - _interpolate(threshold, *part, np.less_equal)
    return dict(zip(QUANTILES, quantiles, strict=True)), chances


def _interpolate(x: Floats | np.float32, xs: Floats, ys: Floats, powers: Floats, before: np.ufunc) -> Floats:
    """Along the first axis. `before` says whether one of `xs` comes before `x`, and so settles ties."""
    passed, size = before(xs, x).sum(axis=0, dtype=np.uint8).astype(np.intp), xs[0].size
    piece, place = np.maximum(passed - 1, 0), np.arange(size).reshape(passed.shape)
    left, right = piece * size + place, np.minimum(passed, len(xs) - 1) * size + place
    start, low, high = xs.take(left), ys.take(left), ys.take(right)
    share = ((x - start) / np.maximum(xs.take(right) - start, 1e-9)).clip(0, 1)
    y: Floats = np.minimum(low + share ** powers.take(piece, mode="clip") * (high - low), high)
    return y

"""Moving a distribution's mean without moving its knots."""

import numpy as np

from model_store.features import Floats

_STEPS = 4
_LARGEST_STEP = 1.5  # in log-odds


def tilted(levels: Floats, spans: Floats, shortfall: Floats) -> Floats:
    """Cumulative probabilities [knot, ...], all with their odds scaled by one factor.

    The factor makes the sum of `spans * levels` equal `shortfall`: that sum is how far a distribution's mean
    lies below its top. Order, zeros and ones are kept, and so are point masses at the ends.
    """
    factor, moved = np.ones_like(shortfall), levels
    rest = 1 - levels
    for _ in range(_STEPS):
        weighed = spans * moved
        reached = weighed.sum(axis=0)
        slope = reached - (weighed * moved).sum(axis=0)
        factor *= np.exp(
            ((shortfall - reached) / np.maximum(slope, 1e-9)).clip(-_LARGEST_STEP, _LARGEST_STEP)
        )
        odds = levels * factor
        moved = odds / (odds + rest)
    return moved

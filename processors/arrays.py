"""Array types, and the few NaN-aware operations that numpy lacks."""

import numpy as np

from model_store.features import Floats as Floats
from model_store.features import Ints as Ints
from model_store.features import Mask as Mask


def missing(*shape: int) -> Floats:
    return np.full(shape, np.nan, np.float32)


def fill(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def ratio(numerator: Floats, denominator: Floats | Ints) -> Floats:
    """The quotient, missing where the denominator is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(denominator != 0, numerator / denominator, np.nan).astype(numerator.dtype, copy=False)


def mean_of_known(values: Floats, axis: int = -1) -> Floats:
    """Like `nanmean`, but silent where nothing is known."""
    known = ~np.isnan(values)
    return ratio(np.where(known, values, 0).sum(axis), known.sum(axis, np.int32))


def last_known(values: Floats) -> Floats:
    """The last value along the last axis that is not missing."""
    last = values[..., -1].copy()
    if (gaps := np.isnan(last)).any():
        backwards = values[gaps][:, ::-1]
        last[gaps] = backwards[np.arange(len(backwards)), np.argmax(~np.isnan(backwards), axis=1)]
    return last

"""Verification scores for values, events and grades. A score that is undefined is NaN."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, SupportsFloat

import numpy as np

from model_store import ordinal
from processors.arrays import Floats, Ints, Mask

Statistic = Callable[[Floats], Floats]  # gives one number a draw


def _share(part: SupportsFloat, whole: SupportsFloat) -> float:
    return float(part) / float(whole) if whole else float("nan")


def continuous(forecast: Floats, observed: Floats) -> dict[str, float]:
    """Bias, mean absolute and relative (%) error, RMSE, correlation, and Willmott's index of agreement."""
    forecast, observed, count = forecast.astype(float), observed.astype(float), len(observed)
    error = forecast - observed
    positive = observed > 0
    forecast_anomaly = forecast - _share(forecast.sum(), count)
    observed_anomaly = observed - _share(observed.sum(), count)
    spread = np.sqrt(np.square(forecast_anomaly).sum() * np.square(observed_anomaly).sum())
    potential_error = np.square(np.abs(error + observed_anomaly) + np.abs(observed_anomaly)).sum()
    return {
        "n": count,
        "mb": _share(error.sum(), count),
        "mae": _share(np.abs(error).sum(), count),
        "mre": 100 * _share((np.abs(error[positive]) / observed[positive]).sum(), np.count_nonzero(positive)),
        "rmse": _share(np.square(error).sum(), count) ** 0.5,
        "cc": _share((forecast_anomaly * observed_anomaly).sum(), spread),
        "ia": 1 - _share(np.square(error).sum(), potential_error),
    }


def contingency(warned: Mask, happened: Mask) -> dict[str, float]:
    """Frequency bias, proportion correct, miss rate, detection, false alarm ratio, and two threat scores."""
    count, warnings, events = len(warned), np.count_nonzero(warned), np.count_nonzero(happened)
    hits = np.count_nonzero(warned & happened)
    either = warnings + events - hits
    by_chance = _share(warnings * events, count)
    return {
        "fb": _share(warnings, events),
        "pc": _share(count - either + hits, count),
        "po": _share(events - hits, events),
        "pod": _share(hits, events),
        "far": _share(warnings - hits, warnings),
        "csi": _share(hits, either),
        "ets": _share(hits - by_chance, either - by_chance),
    }


def brier(probability: Floats, happened: Mask) -> float:
    return _share(np.square(probability - happened, dtype=float).sum(), len(happened))


def graded(forecast: Floats, observed: Floats) -> dict[str, float]:
    """The scores of whole grades from 1 to 5, as scikit-learn defines them.

    Balanced accuracy averages over the grades observed; macro scores over those observed or forecast.
    """
    counts = ordinal.confusion(forecast, observed)
    hits, support, issued = counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0)
    occurring = np.count_nonzero(support + issued)
    f1 = 2 * hits / np.maximum(support + issued, 1)
    return {
        "accuracy": _share(hits.sum(), len(observed)),
        "balanced_accuracy": _share((hits / np.maximum(support, 1)).sum(), np.count_nonzero(support)),
        "f1_macro": _share(f1.sum(), occurring),
        "f1_weighted": _share((f1 * support).sum(), len(observed)),
        "precision_macro": _share((hits / np.maximum(issued, 1)).sum(), occurring),
        "kappa": float(ordinal.kappa(counts, power=0)),
        "qwk": float(ordinal.kappa(counts)),
        "mae": float(ordinal.mean_distance(counts)),
    }


class Interval(NamedTuple):
    """A statistic of all the rows, and its 95 % interval."""

    value: float
    low: float
    high: float


def block_sums(blocks: Ints, terms: Sequence[Floats | Mask]) -> Floats:
    """[block, 1 + term]: each block's number of rows, then its sum of each term. For `resample`."""
    _, block = np.unique(blocks, return_inverse=True)
    return np.column_stack([np.bincount(block, term) for term in (None, *terms)]).astype(float)


def confusions(blocks: Ints, forecast: Floats, observed: Floats) -> Floats:
    """Counts [block, observed grade, forecast grade], for `resample`."""
    distinct, block = np.unique(blocks, return_inverse=True)
    cells = ordinal.GRADES**2
    counts = np.bincount(block * cells + ordinal.cell(forecast, observed), minlength=len(distinct) * cells)
    return counts.reshape(-1, ordinal.GRADES, ordinal.GRADES).astype(float)


def resample(by_block: Floats, statistic: Statistic, *, draws: int = 1000, seed: int = 0) -> Interval:
    """The block bootstrap of sums [block, ...], whose totals [draw, ...] go to `statistic`.

    One block alone gives no interval.
    """
    count = len(by_block)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(by_block.sum(axis=0, keepdims=True))[0])
        if count < 2:
            return Interval(value, np.nan, np.nan)
        times_drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), draws)
        found = statistic(np.tensordot(times_drawn, by_block, axes=1))
    found = found[np.isfinite(found)]
    low, high = np.percentile(found, [2.5, 97.5]).tolist() if len(found) else (np.nan, np.nan)
    return Interval(value, low, high)

"""Verification scores for values and for events. A score that is undefined is NaN."""

import numpy as np

from processors.arrays import Floats, Mask


def _share(part: float, whole: float) -> float:
    return float(part / whole) if whole else float("nan")


def continuous(forecast: Floats, observed: Floats) -> dict[str, float]:
    """Mean bias, mean absolute error, mean relative error (%), root mean square error and correlation."""
    forecast, observed, count = forecast.astype(float), observed.astype(float), len(observed)
    error = forecast - observed
    positive = observed > 0
    forecast_anomaly = forecast - _share(forecast.sum(), count)
    observed_anomaly = observed - _share(observed.sum(), count)
    spread = np.sqrt(np.square(forecast_anomaly).sum() * np.square(observed_anomaly).sum())
    return {
        "n": count,
        "mb": _share(error.sum(), count),
        "mae": _share(np.abs(error).sum(), count),
        "mre": 100 * _share((np.abs(error[positive]) / observed[positive]).sum(), np.count_nonzero(positive)),
        "rmse": _share(np.square(error).sum(), count) ** 0.5,
        "cc": _share((forecast_anomaly * observed_anomaly).sum(), spread),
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

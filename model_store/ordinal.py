"""Ordered grades, numbered from 1. Learners stop on these scores, and backtests report them."""

import numpy as np

from model_store.features import Floats, Ints

GRADES = 5
WINDOW_H = 24  # grades are learnt and scored for each day of lead


def window_of(leads: Floats | Ints) -> Ints:
    return ((leads - 1) // WINDOW_H).astype(np.int8)


def window_names(horizon: int) -> list[str]:
    return [f"{start}-{min(start + WINDOW_H, horizon)} h" for start in range(0, horizon, WINDOW_H)]


def cell(forecast: Floats | Ints, observed: Floats | Ints) -> Ints:
    """Each row's place in a flattened confusion matrix."""
    return ((observed - 1) * GRADES + forecast - 1).astype(np.int64)


def confusion(forecast: Floats | Ints, observed: Floats | Ints) -> Floats:
    """Counts [observed grade, forecast grade]."""
    return np.bincount(cell(forecast, observed), minlength=GRADES**2).reshape(GRADES, GRADES).astype(float)


def mean_distance(counts: Floats, power: int = 1) -> Floats:
    """The mean of |forecast − observed| ** `power`, from confusion matrices [..., observed, forecast].

    Power 0 gives the share of wrong grades.
    """
    apart = np.abs(np.arange(GRADES)[:, None] - np.arange(GRADES))
    with np.errstate(invalid="ignore"):
        mean: Floats = (counts * np.sign(apart) * apart**power).sum((-2, -1)) / counts.sum((-2, -1))
    return mean


def kappa(counts: Floats, power: int = 2) -> Floats:
    """Cohen's kappa: quadratic weighted (QWK) for power 2, unweighted for power 0."""
    by_chance = counts.sum(-1, keepdims=True) * counts.sum(-2, keepdims=True)
    with np.errstate(invalid="ignore"):
        return 1 - mean_distance(counts, power) / mean_distance(by_chance, power)

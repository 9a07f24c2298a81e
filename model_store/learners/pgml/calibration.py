"""From four boosters' margins to grade probabilities that are calibrated and cannot cross."""

import msgspec
import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from model_store.features import Floats, Mask
from model_store.learners.pgml.boosting import exceeds

# Held-out weeks may hold few hours of a rare grade, or none. The fit then stays near the booster's own word.
_PRIOR_WEIGHT = 5.0
_MOST_WASHOUT = 5.0


class Calibration(msgspec.Struct, frozen=True):
    """log-odds of grade > k = `slope[k]` × margin + `intercept[k]` + `washout` × hourly rain."""

    slope: tuple[float, ...]
    intercept: tuple[float, ...]
    washout: float = 0.0

    @classmethod
    def fit(cls, margins: Floats, rain: Floats, grade: Floats, skew: Floats) -> "Calibration":
        """On rows that resampling has not touched: Platt scaling, then `washout` by the Brier score."""
        slope, intercept = zip(*map(_platt, margins, exceeds(grade), skew), strict=True)
        happened = probabilities(np.where(exceeds(grade), np.inf, -np.inf))

        def brier(washout: float) -> float:
            chances = probabilities(cls(slope, intercept, washout).log_odds(margins, rain))
            return float(np.square(chances - happened).sum())

        best = float(minimize_scalar(brier, bounds=(0, _MOST_WASHOUT)).x)
        return cls(slope, intercept, min(0.0, best, key=brier))

    def log_odds(self, margins: Floats, rain: Floats) -> Floats:
        """[cut, ...] from `margins` [cut, ...]."""
        lines = zip(self.slope, self.intercept, margins, strict=True)
        return np.stack([slope * each + intercept + self.washout * rain for slope, intercept, each in lines])


def probabilities(log_odds: Floats) -> Floats:
    """[grade, ...]. Sorting mends crossed cuts, and never raises their summed Brier score."""
    at_most = np.sort(expit(-log_odds), axis=0)
    return np.diff(at_most, axis=0, prepend=np.float32(0), append=np.float32(1))


def median_grade(log_odds: Floats) -> Floats:
    """The grade with the least expected absolute error."""
    return np.asarray(1 + (log_odds >= 0).sum(axis=0), np.float32)


def _platt(margin: Floats, clearer: Mask, skew: float) -> tuple[float, float]:
    design, start = np.stack([margin, np.ones(len(margin))]), np.array([1, skew])

    def loss(line: Floats) -> tuple[float, Floats]:
        odds, moved = line @ design, line - start
        value = (np.logaddexp(0, odds) - clearer * odds).sum() + _PRIOR_WEIGHT * moved @ moved
        return float(value), design @ (expit(odds) - clearer) + 2 * _PRIOR_WEIGHT * moved

    slope, intercept = minimize(loss, start, jac=True, bounds=[(0, None), (None, None)]).x
    return float(slope), float(intercept)

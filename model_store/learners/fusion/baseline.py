"""A linear first guess that the members correct, and the size of its errors."""

from dataclasses import replace
from typing import Self

import msgspec
import numpy as np

from model_store.features import Features, Floats
from model_store.learner import Examples

PREDICTORS = ("latest", "mean_24h", "mean_240h", "usual_departure")
_MEMORIES_H = (3, 12, 60)
_LONG_AGO_H = 240
_RIDGE_DAYS = 3
_ROUNDS = 3
_WILD = 8  # typical errors


def _or(values: Floats, fallback: Floats | float) -> Floats:
    return np.where(np.isnan(values), fallback, values)


def _column(features: Features, name: str) -> Floats:
    """Not broadcast, so that what is the same for all leads is worked out once."""
    return features.columns.get(name, np.array(np.nan, np.float32))


def _terms(features: Features, mean: float) -> tuple[list[Floats], list[Floats]]:
    """`PREDICTORS` as departures from the mean, then a constant; and how each of the memories has faded."""
    latest, day, long, departure = (_column(features, name) for name in PREDICTORS)
    long = _or(long - mean, 0)
    day = _or(day - mean, long)
    predictors = [_or(latest - mean, day), day, long, _or(departure, 0), np.array(mean, np.float32)]
    hours = _column(features, "lead_h") + _or(_column(features, "latest_age_h"), _LONG_AGO_H)
    return predictors, [np.exp(-hours / memory) for memory in _MEMORIES_H]


class Baseline(msgspec.Struct, frozen=True):
    """Persistence that fades into the recent means and daily cycle, at rates fitted by least squares."""

    mean: float
    coefficients: list[list[float]]  # [predictor, memory]
    spread_by_lead: list[float]
    proportional: bool  # whether errors grow with the value, as a concentration's do

    @classmethod
    def fit(cls, examples: Examples) -> Self:
        """A concentration is fitted in rounds, each on labels whose wildest peaks the last has tamed."""
        fitted = cls._least_squares(examples, np.ones(1, np.float32))
        for _ in range(_ROUNDS if fitted.proportional else 0):
            fitted = cls._least_squares(
                fitted.tamed(examples), 1 / fitted.size(fitted.guess(examples.features))
            )
        return fitted

    @classmethod
    def _least_squares(cls, examples: Examples, weight: Floats) -> Self:
        from scipy.optimize import isotonic_regression

        features, mean = examples.features, float(examples.label.mean(dtype=float))
        predictors, fading = _terms(features, mean)
        design = np.array([each * left for each in predictors for left in fading], float)
        gram = (design * weight) @ design.T
        # The latest value is trusted. The rest are shrunk, the more the fewer days there are to learn from.
        ridge = np.full(len(gram), _RIDGE_DAYS / len(np.unique(examples.issue // 24)))
        ridge[: len(fading)] = 1e-4
        gram += np.diag(ridge * gram.diagonal() + 1e-9)
        solution = np.linalg.solve(gram, design @ (weight * (examples.label - mean)))
        unscaled = cls(mean, solution.reshape(len(predictors), -1).tolist(), [1], examples.target == "pm25")

        guess, lead = unscaled.guess(features), features["lead_h"].astype(int) - 1
        squares = np.square((examples.label - guess) / unscaled.size(guess), dtype=float)
        rows = np.bincount(lead) + 1  # one more, of the mean square, for leads that have few
        rising = isotonic_regression(
            (np.bincount(lead, squares) + squares.mean() + 1e-9) / rows, weights=rows
        )
        return msgspec.structs.replace(unscaled, spread_by_lead=np.sqrt(rising.x).tolist())

    def tamed(self, examples: Examples) -> Examples:
        """With a concentration's wildest peaks cut down. One storm or firework would outweigh all else."""
        if not self.proportional:
            return examples
        guess = self.guess(examples.features)
        highest = guess + _WILD * self.scale(examples.features, guess)
        return replace(examples, label=np.minimum(examples.label, highest))

    def parts(self, features: Features) -> list[Floats]:
        """What each of `PREDICTORS`, and then the lead, adds to the mean."""
        predictors, fading = _terms(features, self.mean)
        return [
            predictor * sum(weight * left for weight, left in zip(weights, fading, strict=True))
            for predictor, weights in zip(predictors, self.coefficients, strict=True)
        ]

    def guess(self, features: Features) -> Floats:
        guess: Floats = np.fmin(np.maximum(sum(self.parts(features)) + self.mean, 0), features["ceiling"])
        return guess

    def size(self, guess: Floats) -> Floats:
        """What errors are in proportion to, around 1."""
        if not self.proportional:
            return np.ones((), np.float32)
        return guess / max(self.mean, 1) + 0.3

    def scale(self, features: Features, guess: Floats) -> Floats:
        """The typical error of the guess. Members learn the error in these units."""
        lead = _column(features, "lead_h").astype(int) - 1
        spread: Floats = np.array(self.spread_by_lead, np.float32).take(lead, mode="clip")
        return spread * self.size(guess)

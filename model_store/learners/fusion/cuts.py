"""Where the distribution function is estimated. Between these cuts its shape is that of the climate."""

from itertools import pairwise
from typing import Self

import msgspec
import numpy as np

from model_store.features import Floats
from model_store.learner import Distribution, Examples
from model_store.ordinal import GRADES
from model_store.perceptron import logistic

_VISIBILITIES_M = (200, 500, 1000, 2000, 3000, 5000, 7500, 10_000, 14_000, 20_000, 30_000, 50_000)
_MOST_CEILINGS = 3
_LEVELS = (0.0002, 0.005, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 0.998, 0.9999)
_LEAST_POWER = 0.02
_FLOOR = 0.15  # of the mean: added before a ratio is taken


class Cuts(msgspec.Struct, frozen=True):
    """Visibility and grades are cut at fixed values, since fog and the ceiling are where they are.

    A concentration is cut at ratios to the first guess that widen with its error, so that the distribution
    is as sharp at one hour as it is wide at two days.
    """

    places: list[float]  # with the two ends, below and above which nothing falls
    floor: float | None = None  # given where places are relative
    powers: list[float] = []  # as in `Distribution`

    @classmethod
    def fit(cls, examples: Examples, guess: Floats, scale: Floats) -> Self:
        """Observers report round numbers, so the values between two cuts often crowd at the lower one."""
        if examples.target == "dust":
            return cls(list(range(1, GRADES + 2)), powers=[0] * GRADES)
        cuts, label = cls._placed(examples, guess, scale), examples.label
        powers = []
        for low, high in pairwise(cuts.knots(guess, scale)):
            inside = (label >= low) & (label < high) & (label != examples.features["ceiling"])
            along = ((label - low) / np.maximum(high - low, 1e-9))[inside]
            centre = (along.sum(dtype=float) + 2.5) / (len(along) + 5)  # a few rows say little: stay linear
            powers.append(max(float(centre / (1 - centre)), _LEAST_POWER))
        return msgspec.structs.replace(cuts, powers=powers)

    @classmethod
    def _placed(cls, examples: Examples, guess: Floats, scale: Floats) -> Self:
        label = examples.label
        if examples.target == "pm25":
            floor = _FLOOR * max(float(label.mean()), 1)
            errors = np.log((label + floor) / (guess + floor)) * (guess + floor) / scale
            return cls(np.quantile(errors, _LEVELS).tolist(), floor)
        ceilings, counts = np.unique(label[label == examples.features["ceiling"]], return_counts=True)
        top = float(label.max())
        usual = (each for each in _VISIBILITIES_M if each < top)
        return cls([0, *sorted({*usual, *ceilings[np.argsort(-counts)[:_MOST_CEILINGS]].tolist(), top}), top])

    def knots(self, guess: Floats, scale: Floats) -> Floats:
        """[knot, ...], broadcasting to the guess."""
        places = np.array(self.places, np.float32).reshape(-1, *[1] * guess.ndim)
        if self.floor is None:
            return places
        lifted = guess + self.floor
        knots: Floats = np.maximum(lifted * np.exp(places * (scale / lifted)) - self.floor, 0)
        return knots

    def distribution(self, log_odds: Floats, guess: Floats, scale: Floats) -> Distribution:
        """From the odds of being below each inner knot, which may cross."""
        levels = np.zeros((len(self.places), *log_odds.shape[1:]), np.float32)
        for knot, odds in enumerate(log_odds, start=1):
            np.maximum(levels[knot - 1], logistic(odds), out=levels[knot])
        levels[-1] = 1
        return Distribution(self.knots(guess, scale), levels, np.array(self.powers, np.float32))

    def below(self, examples: Examples, guess: Floats, scale: Floats) -> Floats:
        """Whether each label is below each inner knot [row, cut]. Above a station's ceiling, nobody knows."""
        inner = self.knots(guess, scale)[1:-1]
        hidden = inner > examples.features["ceiling"]
        return np.ascontiguousarray(np.where(hidden, np.float32("nan"), examples.label < inner).T)

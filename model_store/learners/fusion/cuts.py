"""Where the distribution function is estimated. Between these cuts it is taken to be linear."""

from typing import Self

import msgspec
import numpy as np

from model_store.features import Floats
from model_store.learner import Examples

GRADES = 5
_VISIBILITIES_M = (200, 500, 1000, 2000, 3000, 5000, 7500, 10_000, 14_000, 20_000, 30_000, 50_000)
_MOST_CEILINGS = 3
_LEVELS = (0.0002, 0.005, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.96, 0.99, 0.998, 0.9999)
_FLOOR = 0.15  # of the mean: added before a ratio is taken


class Cuts(msgspec.Struct, frozen=True):
    """Visibility and grades are cut at fixed values, since fog and the ceiling are where they are.

    A concentration is cut at ratios to the first guess that widen with its error, so that the distribution
    is as sharp at one hour as it is wide at two days.
    """

    places: list[float]  # with the two ends, below and above which nothing falls
    floor: float | None = None  # given where places are relative

    @classmethod
    def fit(cls, examples: Examples, guess: Floats, scale: Floats) -> Self:
        label = examples.label
        if examples.target == "dust":
            return cls(list(range(1, GRADES + 2)))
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

    def below(self, examples: Examples, guess: Floats, scale: Floats) -> Floats:
        """Whether each label is below each inner knot [row, cut]. Above a station's ceiling, nobody knows."""
        inner = self.knots(guess, scale)[1:-1]
        hidden = inner > examples.features["ceiling"]
        return np.ascontiguousarray(np.where(hidden, np.float32("nan"), examples.label < inner).T)

"""Training the members. Each learns the first guess's error, in a way of its own, so that they err apart.

Years of hourly rows hold only a few hundred spells of weather, and the main danger is learning those by
heart. XGBoost is kept to the plainest features. LightGBM and the networks see them all, through noise.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from model_store import perceptron
from model_store.features import Floats, Ints
from model_store.learner import Examples
from model_store.learners.fusion.baseline import PREDICTORS
from model_store.learners.fusion.inputs import Inputs
from model_store.trees.boosting import LIBRARIES, Booster, Growth, Library, grow

# Ten-day means all but name the spell, so only the first guess has them. Wind comes as components too.
_LEFT_OUT = ("mean_240h", "wind_direction_deg")
_PLAIN = re.compile(r"^(?!season)[^:]*$|:(region.*|smoothed)$")
_SEAMED = ("solar_hour", "month")  # they jump at midnight or New Year, which only a tree can ignore
_EXACT = ("lead_h", "lead_h:log", "sun_height", "hour_sin", "latitude", "longitude", "elevation_m", "ceiling")
_SEASON = ("month", "season_cos", "season_sin")
_YEAR_H = 360 * 24
_SPELL_H = 96
_LEAST_NOISE = 0.7
_NWP_NOISE = 0.4  # a forecast for the valid hour says more than any report before the issue
_TREE_NOISE = 0.5
_TREE_ROWS = 225_000
_SAMPLE = 50_000
_ROWS_A_ROUND, _FEWEST_ROUNDS, _MOST_ROUNDS = 300, 15, 300
_ROWS_A_STEP, _FEWEST_STEPS = 32, 120


@dataclass(frozen=True)
class Errors:
    """The first guess's errors on some examples, in units of their typical size."""

    examples: Examples
    error: Floats
    weight: Floats

    @cached_property
    def names(self) -> list[str]:
        """A season that was seen only once would be no more than a date."""
        names = dict.fromkeys([*self.examples.features.informative(), *PREDICTORS, "lead_h"])
        seasonal = np.ptp(self.examples.issue) >= _YEAR_H
        return [name for name in names if seasonal or name not in _SEASON]

    def trees(self, library: Library, seed: int) -> Booster:
        """More spells of weather, and more rows, bear more trees."""
        step = (len(self.error) - 1) // _TREE_ROWS + 1
        rows = np.arange(LIBRARIES.index(library) % step, len(self.error), step)
        features = self.examples.features.where(rows)
        spells = len(np.unique(self.examples.issue // _SPELL_H))
        rounds = max(_FEWEST_ROUNDS, min(100 + spells, _MOST_ROUNDS, len(rows) // _ROWS_A_ROUND))
        matrix = features.matrix(self.names)
        matrix[:, [name.endswith(_LEFT_OUT) for name in self.names]] = 0
        if library == "xgboost":
            matrix[:, [not _PLAIN.search(name) for name in self.names]] = 0
            rounds = min(rounds, 60 + rounds // 5)
            growth = Growth(rounds, learning_rate=_rate(rounds), feature_share=0.35, bins=32, seed=seed)
        else:
            random, by_row = np.random.default_rng(seed), _TREE_NOISE * self._noise_by_row[rows]
            for name, column in zip(self.names, matrix.T, strict=True):
                size = self._noise_by_feature[name] * _deviation(column[:: len(rows) // 5000 + 1])
                column += size * by_row * random.standard_normal(len(rows), np.float32)
            growth = Growth(rounds, learning_rate=_rate(rounds), feature_share=0.3, bins=31, seed=seed)
        return grow(library, matrix, self.error[rows], growth, weight=self.weight[rows])

    def networks(self, below: Floats, seed: int) -> tuple[Inputs, perceptron.Perceptrons]:
        features = self.examples.features
        inputs = Inputs.fit(features, [name for name in self.names if not name.endswith(_SEAMED + _LEFT_OUT)])
        noise = [self._noise_by_feature[each.name] for each in inputs.scalings] + [0] * len(inputs.gaps)
        lessons = perceptron.Lessons(
            inputs.matrix(features),
            self.error,
            self.weight,
            below,
            self._noise_by_row,
            np.array(noise, np.float32),
        )
        steps = max(_FEWEST_STEPS, len(self.error) // _ROWS_A_STEP)
        return inputs, perceptron.train(lessons, perceptron.Schedule(steps, seed=seed))

    @cached_property
    def _noise_by_row(self) -> Floats:
        """Little at short leads, where details matter and each hour is a fresh example."""
        noise: Floats = np.sqrt(np.minimum(self.examples.features["lead_h"] - 0.8, 24) / 24)
        return noise

    @cached_property
    def _noise_by_feature(self) -> dict[str, float]:
        """In standard deviations. A feature that changes slowly has had fewer values, and gets more."""
        examples, sample = self.examples, slice(None, None, len(self.error) // _SAMPLE + 1)
        spells = np.column_stack([examples.station, examples.issue // _SPELL_H])[sample]
        spell = np.unique(spells, axis=0, return_inverse=True)[1]
        noise = dict.fromkeys(self.names, 0.0)
        for name in noise.keys() - _EXACT:
            slowness = _share_between(examples.features[name][sample], spell)
            noise[name] = (_LEAST_NOISE + slowness) * (_NWP_NOISE if "/" in name or name == "raw" else 1)
        return noise


def _rate(rounds: int) -> float:
    """Few rounds must take longer steps."""
    return max(0.05, 3 / rounds)


def _share_between(values: Floats, group: Ints) -> float:
    """The share of the variance that lies between groups."""
    known = ~np.isnan(values)
    anomaly = values[known] - values[known].sum(dtype=float) / max(known.sum(), 1)
    between = np.bincount(group[known], anomaly) ** 2 / np.maximum(np.bincount(group[known]), 1)
    return float(between.sum() / (np.square(anomaly).sum() + 1e-12))


def _deviation(values: Floats) -> float:
    """A standard deviation that long tails do not swell."""
    known = values[~np.isnan(values)]
    return float(np.ptp(np.percentile(known, [16, 84]))) / 2 if len(known) else 0

"""The default model: XGBoost and LightGBM on the change from now, with a distribution for each hour."""

from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np

from model_store.features import Features, Floats
from model_store.learner import (
    Blend,
    Distribution,
    Examples,
    Learner,
    LearnerSettings,
    Prediction,
    Progress,
    quietly,
)
from model_store.trees.boosting import LIBRARIES, Growth, grow
from model_store.trees.forest import Forest

LEVELS = np.array([0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.99, 1], np.float32)
_BINS = 12


class FusionSettings(LearnerSettings, frozen=True):
    pass


class Outcomes(msgspec.Struct):
    """What followed held-out forecasts near each of `centres`: quantiles, or grade frequencies."""

    centres: list[float]
    table: list[list[float]]
    graded: bool


class Fusion(Learner):
    name = "fusion"
    targets = ("visibility", "pm25", "dust")
    feature_groups = ()
    Settings = FusionSettings
    members = LIBRARIES
    blend = Blend(strength=0.2)

    def __init__(self, forest: Forest, outcomes: Outcomes) -> None:
        self._forest, self._outcomes, self.features = forest, outcomes, forest.features

    @classmethod
    def fit(cls, examples: Examples, settings: FusionSettings, progress: Progress = quietly) -> Self:
        rest, held_out = examples.hold_out(0.75, 1)
        names = examples.features.informative()
        matrix, growth = rest.features.matrix(names), Growth(rounds=60, depth=5, learning_rate=0.08)
        steps = progress(LIBRARIES, "Training")
        forest = Forest({each: grow(each, matrix, rest.label, growth) for each in steps}, names)
        mean = np.mean(list(forest.margins(held_out.features).values()), axis=0)
        bins = np.array_split(np.argsort(mean), _BINS)
        graded = examples.target == "dust"
        table = [
            np.bincount(seen.astype(int), minlength=6)[1:] / len(seen)
            if graded
            else np.quantile(seen, LEVELS)
            for seen in (held_out.label[rows] for rows in bins)
        ]
        fitted = cls(
            forest, Outcomes([float(mean[r].mean()) for r in bins], np.transpose(table).tolist(), graded)
        )
        fitted.scores = {"rmse": float(np.sqrt(np.mean((mean - held_out.label) ** 2)))}
        return fitted

    def predict(self, features: Features) -> Prediction:
        margins = self._forest.margins(features)
        members = np.maximum([margins[each] for each in LIBRARIES], 0)
        centres, table = self._outcomes.centres, self._outcomes.table
        rows = np.array([np.interp(members.mean(axis=0), centres, row) for row in table], np.float32)
        if self._outcomes.graded:
            return Prediction(members, grades=rows)
        levels = LEVELS.reshape(-1, *[1] * len(features.shape))
        return Prediction(np.fmin(members, features["ceiling"]), Distribution(rows, levels))

    def contributions(self, features: Features) -> Floats:
        mean: Floats = np.mean([self._forest.contributions(each, features) for each in LIBRARIES], axis=0)
        return mean

    def files(self) -> dict[str, bytes]:
        return self._forest.files() | {"outcomes.json": msgspec.json.encode(self._outcomes)}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: list[str], settings: FusionSettings) -> Self:
        outcomes = msgspec.json.decode(files["outcomes.json"], type=Outcomes)
        return cls(Forest.from_files(files, features), outcomes)


LEARNER = Fusion

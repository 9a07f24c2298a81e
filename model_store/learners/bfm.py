"""The boosting-based fusion model (BFM) for visibility.

For each library, a classifier at 10 km chooses between a plain regressor (j = 0) and one whose loss is
weighted by 1 / visibility² (j = 2). All are trained on rows that SMOTE has balanced over five levels.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Annotated, Self

import msgspec
import numpy as np

from model_store import smote
from model_store.features import Features, Floats
from model_store.learner import Blend, Examples, Learner, LearnerSettings, Prediction, Progress, quietly
from model_store.trees.boosting import LIBRARIES, Growth, grow
from model_store.trees.forest import Forest

LEVELS_M = (1000, 3000, 5000)
GATE_M = 10_000
WEIGHT_FLOOR_M = 1000  # visibility can be 0
FOLDS = 10
_CANDIDATES = [{"depth": depth, "learning_rate": rate} for depth, rate in product((4, 6, 8), (0.03, 0.1))]


class BfmSettings(LearnerSettings, frozen=True, kw_only=True):
    max_rows: Annotated[int, msgspec.Meta(ge=1000)] = 80_000
    rounds: Annotated[int, msgspec.Meta(ge=1)] = 100
    tune: bool = False
    printed_nmb: bool = False


class Bfm(Learner):
    name = "bfm"
    targets = ("visibility",)
    feature_groups = ("gradients",)
    Settings = BfmSettings
    members = LIBRARIES

    def __init__(self, forest: Forest, settings: BfmSettings) -> None:
        self._forest, self.features = forest, forest.features
        self.blend = Blend(mean_of_ratios=settings.printed_nmb)

    @classmethod
    def fit(cls, examples: Examples, settings: BfmSettings, progress: Progress = quietly) -> Self:
        growth = Growth(rounds=settings.rounds, feature_share=0.3, seed=settings.seed)
        blocks = [(fold / FOLDS, (fold + 1) / FOLDS) for fold in range(FOLDS)]
        candidates = [replace(growth, **changes) for changes in _CANDIDATES]  # type: ignore[arg-type]
        if not settings.tune:
            blocks, candidates = blocks[-1:], [growth]
        errors: dict[Growth, list[Floats]] = {candidate: [] for candidate in candidates}
        for block, candidate in progress(list(product(blocks, candidates)), "Validating BFM"):
            rest, held_out = examples.hold_out(*block)
            made = cls(_grow(rest, candidate, settings, quietly), settings).predict(held_out.features)
            errors[candidate].append(made.members.mean(axis=0) - held_out.label)
        rmse = {each: float(np.sqrt(np.mean(np.concatenate(errors[each]) ** 2))) for each in candidates}
        best = min(candidates, key=rmse.__getitem__)
        fitted = cls(_grow(examples, best, settings, progress), settings)
        fitted.scores = {"rmse": rmse[best]}
        return fitted

    def predict(self, features: Features) -> Prediction:
        out = self._forest.margins(features)
        members = [
            np.where(out[f"{each}-gate"] > 0, out[f"{each}-j0"], out[f"{each}-j2"]) for each in LIBRARIES
        ]
        return Prediction(np.fmin(np.maximum(members, 0), features["ceiling"]))

    def contributions(self, features: Features) -> Floats:
        margins = self._forest.margins(features)
        by_member = [
            np.where(
                margins[f"{each}-gate"][..., None] > 0,
                self._forest.contributions(f"{each}-j0", features),
                self._forest.contributions(f"{each}-j2", features),
            )
            for each in LIBRARIES
        ]
        mean: Floats = np.mean(by_member, axis=0)
        return mean

    def files(self) -> dict[str, bytes]:
        return self._forest.files()

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: list[str], settings: BfmSettings) -> Self:
        return cls(Forest.from_files(files, features), settings)


def _grow(examples: Examples, growth: Growth, settings: BfmSettings, progress: Progress) -> Forest:
    names = examples.features.informative()
    # Where the ceiling is 10 km or less, "above 10 km" means "at the ceiling".
    clear = examples.label >= np.fmin(GATE_M, examples.features["ceiling"])
    level = np.where(clear, len(LEVELS_M) + 1, np.digitize(examples.label, LEVELS_M))
    random = np.random.default_rng(settings.seed)
    matrix, label, balanced = smote.balance(
        examples.features.matrix(names), examples.label, level, settings.max_rows, random
    )
    # Balanced rows would make the gate expect low visibility four times in five, and the plain regressor
    # forecast it. Both are weighted back to the real frequencies; the j = 2 regressor is meant to lean low.
    real = _mean_one(np.bincount(level)[balanced].astype(float))
    tasks = {
        "gate": ((balanced == len(LEVELS_M) + 1).astype(np.float32), real),
        "j0": (label, real),
        "j2": (label, _mean_one(np.maximum(label, WEIGHT_FLOOR_M) ** -2.0)),
    }
    boosters = {}
    for library, task in progress(list(product(LIBRARIES, tasks)), "Training BFM"):
        wanted, weight = tasks[task]
        boosters[f"{library}-{task}"] = grow(
            library, matrix, wanted, growth, binary=task == "gate", weight=weight
        )
    return Forest(boosters, names)


def _mean_one(weight: Floats) -> Floats:
    return np.asarray(weight / weight.mean(), np.float32)


LEARNER = Bfm

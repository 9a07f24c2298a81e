"""Why a forecast was made: contributions by feature and by mechanism."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model_store.features import Features
from model_store.learner import Learner
from processors.arrays import Floats
from processors.feature_words import describe, is_compressed, mechanism


class Driver(NamedTuple):
    name: str
    description: str
    group: str
    value: float | None  # None where the input was missing
    contribution: float
    compressed: bool = False


@dataclass(frozen=True)
class Explanation:
    """How far each feature moved each forecast from the model's usual one, in the features' shape."""

    features: Features
    by_feature: dict[str, Floats]
    feature_groups: tuple[str, ...] = ()  # the model's

    def feature_shares(self) -> dict[str, float]:
        """Each feature's share of the summed absolute contributions, largest first."""
        return _shares({name: float(np.abs(values).sum()) for name, values in self.by_feature.items()})

    def group_shares(self) -> dict[str, float]:
        """`feature_shares` summed by group, largest first."""
        groups: dict[str, float] = {}
        for name, share in self.feature_shares().items():
            groups[mechanism(name)] = groups.get(mechanism(name), 0) + share
        return _shares(groups)

    def drivers(self, row: int | tuple[int, ...], count: int = 5) -> list[Driver]:
        """The features that moved one forecast most, either way. `row` indexes the features' shape."""
        moved = {name: float(values[row]) for name, values in self.by_feature.items() if values[row]}
        found = []
        for name in sorted(moved, key=lambda name: -abs(moved[name]))[:count]:
            value = float(self.features[name][row])
            known = value if np.isfinite(value) else None
            compressed = is_compressed(name, self.feature_groups)
            found.append(Driver(name, describe(name), mechanism(name), known, moved[name], compressed))
        return found


def _shares(sizes: dict[str, float]) -> dict[str, float]:
    total = sum(sizes.values()) or 1.0
    return {name: sizes[name] / total for name in sorted(sizes, key=lambda name: -sizes[name])}


def explain(learner: Learner, features: Features) -> Explanation | None:
    """None from a model that cannot say. TreeSHAP takes milliseconds a row: pass only the rows wanted."""
    contributions = learner.contributions(features)
    if contributions is None:
        return None
    by_feature = dict(zip(learner.features, np.moveaxis(contributions, -1, 0), strict=True))
    return Explanation(features, by_feature, learner.feature_groups)

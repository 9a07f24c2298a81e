"""Training on fewer features: those that carry most of a model's attribution."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from model_store.errors import HazecastError
from model_store.features import Features
from model_store.learner import Examples, Learner

TOP_SHARE = 0.7
_ALWAYS = ("lead_h", "now", "ceiling")  # `Examples` promises these
_ROWS = 500


def leading(learner: Learner, examples: Examples, share: float = TOP_SHARE) -> list[str]:
    """The fewest features that hold this share of the summed absolute contributions, largest first."""
    sample = examples.features.where(np.arange(0, len(examples.label), len(examples.label) // _ROWS + 1))
    contributions = learner.contributions(sample)
    if contributions is None:
        raise HazecastError(f"the model {learner.name} cannot rank its features; choose another model")
    size = np.abs(contributions).sum(axis=0, dtype=float)
    order = np.argsort(-size, kind="stable")
    count = np.searchsorted(np.cumsum(size[order]), share * size.sum()) + 1
    return [learner.features[each] for each in order[:count]]


def only(examples: Examples, names: Collection[str]) -> Examples:
    """The same rows with just these features, and the three that every learner is given."""
    columns = {name: each for name, each in examples.features.columns.items() if name in {*names, *_ALWAYS}}
    return replace(examples, features=Features(columns, examples.features.shape))

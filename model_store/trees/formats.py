"""Reading LightGBM's text format and XGBoost's JSON into one form, without importing either library."""

import json
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from model_store.errors import HazecastError
from model_store.features import Floats, Ints, Mask

ZERO = np.float32(1e-35)  # LightGBM reads anything this close to zero as zero

_CATEGORICAL, _DEFAULT_LEFT = 1, 2  # bits of LightGBM's decision type
_NONE_MISSING, _ZERO_MISSING = 0, 1  # its next two bits
# XGBoost stores its base score as a prediction. These turn that into a margin.
_LINKS: dict[str, Callable[[float], float]] = {
    **dict.fromkeys(("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror"), float),
    **dict.fromkeys(("reg:quantileerror", "reg:squaredlogerror"), float),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), lambda chance: math.log(chance / (1 - chance))),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), math.log),
}


class Tree(NamedTuple):
    """A tree as the story of its growth.

    All rows start in leaf 0. Split i moves some rows from the leaf `source[i]` to the new leaf i + 1.
    """

    nodes: list[int]  # each split's place among the booster's `Tests`
    source: list[int]
    values: list[float]


class Tests(NamedTuple):
    """By node. A row moves if its value is at least `cut`, or is missing and `missing_moves`."""

    feature: Ints
    cut: Floats
    missing_moves: Mask
    zero_is_missing: Mask


class Trees(NamedTuple):
    base: float
    trees: list[Tree]
    tests: Tests


def read_lightgbm(content: bytes) -> Trees:
    header, *blocks = content.decode().partition("\nend of trees")[0].split("\nTree=")
    trees = [dict(line.split("=") for line in block.splitlines()[1:] if line) for block in blocks]

    def joined(field: str, kind: type) -> Any:
        return np.array(" ".join(tree[field] for tree in trees).split(), kind)

    decision, threshold = joined("decision_type", int), joined("threshold", float)
    if (
        "\nnum_tree_per_iteration=1\n" not in header
        or "\naverage_output" in header
        or (decision & _CATEGORICAL).any()
        or any(tree["is_linear"] != "0" for tree in trees)
    ):
        raise _unsupported("LightGBM")
    grown, first = [], 0
    for tree in trees:
        values = [float(value) for value in tree["leaf_value"].split()]
        # Leaf i is written as -1 - i, so it indexes a list from the end.
        left, right = (
            [*map(int, tree[side].split()), *[None] * len(values)] for side in ("left_child", "right_child")
        )
        grown.append(_grown(left, right, values[::-1], first))
        first += len(values) - 1
    cut, missing = _first_above(threshold), decision >> 2
    moves = np.where(missing == _NONE_MISSING, cut <= 0, decision & _DEFAULT_LEFT == 0)
    return Trees(0.0, grown, Tests(joined("split_feature", int), cut, moves, missing == _ZERO_MISSING))


def read_xgboost(content: bytes) -> Trees:
    learner = json.loads(content)["learner"]
    booster, parameters = learner["gradient_booster"], learner["learner_model_param"]
    link = _LINKS.get(learner["objective"]["name"])
    if link is None or booster["name"] != "gbtree" or parameters["num_target"] != "1":
        raise _unsupported("XGBoost")
    trees = booster["model"]["trees"]
    if any(tree["categories_nodes"] for tree in trees):
        raise _unsupported("XGBoost")

    def joined(field: str, kind: type) -> Any:
        return np.array([value for tree in trees for value in tree[field]], kind)

    grown, first = [], 0
    for tree in trees:
        left = [None if child < 0 else child for child in tree["left_children"]]
        grown.append(_grown(left, tree["right_children"], tree["split_conditions"], first))
        first += len(left)
    moves = ~joined("default_left", bool)
    tests = Tests(
        joined("split_indices", int), joined("split_conditions", np.float32), moves, np.zeros_like(moves)
    )
    return Trees(link(float(np.float32(parameters["base_score"].strip("[]")))), grown, tests)


def _grown(left: Sequence[Any], right: Sequence[Any], values: Sequence[float], first: int) -> Tree:
    """Walks a tree whose root is node 0 and whose leaves have no left child."""
    tree, waiting = Tree([], [], [0.0]), [(0, 0)]
    for node, leaf in waiting:
        if left[node] is None:
            tree.values[leaf] = values[node]
        else:
            waiting += (left[node], leaf), (right[node], len(tree.values))
            tree.nodes.append(first + node)
            tree.source.append(leaf)
            tree.values.append(0.0)
    return tree


def _first_above(threshold: Floats) -> Floats:
    """The least float32 that LightGBM finds above each float64 threshold. NaN where there is none."""
    with np.errstate(over="ignore"):
        nearest = threshold.astype(np.float32)
        cut = np.where(nearest > threshold, nearest, np.nextafter(nearest, np.float32("inf")))
    beside_zero = np.where(threshold < 0, -ZERO, np.nextafter(ZERO, np.float32(1)))
    return np.where(threshold == np.inf, np.nan, np.where(np.abs(threshold) <= ZERO, beside_zero, cut))


def _unsupported(library: str) -> HazecastError:
    return HazecastError(
        f"this {library} model cannot be served: use boosted trees with one output, "
        "numeric splits, constant leaves and a usual objective"
    )

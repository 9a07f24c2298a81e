"""Growing boosted trees with either library, from the same settings."""

from dataclasses import dataclass
from typing import Literal

import lightgbm
import xgboost

from model_store.features import Floats

Library = Literal["xgboost", "lightgbm"]
LIBRARIES: tuple[Library, ...] = ("xgboost", "lightgbm")
Booster = lightgbm.Booster | xgboost.Booster


@dataclass(frozen=True)
class Growth:
    rounds: int = 100
    depth: int = 6
    learning_rate: float = 0.05
    min_rows_a_leaf: int = 100
    feature_share: float = 0.5
    bins: int = 63
    seed: int = 0


def grow(
    library: Library,
    matrix: Floats,
    label: Floats,
    growth: Growth,
    *,
    binary: bool = False,
    weight: Floats | None = None,
) -> Booster:
    """A regressor on squared error or, if `binary`, a classifier whose margins are log-odds."""
    shared = {"max_depth": growth.depth, "learning_rate": growth.learning_rate, "seed": growth.seed}
    if library == "lightgbm":
        own = {
            "objective": "binary" if binary else "l2",
            "num_leaves": 2 ** (growth.depth - 1),
            "min_data_in_leaf": growth.min_rows_a_leaf,
            "feature_fraction": growth.feature_share,
            "max_bin": growth.bins,
            "deterministic": True,
            "force_col_wise": True,
            "verbose": -1,
        }
        return lightgbm.train(shared | own, lightgbm.Dataset(matrix, label, weight=weight), growth.rounds)
    own = {
        "objective": "binary:logistic" if binary else "reg:squarederror",
        # XGBoost sums hessians, not rows.
        "min_child_weight": growth.min_rows_a_leaf * (0.1 if binary else 1),
        "colsample_bytree": growth.feature_share,
        "max_bin": growth.bins,
    }
    data = xgboost.QuantileDMatrix(matrix, label, weight=weight, max_bin=growth.bins)
    return xgboost.train(shared | own, data, growth.rounds)

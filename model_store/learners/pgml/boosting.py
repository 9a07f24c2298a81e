"""Four binary LightGBMs for P(grade > k), grown in step so that QWK can stop them together."""

from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy.special import logit

from model_store import ordinal, smote
from model_store.features import Floats, Ints, Mask
from model_store.learner import Examples
from model_store.learners.pgml.settings import PgmlSettings

CUTS = range(1, ordinal.GRADES)


class Grown(NamedTuple):
    boosters: list[lightgbm.Booster]
    skew: Floats  # [cut]: the log-odds to add to undo resampling


def exceeds(grade: Floats | Ints) -> Mask:
    """[cut, row]"""
    return grade > np.array(CUTS)[:, None]


def grow(training: Examples, held_out: Examples, names: list[str], settings: PgmlSettings) -> Grown:
    matrix = training.features.matrix(names)
    grade: Ints = training.label.astype(np.int64)
    if settings.resample:
        random = np.random.default_rng(settings.seed)
        matrix, grade = smote.balance_by_day(matrix, grade, training.valid // 24, settings.max_rows, random)
    skew = _log_odds(training.label) - _log_odds(grade)
    parameters, held_matrix = _parameters(settings), held_out.features.matrix(names)
    boosters = []
    for clearer in exceeds(grade):
        data = lightgbm.Dataset(matrix, clearer, params=parameters)
        held_data = data.create_valid(held_matrix, params=parameters)
        boosters.append(lightgbm.Booster(parameters, data).add_valid(held_data, "held out"))

    best, best_round = -np.inf, 1
    for done in range(1, settings.rounds + 1):
        for booster in boosters:
            booster.update()
        margins = logit([_held_out_chances(booster) for booster in boosters]) + skew[:, None]
        qwk = float(ordinal.kappa(ordinal.confusion(1 + (margins > 0).sum(axis=0), held_out.label)))
        if not qwk < best:  # a tie goes on: rare grades take many rounds to be forecast at all
            best, best_round = qwk, done
        elif done - best_round >= settings.patience:
            break
    kept = [lightgbm.Booster(model_str=each.model_to_string(best_round)) for each in boosters]
    return Grown(kept, skew)


def _log_odds(grade: Floats | Ints) -> Floats:
    return np.asarray(logit((exceeds(grade).sum(axis=1) + 0.5) / (len(grade) + 1)))


def _held_out_chances(booster: lightgbm.Booster) -> Floats:
    """LightGBM keeps these up to date as it grows, but hands them only to a metric."""
    seen = []

    def metric(chances: Floats, _: lightgbm.Dataset) -> tuple[str, float, bool]:
        seen.append(chances)
        return "none", 0, False

    booster.eval_valid(metric)
    return seen[0]


def _parameters(settings: PgmlSettings) -> dict[str, Any]:
    return {
        "objective": "binary",
        "metric": "none",
        "learning_rate": settings.learning_rate,
        "num_leaves": settings.leaves,
        "min_data_in_leaf": settings.min_rows_a_leaf,
        "lambda_l1": settings.l1,
        "lambda_l2": settings.l2,
        "bagging_fraction": settings.row_share,
        "bagging_freq": 1,
        "feature_fraction": settings.feature_share,
        "max_bin": 63,
        "seed": settings.seed,
        "deterministic": True,
        "force_col_wise": True,
        "verbose": -1,
    }

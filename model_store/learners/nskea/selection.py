"""Feature selection: NSGA-III weighs one ELM a feature, to minimise the MAE, MSE and SD of their sum."""

from math import comb
from typing import Any, NamedTuple

import numpy as np
from pymoo.algorithms.moo.nsga3 import NSGA3
from pymoo.core.problem import Problem
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.pm import PM
from pymoo.optimize import minimize
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
from pymoo.util.ref_dirs import get_reference_directions

from model_store.features import Floats, Mask
from model_store.learners.nskea.elm import Elm
from model_store.learners.nskea.settings import NskeaSettings

OBJECTIVES = ("mae", "mse", "sd")


class Selection(NamedTuple):
    front: Floats  # [solution, objective], by rising MAE
    middle: int
    weights: Floats  # [feature], of the middle solution


class _Weighting(Problem):  # type: ignore[misc]
    def __init__(self, forecasts: Floats, wanted: Floats) -> None:
        super().__init__(n_var=len(forecasts), n_obj=len(OBJECTIVES), xl=0, xu=1)
        self.forecasts, self.wanted = forecasts, wanted

    def _evaluate(self, weights: Floats, out: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        error = weights @ self.forecasts - self.wanted
        mse = np.einsum("sr,sr->s", error, error) / error.shape[1]
        sd = np.sqrt(np.maximum(mse - error.mean(axis=1) ** 2, 0))
        out["F"] = np.column_stack([np.abs(error).mean(axis=1), mse, sd])


def select(inputs: Floats, wanted: Floats, held: Mask, settings: NskeaSettings) -> Selection:
    """The ELMs are fitted on the rows not `held`, and their weights on the rest."""
    forecasts = np.array([
        Elm(settings.hidden_units, settings.seed).fit(column[~held], wanted[~held]).predict(column[held])
        for column in inputs.T[..., None]
    ])  # fmt: skip
    # As many reference directions as the population can fill.
    partitions = max(p for p in range(1, settings.population) if comb(p + 2, 2) <= settings.population)
    algorithm = NSGA3(
        get_reference_directions("das-dennis", len(OBJECTIVES), n_partitions=partitions),
        pop_size=settings.population,
        crossover=SBX(prob=settings.crossover_share, eta=settings.crossover_eta),
        mutation=PM(prob=settings.mutation_share, prob_var=settings.mutation_rate, eta=settings.mutation_eta),
    )
    problem = _Weighting(forecasts, wanted[held])
    last = minimize(problem, algorithm, ("n_gen", settings.generations), seed=settings.seed).pop
    weights, errors = last.get("X", "F")
    front = NonDominatedSorting().do(errors, only_non_dominated_front=True)
    front = front[np.argsort(errors[front, 0], kind="stable")]
    middle = len(front) // 2
    return Selection(errors[front], middle, weights[front[middle]])

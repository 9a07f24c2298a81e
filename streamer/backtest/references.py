"""The forecasts that a model has to beat, fitted on the same training hours."""

import numpy as np

from model_store.learner import Examples
from model_store.trees.boosting import Growth, grow
from model_store.trees.forest import Forest
from processors.arrays import Floats, fill, mean_of_known, ratio
from processors.forecaster import Forecasts
from processors.training import Task

NAMES = ("persistence", "climatology", "plain", "raw")
_PLAIN_ROWS = 100_000


class References:
    """Persistence, the mean by station and hour of day, one plain LightGBM, and the raw NWP model."""

    def __init__(self, task: Task, examples: Examples) -> None:
        self._target, self._stations = task.target, len(task.network)
        cases = task.observed()
        truth = task.target.truth(task.labels, task.network, cases, range(1))[:, 0]
        known = ~np.isnan(truth)
        self._slot, self._truth = (cases.station * 24 + cases.issue % 24)[known], truth[known]
        self._usual: dict[float | None, Floats] = {}
        sample = examples.where(np.arange(0, len(examples.label), len(examples.label) // _PLAIN_ROWS + 1))
        names = sample.features.informative()
        booster = grow("lightgbm", sample.features.matrix(names), sample.label, Growth(feature_share=0.3))
        self._plain = Forest({"plain": booster}, names)

    def values(self, made: Forecasts) -> dict[str, Floats]:
        """By name, [case, lead]."""
        view = made.view
        ceiling = view.ceiling[:, None]
        return {
            "persistence": np.broadcast_to(view.now[:, None], view.shape),
            "climatology": self._target.limit(self.climatology(made), ceiling),
            "plain": self._target.limit(self._plain.margins(made.features)["plain"], ceiling),
            "raw": view.raw,
        }

    def climatology(self, made: Forecasts, threshold: float | None = None) -> Floats:
        """The usual value or, given a threshold, how often it is crossed."""
        if threshold not in self._usual:
            values = self._truth if threshold is None else self._target.crosses(self._truth, threshold)
            sums, counts = (np.bincount(self._slot, w, self._stations * 24) for w in (values, None))
            usual = ratio(sums.astype(np.float32), counts)
            self._usual[threshold] = fill(usual, mean_of_known(usual))
        return self._usual[threshold].take(made.view.cases.station[:, None] * 24 + made.view.valid_hour % 24)

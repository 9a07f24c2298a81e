"""NSKEA for PM2.5: NSGA-III picks features, a map and K-means cluster rows, and boosted ELMs forecast."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from model_store.features import Features, Floats
from model_store.learner import Blend, Examples, Learner, Prediction, Progress, quietly
from model_store.learners.nskea.network import Network
from model_store.learners.nskea.settings import NskeaSettings

_NEIGHBOURS = "pm25_ugm3:all_neighbours"


class Nskea(Learner):
    name = "nskea"
    targets = ("pm25",)
    feature_groups = ("pollution", "physics")
    Settings = NskeaSettings
    members = ("elm",)
    blend = Blend(strength=0)  # a forecast that starts from the latest reading carries no standing bias

    def __init__(self, network: Network, features: list[str]) -> None:
        self._network, self.features = network, features

    @classmethod
    def fit(cls, examples: Examples, settings: NskeaSettings, progress: Progress = quietly) -> Self:
        from model_store.learners.nskea.training import train  # pymoo is slow to import, and only trains

        trained = train(examples, settings, progress)
        fitted = cls(trained.network, trained.features)
        fitted.scores, fitted.details = {"rmse": trained.rmse}, trained.details
        return fitted

    def predict(self, features: Features) -> Prediction:
        value = self._forecast(features.matrix(self.features), features)
        return Prediction(value.astype(np.float32).reshape(1, *features.shape))

    def contributions(self, features: Features) -> Floats:
        """In µg/m³: how far the forecast lies from the one made with that feature at its training mean."""
        matrix = features.matrix(self.features)
        whole, moves = self._forecast(matrix, features), np.empty(matrix.shape, np.float32)
        for column, mean in enumerate(self._network.scaling.mean):
            usual = matrix.copy()
            usual[:, column] = np.where(np.isnan(matrix[:, column]), np.nan, mean)
            moves[:, column] = whole - self._forecast(usual, features)
        return moves.reshape(*features.shape, -1)

    def _forecast(self, matrix: Floats, features: Features) -> Floats:
        """With no current reading, it starts from the neighbours' mean, or else from the training mean."""
        scaling, column = self._network.scaling, self.features.index("now")
        matrix = matrix.astype(float)
        now = matrix[:, column]
        for fallback in (features[_NEIGHBOURS].ravel(), scaling.mean[column]):
            np.copyto(now, fallback, where=np.isnan(now))
        return np.maximum(now + self._network.change(scaling(matrix), features["lead_h"].ravel()), 0)

    def files(self) -> dict[str, bytes]:
        return self._network.files()

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: list[str], settings: NskeaSettings) -> Self:
        return cls(Network.from_files(files), features)


LEARNER = Nskea

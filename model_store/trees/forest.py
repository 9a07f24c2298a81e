"""Several boosters over the same features, stored in their libraries' own formats."""

from collections.abc import Mapping, Sequence

import lightgbm
import numpy as np
import xgboost

from model_store.features import Features, Floats
from model_store.trees.boosting import Booster

_LIGHTGBM, _XGBOOST = ".lightgbm.txt", ".xgboost.ubj"


class Forest:
    """Boosters by name, each with one output and trained on a matrix whose columns are `features`."""

    def __init__(self, boosters: Mapping[str, Booster], features: Sequence[str]) -> None:
        self.boosters, self.features = dict(boosters), list(features)

    def margins(self, features: Features) -> dict[str, Floats]:
        """Each booster's raw output, in the features' shape."""
        matrix = np.ascontiguousarray(features.matrix(self.features))
        return {
            name: np.asarray(
                booster.predict(matrix, raw_score=True)
                if isinstance(booster, lightgbm.Booster)
                else booster.inplace_predict(matrix, predict_type="margin"),
                np.float32,
            ).reshape(features.shape)
            for name, booster in self.boosters.items()
        }

    def contributions(self, name: str, features: Features) -> Floats:
        """One booster's TreeSHAP values [..., feature], without the base value."""
        booster, matrix = self.boosters[name], features.matrix(self.features)
        if isinstance(booster, lightgbm.Booster):
            values = np.asarray(booster.predict(matrix, pred_contrib=True))
        else:
            values = booster.predict(xgboost.DMatrix(matrix), pred_contribs=True)
        return values[:, :-1].astype(np.float32).reshape(*features.shape, len(self.features))

    def files(self) -> dict[str, bytes]:
        files = {}
        for name, booster in self.boosters.items():
            if isinstance(booster, lightgbm.Booster):
                files[name + _LIGHTGBM] = booster.model_to_string().encode()
            else:
                files[name + _XGBOOST] = bytes(booster.save_raw("ubj"))
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: Sequence[str]) -> "Forest":
        """Takes the boosters among the files, and ignores the rest."""
        boosters: dict[str, Booster] = {}
        for name, content in files.items():
            if name.endswith(_LIGHTGBM):
                boosters[name.removesuffix(_LIGHTGBM)] = lightgbm.Booster(model_str=content.decode())
            elif name.endswith(_XGBOOST):
                boosters[name.removesuffix(_XGBOOST)] = xgboost.Booster(model_file=bytearray(content))
        return cls(boosters, features)

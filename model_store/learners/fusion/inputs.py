"""Features made fit for a neural network: compressed, centred, bounded, and with gaps marked."""

from collections.abc import Sequence
from typing import Self

import msgspec
import numpy as np

from model_store.features import Features, Floats, Mask

_SAMPLE = 8000
_LIMIT = 4  # standard deviations
_SKEWED = 1.5


class Scaling(msgspec.Struct, frozen=True):
    """How one feature becomes an input. A missing value becomes 0, the mean."""

    name: str
    knee: float | None  # above this, a long-tailed quantity is taken by its logarithm
    mean: float
    deviation: float
    low: float  # inputs stay within what training saw, so that a new station is not an extrapolation
    high: float

    @classmethod
    def fit(cls, name: str, known: Floats) -> Self:
        known = known.astype(float)
        knee = None
        if known.min() >= 0 and np.mean((known - known.mean()) ** 3) > _SKEWED * known.std() ** 3 > 0:
            knee = float(known.mean() / 4)
            known = np.log(known + knee)
        mean, deviation = float(known.mean()), float(known.std()) or 1.0
        low, high = ((np.array([known.min(), known.max()]) - mean) / deviation).clip(-_LIMIT, _LIMIT).tolist()
        return cls(name, knee, mean, deviation, low, high)

    def __call__(self, values: Floats) -> Floats:
        if self.knee is not None:
            values = np.log(np.maximum(values, 0) + self.knee)
        scaled = np.clip((values - self.mean) / self.deviation, self.low, self.high)
        return np.where(np.isnan(scaled), np.float32(0), scaled)


class Inputs(msgspec.Struct, frozen=True):
    scalings: list[Scaling]
    gaps: list[str]  # one feature for each distinct way of being missing

    @classmethod
    def fit(cls, features: Features, names: Sequence[str]) -> Self:
        scalings = []
        gaps: dict[str, Mask] = {}
        step = features.shape[0] // _SAMPLE + 1
        for name in names:
            values = features[name][::step]
            missing = np.isnan(values)
            if not missing.all():
                scalings.append(Scaling.fit(name, values[~missing]))
            if missing.mean() > 0.01 and all((missing != other).mean() > 0.02 for other in gaps.values()):
                gaps[name] = missing
        return cls(scalings, list(gaps))

    @property
    def sources(self) -> list[str]:
        """The feature behind each input."""
        return [scaling.name for scaling in self.scalings] + self.gaps

    def columns(self, features: Features) -> list[Floats]:
        """Each broadcasts to the features' shape."""
        absent = np.full((1,) * len(features.shape), np.nan, np.float32)
        scaled = [scaling(features.columns.get(scaling.name, absent)) for scaling in self.scalings]
        return scaled + [
            np.isnan(features.columns.get(name, absent)).astype(np.float32) for name in self.gaps
        ]

    def matrix(self, features: Features) -> Floats:
        """[..., input]"""
        return np.stack([np.broadcast_to(each, features.shape) for each in self.columns(features)], axis=-1)

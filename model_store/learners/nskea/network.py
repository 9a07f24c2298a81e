"""The fitted NSKEA: scaling, clusters, and a committee of ELMs for each span of leads and cluster."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from model_store.features import Floats, Ints
from model_store.learners.nskea.elm import Committee

_LINEAR_WITHIN_SD = 3


class Scaling(NamedTuple):
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Scaling":
        known = np.ma.masked_invalid(matrix.astype(float))
        sd = known.std(axis=0).filled(0)
        return cls(known.mean(axis=0).filled(0), np.where(sd > 1e-6, sd, 1))

    def __call__(self, matrix: Floats) -> Floats:
        """Standard scores with their tails drawn in. A missing value is taken to be the mean."""
        scores = np.nan_to_num((matrix - self.mean) / self.sd, posinf=0, neginf=0)
        return np.asarray(_LINEAR_WITHIN_SD * np.arcsinh(scores / _LINEAR_WITHIN_SD))


class Routing(NamedTuple):
    """Which committee forecasts a row."""

    lead_edges: Ints
    prototypes: Floats
    cluster: Ints  # of each prototype

    @property
    def clusters(self) -> int:
        return int(self.cluster.max()) + 1

    def __call__(self, inputs: Floats, leads: Floats) -> Ints:
        closeness = inputs @ self.prototypes.T - np.square(self.prototypes).sum(axis=1) / 2
        cluster = self.cluster[np.argmax(closeness, axis=1)]
        return np.asarray(np.searchsorted(self.lead_edges, leads) * self.clusters + cluster)


@dataclass(frozen=True)
class Network:
    scaling: Scaling
    routing: Routing
    committees: list[Committee]

    def change(self, inputs: Floats, leads: Floats) -> Floats:
        """The forecast change from now [row], from scaled inputs."""
        route, change = self.routing(inputs, leads), np.empty(len(inputs))
        for each in np.unique(route):
            change[route == each] = self.committees[each].predict(inputs[route == each])
        return change

    def files(self) -> dict[str, bytes]:
        stacked = Committee(*map(np.concatenate, zip(*self.committees, strict=True)))
        arrays = self.scaling._asdict() | self.routing._asdict() | stacked._asdict()
        arrays["sizes"] = np.array([len(each.say) for each in self.committees])
        files = {}
        for name, array in arrays.items():
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            files[f"{name}.npy"] = buffer.getvalue()
        return files

    @classmethod
    def from_files(cls, files: Mapping[str, bytes]) -> "Network":
        def load(name: str) -> Any:
            return np.load(io.BytesIO(files[f"{name}.npy"]), allow_pickle=False)

        ends = np.cumsum(load("sizes"))[:-1]
        committees = list(map(Committee, *(np.split(load(name), ends) for name in Committee._fields)))
        return cls(Scaling(*map(load, Scaling._fields)), Routing(*map(load, Routing._fields)), committees)

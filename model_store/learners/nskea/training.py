"""NSKEA's three stages, and the variants that leave some out."""

from typing import Any, NamedTuple

import numpy as np

from model_store import partition
from model_store.features import Floats, Ints, Mask
from model_store.learner import Examples, Progress
from model_store.learners.nskea import clustering
from model_store.learners.nskea.elm import Committee, Elm, boost
from model_store.learners.nskea.network import Network, Routing, Scaling
from model_store.learners.nskea.selection import OBJECTIVES, select
from model_store.learners.nskea.settings import NskeaSettings

_SPAN_ENDS_H = (1, 3, 6, 12, 24, 48)
_FEWEST_HELD_OUT = 100  # rows that a span or a cluster needs for a committee of its own
_SELECTION_ROWS = 40_000
_TUNED_CLUSTERS = range(2, 7)
_CIRCULAR = ("wind_direction_deg", "month")  # a smooth function cannot follow these round


class Trained(NamedTuple):
    network: Network
    features: list[str]
    rmse: float
    details: dict[str, Any]


class _Rows(NamedTuple):
    inputs: Floats
    change: Floats
    leads: Floats
    held: Mask

    def where(self, rows: Mask | Ints) -> "_Rows":
        return _Rows(self.inputs[rows], self.change[rows], self.leads[rows], self.held[rows])

    @classmethod
    def of(cls, examples: Examples, names: list[str], held: Mask) -> tuple["_Rows", Scaling]:
        matrix = examples.features.matrix(names)
        scaling, change = Scaling.of(matrix), examples.label.astype(float) - examples.features["now"]
        return cls(scaling(matrix), change, examples.features["lead_h"], held), scaling


def train(examples: Examples, settings: NskeaSettings, progress: Progress) -> Trained:
    if np.isnan(examples.features["now"]).any():
        examples = examples.where(~np.isnan(examples.features["now"]))
    held = partition.every_fifth_week(examples)
    edges = np.array(partition.lead_edges(examples.features["lead_h"][held], _SPAN_ENDS_H, _FEWEST_HELD_OUT))
    names, details = _choose_features(examples, held, edges, settings)
    rows, scaling = _Rows.of(examples, names, held)
    held_out = rows.where(held)
    tried = []
    for routing in _routings(rows.inputs[~held], edges, settings):
        network = Network(scaling, routing, _committees(rows, routing, settings, progress))
        error = network.change(held_out.inputs, held_out.leads) - held_out.change
        tried.append((float(np.sqrt(np.mean(error**2))), network))
    rmse, network = min(tried, key=lambda each: each[0])
    details |= {
        "variant": settings.variant,
        "chosen_features": names,
        "clusters": network.routing.clusters,
        "rounds": [len(each.say) for each in network.committees],
    }
    return Trained(network, names, rmse, details)


def _choose_features(
    examples: Examples, held: Mask, edges: Ints, settings: NskeaSettings
) -> tuple[list[str], dict[str, Any]]:
    """Every variant is given the lead and recent PM2.5. The other features are candidates."""
    names = [name for name in examples.features.informative() if not name.endswith(_CIRCULAR)]
    given = ["now", *(name for name in names if name == "lead_h" or name.startswith("pm25_ugm3:"))]
    candidates = [name for name in names if name not in (*given, "pm25_ugm3")]  # which repeats `now`
    if settings.variant == "sfea" or not candidates:
        return given, {}
    if settings.variant == "afea":
        return given + candidates, {}

    rows, _ = _Rows.of(examples, given + candidates, held)
    rest = _unexplained(rows, len(given), edges, settings)
    found = select(rest.inputs, rest.change, rest.held, settings)
    weights = dict(zip(candidates, found.weights.tolist(), strict=True))
    front = [
        dict(zip(OBJECTIVES, errors, strict=True)) | {"chosen": place == found.middle}
        for place, errors in enumerate(found.front.tolist())
    ]
    chosen = [name for name in candidates if weights[name] >= settings.threshold]
    return given + chosen, {"feature_weights": weights, "pareto_front": front}


def _unexplained(rows: _Rows, given: int, edges: Ints, settings: NskeaSettings) -> _Rows:
    """A sample of the inputs past the first `given`, with the change that an ELM on those first ones leaves.

    Each span of leads gets the same say: as many rows, with the first span's spread.
    """
    random, span, parts = np.random.default_rng(settings.seed), np.searchsorted(edges, rows.leads), []
    for each in range(len(edges) + 1):
        own = rows.where(
            random.permutation(np.flatnonzero(span == each))[: _SELECTION_ROWS // (len(edges) + 1)]
        )
        first = own.inputs[:, :given]
        machine = Elm(settings.hidden_units, settings.seed).fit(first[~own.held], own.change[~own.held])
        parts.append(own._replace(inputs=own.inputs[:, given:], change=own.change - machine.predict(first)))
    spread = np.maximum([part.change.std() for part in parts], 1e-6)
    parts = [
        part._replace(change=part.change * spread[0] / sd) for part, sd in zip(parts, spread, strict=True)
    ]
    return _Rows(*map(np.concatenate, zip(*parts, strict=True)))


def _routings(inputs: Floats, edges: Ints, settings: NskeaSettings) -> list[Routing]:
    if settings.variant != "nskea":
        return [Routing(edges, np.zeros((1, inputs.shape[1])), np.zeros(1, np.int64))]
    prototypes = clustering.prototypes_of(inputs, settings.map_side, settings.seed)
    counts = _TUNED_CLUSTERS if settings.tune else [settings.clusters]
    return [Routing(edges, prototypes, clustering.group(prototypes, each, settings.seed)) for each in counts]


def _committees(
    rows: _Rows, routing: Routing, settings: NskeaSettings, progress: Progress
) -> list[Committee]:
    route, committees = routing(rows.inputs, rows.leads), []
    for each in progress(range((len(routing.lead_edges) + 1) * routing.clusters), "Training NSKEA"):
        own = rows.where(route == each)
        if min(own.held.sum(), (~own.held).sum()) < _FEWEST_HELD_OUT:
            own = rows.where(route // routing.clusters == each // routing.clusters)
        committees.append(boost(own.inputs, own.change, own.held, settings))
    return committees

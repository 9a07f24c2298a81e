"""NSKEA's three stages, and the variants that leave some out."""

from typing import Any, NamedTuple

import numpy as np

from model_store import partition
from model_store.features import Floats, Ints, Mask
from model_store.learner import Examples, Progress
from model_store.learners.nskea import clustering
from model_store.learners.nskea.elm import Committee, boost
from model_store.learners.nskea.network import Network, Routing, Scaling
from model_store.learners.nskea.selection import OBJECTIVES, select
from model_store.learners.nskea.settings import NskeaSettings

_SPAN_ENDS_H = (1, 3, 6, 12, 24, 48)
_FEWEST_HELD_OUT = 100  # rows that a span or a cluster needs for a committee of its own
_SELECTION_ROWS = 40_000
_TUNED_CLUSTERS = range(2, 7)
_REDUNDANT = ("pm25_ugm3", "wind_direction_deg")  # `now`, and the wind's components, say it better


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


def _is_own_course(name: str) -> bool:
    """The station's recent PM2.5, which every variant is given."""
    return name in ("now", "lead_h") or (name.startswith("pm25_ugm3:") and "neighbour" not in name)


def _choose_features(
    examples: Examples, held: Mask, edges: Ints, settings: NskeaSettings
) -> tuple[list[str], dict[str, Any]]:
    informative = dict.fromkeys(["now", *examples.features.informative()])
    names = [name for name in informative if name not in _REDUNDANT]
    if settings.variant in ("sfea", "afea"):
        return [name for name in names if settings.variant == "afea" or _is_own_course(name)], {}

    # Each span of leads gets the same say: as many rows, and changes of the same spread.
    span = np.searchsorted(edges, examples.features["lead_h"])
    shuffled = np.random.default_rng(settings.seed).permutation(len(span))
    each_span = _SELECTION_ROWS // (len(edges) + 1)
    sample = np.concatenate([shuffled[span[shuffled] == each][:each_span] for each in range(len(edges) + 1)])
    rows, _ = _Rows.of(examples.where(sample), names, held[sample])
    spread = np.maximum([rows.change[span[sample] == each].std() for each in range(len(edges) + 1)], 1e-6)
    found = select(rows.inputs, rows.change * spread[0] / spread[span[sample]], rows.held, settings)

    weights = dict(zip(names, found.weights.tolist(), strict=True))
    front = [
        dict(zip(OBJECTIVES, errors, strict=True)) | {"chosen": place == found.middle}
        for place, errors in enumerate(found.front.tolist())
    ]
    chosen = [name for name in names if weights[name] >= settings.threshold or _is_own_course(name)]
    return chosen, {"feature_weights": weights, "pareto_front": front}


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

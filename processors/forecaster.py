"""From history to finished forecasts. The daemon and the backtest both call this and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from model_store.features import Features
from model_store.learner import Prediction
from model_store.store import Version
from processors import distribution, features, grades
from processors.arrays import Floats, Ints, missing
from processors.features.view import View
from processors.flags import Flag, missing_inputs
from processors.fusion import WINDOW, Ledger, Weights, fuse, weigh
from processors.state.derived import Derived
from processors.state.history import Cases, History
from processors.stations import Network
from processors.targets import TARGETS, DustTarget

_CASES_WEIGHED_AT_ONCE = 250


@dataclass
class Forecasts:
    """Arrays are [case, lead] unless they say otherwise. Cases are ordered by issue, then station."""

    view: View
    features: Features
    value: Floats
    members: Floats  # [member, case, lead], before correction
    weights: Weights  # [member, band, case]
    flags: Ints  # [case]
    thresholds: Floats  # [threshold, case], NaN where a station has fewer
    probabilities: Floats | None = None  # [threshold, case, lead]
    series: dict[str, Floats] = field(default_factory=dict)  # quantiles, grade probabilities and the like

    def probability_of(self, threshold: float) -> Floats:
        """NaN for a station without this threshold, and from a model that gives no probabilities."""
        found = missing(*self.value.shape)
        if self.probabilities is not None:
            row, case = np.nonzero(self.thresholds == np.float32(threshold))
            found[case] = self.probabilities[row, case]
        return found


class Forecaster:
    def __init__(
        self,
        version: Version,
        network: Network,
        thresholds: Sequence[float] | None = None,
        thresholds_by_station: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        self.version, self.network, self.learner = version, network, version.learner
        self.target = TARGETS[version.manifest.target]
        self.horizon = version.manifest.horizon
        self._trained_on = np.isin(network.ids, version.manifest.stations)
        usual = self.target.thresholds if thresholds is None else thresholds
        self.thresholds = sorted(usual)
        lists = [sorted({*usual, *(thresholds_by_station or {}).get(station, ())}) for station in network.ids]
        self._thresholds = missing(max(map(len, lists)), len(network))
        for station, own in enumerate(lists):
            self._thresholds[: len(own), station] = own

    def empty_ledger(self, issues: range, stations: range) -> Ledger:
        return Ledger.empty(issues, self.horizon, len(self.learner.members), len(stations))

    def view(self, history: History, cases: Cases) -> View:
        leads = np.arange(1, self.horizon + 1)[None]
        return View(Derived(history), self.network, self.target, self.version.manifest.inputs, cases, leads)

    def features(self, view: View) -> Features:
        return features.build(view, self.learner.groups(physics=self.version.manifest.settings["physics"]))

    def weights(self, history: History, issue: int, stations: range, ledger: Ledger) -> Weights:
        """The weights that a forecast made now would use."""
        cases = Cases.product(np.asarray(stations), np.array([issue]))
        observed = self.target.truth(Derived(history), self.network, cases, WINDOW)
        return weigh(ledger.recent(issue), observed, self.learner.blend)

    def forecast(
        self, history: History, issues: Ints, stations: range, ledger: Ledger, wanted: Ints | None = None
    ) -> Forecasts | None:
        """Forecasts for a span of stations, whose ledger this adds to. None if none observes the target."""
        every = Cases.product(np.asarray(stations), issues)
        observed = self.target.truth(Derived(history), self.network, every, WINDOW)
        served = np.isin(every.station, self.network.active if wanted is None else wanted)
        served &= self.target.can_serve(self.network)[every.station]
        served &= self._trained_on[every.station] | ~np.isnan(observed).all(axis=1)
        if not served.any():
            return None
        view = self.view(history, every.where(served))
        inputs = self.features(view)
        prediction = self.learner.predict(inputs)
        members = prediction.members.astype(np.float32, copy=False)

        by_issue = missing(len(members), len(issues), len(stations), self.horizon)
        by_issue.reshape(len(members), -1, self.horizon)[:, served] = members
        # A cycle writes only to hours after its issue, so all can be entered before any is weighed.
        for i, issue in enumerate(issues.tolist()):
            ledger.add(issue, by_issue[:, i])
        step = max(1, _CASES_WEIGHED_AT_ONCE // len(stations))
        weighed = [
            weigh(
                ledger.recent(*issues[i : i + step].tolist()),
                observed[i * len(stations) : (i + step) * len(stations)],
                self.learner.blend,
            )
            for i in range(0, len(issues), step)
        ]
        weights = Weights(
            *(np.concatenate(part, axis=2)[:, :, served] for part in zip(*weighed, strict=True))
        )
        return self._finish(view, inputs, prediction, weights)

    def _finish(self, view: View, inputs: Features, prediction: Prediction, weights: Weights) -> Forecasts:
        members = prediction.members
        value = self.target.limit(fuse(members, weights), view.ceiling[:, None])
        flags = missing_inputs(view, self.version.manifest.usual_run_age_h)
        flags[np.isnan(members).any(axis=(0, 2))] |= Flag.NO_MEMBER
        flags[np.isnan(weights.me).all(axis=(0, 1))] |= Flag.EQUAL_WEIGHTS
        made = Forecasts(
            view, inputs, value, members, weights, flags, self._thresholds[:, view.cases.station]
        )
        if prediction.distribution is not None:
            made.series, made.probabilities = distribution.summarise(
                self.target, prediction.distribution, value, view.ceiling, made.thresholds
            )
        if prediction.grades is not None:
            made.series, made.probabilities = grades.summarise(prediction.grades, made.thresholds)
        if isinstance(self.target, DustTarget):
            made.series["wet"], unscreened = grades.expected_wet(view)
            flags[unscreened] |= Flag.UNSCREENED
        return made

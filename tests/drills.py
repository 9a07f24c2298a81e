"""Faults put into a trained model on purpose. Tests use simulated data, and the skill benchmark real."""

from copy import copy
from typing import NamedTuple

import msgspec
import numpy as np

from processors.arrays import last_known
from processors.forecaster import Forecaster
from processors.outages import feed_of
from processors.state.derived import Derived
from processors.state.history import PAST_H


def forecast(task, version, issues, history=None):
    forecaster, stations = Forecaster(version, task.network), range(len(task.network))
    ledger = forecaster.empty_ledger(range(issues[0], issues[-1] + 1), stations)
    return forecaster.forecast(history or task.timeline, issues, stations, ledger)


def observed(task, made):
    hindsight = Derived(task.timeline.hindsight())
    return task.target.truth(hindsight, task.network, made.view.cases, range(1, task.horizon + 1))


def rms(differences):
    return float(np.sqrt(np.nanmean(np.square(differences))))


class Silent:
    """A history in which one feed has sent nothing for some hours. For NWP, no run is left at all."""

    def __init__(self, history, feed, hours=PAST_H + 1):
        self._history, self._feed, self._hours, self.variables = history, feed, hours, history.variables

    def read(self, name, cases, hours):
        values = self._history.read(name, cases, hours)
        if feed_of(name) == self._feed:
            values[:, (np.array(hours) > -self._hours) | (self._feed == "nwp")] = np.nan
        return values


def outage(task, version, issues, feed, hours=PAST_H + 1):
    """Forecasts without a feed, and their RMSE over that of persisting the last value received."""
    made = forecast(task, version, issues, Silent(task.timeline, feed, hours))
    latest = last_known(made.view.past(task.target.variable, PAST_H))[:, None]
    truth = np.where(np.isnan(latest), np.nan, observed(task, made))
    return made, rms(made.value - truth) / rms(latest - truth)


class Recovery(NamedTuple):
    """Shares of a bias's effect that the weights remove."""

    shift: float  # of how far it moves the forecasts of its tenth day
    error: float  # of the RMSE that it adds from then on; NaN if it adds none


def recovery(task, version, issues, onset, member, factor):
    """One member is scaled by `factor` from the hour `onset`."""
    before, after = issues[issues < onset], issues[issues >= onset]
    stations = range(len(task.network))

    def run(scale, weighed):
        forecaster = Forecaster(version, task.network)
        learner = forecaster.learner = copy(version.learner)
        if not weighed:
            learner.blend = msgspec.structs.replace(learner.blend, min_hours=PAST_H + 1)
        ledger = forecaster.empty_ledger(range(issues[0], issues[-1] + 1), stations)
        forecaster.forecast(task.timeline, before, stations, ledger)

        def predict(features):
            prediction = version.learner.predict(features)
            prediction.members[learner.members.index(member)] *= scale
            return prediction

        learner.predict = predict
        return forecaster.forecast(task.timeline, after, stations, ledger)

    shifts, added = [], []
    for weighed in (False, True):
        sound, biased = run(1, weighed), run(factor, weighed)
        day, truth = (sound.view.cases.issue - onset) // 24 + 1, observed(task, sound)
        shifts.append(rms((biased.value - sound.value)[day == 10]))
        added.append(rms((biased.value - truth)[day >= 10]) - rms((sound.value - truth)[day >= 10]))
    return Recovery(1 - shifts[1] / shifts[0], 1 - added[1] / added[0] if added[0] > 0 else np.nan)

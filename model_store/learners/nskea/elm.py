"""Extreme learning machines (ELMs), alone and under AdaBoost.R2."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import AdaBoostRegressor

from model_store.features import Floats, Mask
from model_store.learners.nskea.settings import NskeaSettings

_SPREAD = 0.4  # of a unit's input. Twenty saturated sigmoids would lose what is linear in twenty inputs.
_RIDGE = 1e-3
_WILDEST_SD = 6
_ROWS_AT_ONCE = 4096


def _hidden(inputs: Floats, weights: Floats) -> Floats:
    """The last row of `weights` holds the biases."""
    return np.asarray(expit(inputs @ weights[..., :-1, :] + weights[..., -1:, :]))


class Elm(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """One layer of random sigmoid units, with output weights by ridge regression."""

    def __init__(self, units: int, random_state: int | None = None) -> None:
        self.units, self.random_state = units, random_state

    def fit(self, inputs: Floats, wanted: Floats) -> Self:
        random, width = np.random.default_rng(self.random_state), inputs.shape[1]
        weights = random.normal(0, _SPREAD / np.sqrt(width), (width, self.units))
        self.inner_ = np.vstack([weights, random.uniform(-1, 1, self.units)])
        hidden = _hidden(inputs, self.inner_)
        usual = hidden.mean(axis=0)
        hidden -= usual
        outer = np.linalg.solve(hidden.T @ hidden + _RIDGE * np.eye(self.units), hidden.T @ wanted)
        self.outer_ = np.append(outer, wanted.mean() - usual @ outer)
        return self

    def predict(self, inputs: Floats) -> Floats:
        return np.asarray(_hidden(inputs, self.inner_) @ self.outer_[:-1] + self.outer_[-1])


class Committee(NamedTuple):
    """Boosted ELMs as plain arrays, each with the machine on its first axis."""

    inner: Floats
    outer: Floats
    say: Floats

    def outputs(self, inputs: Floats) -> Floats:
        """[machine, row]"""
        parts = np.array_split(inputs, len(inputs) // _ROWS_AT_ONCE + 1)
        sums = [(_hidden(part, self.inner) @ self.outer[:, :-1, None])[..., 0] for part in parts]
        return np.concatenate(sums, axis=1) + self.outer[:, -1:]

    def predict(self, inputs: Floats) -> Floats:
        return _weighted_median(self.outputs(inputs), self.say)

    @classmethod
    def of(cls, boosted: AdaBoostRegressor) -> "Committee":
        machines = boosted.estimators_
        inner, outer = np.array([m.inner_ for m in machines]), np.array([m.outer_ for m in machines])
        return cls(inner, outer, boosted.estimator_weights_[: len(machines)])


def boost(inputs: Floats, wanted: Floats, held: Mask, settings: NskeaSettings) -> Committee:
    """Boosts on the rows not `held`, and keeps as many rounds as give the least squared error on the rest.

    AdaBoost.R2 soon chases the few largest errors, so the last round is rarely the best.
    """
    boosted = AdaBoostRegressor(
        Elm(settings.hidden_units),
        n_estimators=settings.rounds,
        learning_rate=settings.learning_rate,
        random_state=settings.seed,
    )
    whole = Committee.of(boosted.fit(inputs[~held], _tamed(wanted[~held])))
    outputs = whole.outputs(inputs[held])

    def error(rounds: int) -> float:
        return float(np.square(_weighted_median(outputs[:rounds], whole.say[:rounds]) - wanted[held]).sum())

    rounds = min(range(1, len(outputs) + 1), key=error)
    return Committee(*(each[:rounds] for each in whole))


def _tamed(wanted: Floats) -> Floats:
    """AdaBoost.R2 measures every error against the largest, so one firework would set all the weights."""
    reach = _WILDEST_SD * wanted.std()
    return np.clip(wanted, wanted.mean() - reach, wanted.mean() + reach)


def _weighted_median(outputs: Floats, say: Floats) -> Floats:
    order = np.argsort(outputs, axis=0)
    running = np.cumsum(say[order], axis=0)
    rows = np.arange(outputs.shape[1])
    return np.asarray(outputs[order[np.argmax(running >= running[-1] / 2, axis=0), rows], rows])

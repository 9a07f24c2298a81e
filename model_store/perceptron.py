"""Small neural networks, averaged, that give a mean and the odds of being below each of some cuts.

scikit-learn's networks cannot mix the two losses, leave out censored cuts or perturb their inputs, and
a deep-learning framework would be a hundred times the size of what it was used for.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from model_store.compiling import compiled
from model_store.features import Floats

_BATCH = 256
_ROWS_A_BLOCK = 1024  # a block's hidden units stay in the processor's cache
_NOISE_ROWS = 4096
_PATH = (0.125, 0.375, 0.625, 0.875)  # where gradients are taken, between the mean input and the real one


class Lessons(NamedTuple):
    """What to learn, row by row."""

    inputs: Floats  # [row, input]
    value: Floats
    weight: Floats  # of the value's squared error
    below: Floats  # [row, cut]: 1, 0, or NaN where it cannot be told
    noise_by_row: Floats  # inputs are perturbed by Gaussian noise: the product of these two deviations
    noise_by_input: Floats


@dataclass(frozen=True)
class Schedule:
    steps: int
    networks: int = 3
    widths: tuple[int, ...] = (64, 32)
    learning_rate: float = 4e-3
    decay: float = 0.2
    seed: int = 0


class Perceptrons:
    """Weights are [network, in, out] and biases [network, 1, out]. Output 0 is the value; log-odds follow."""

    def __init__(self, parameters: Sequence[Floats]) -> None:
        self.parameters = list(parameters)
        self._weights, self._biases = self.parameters[::2], self.parameters[1::2]

    def outputs(self, columns: Sequence[Floats], shape: tuple[int, ...]) -> Floats:
        """[output, *shape], from inputs that broadcast to [case, lead] or [row]."""
        cases, leads = shape if len(shape) == 2 else (prod(shape), 1)
        tables = [column.reshape(len(column), -1) for column in columns]
        steady = [i for i, table in enumerate(tables) if table.shape[1] == 1]
        varying = [i for i, table in enumerate(tables) if table.shape[1] > 1]
        # Most inputs are the same at every lead, so their share of the first layer is worked out once.
        by_case = _stacked([tables[i] for i in steady], cases, 1)[..., 0]
        start = by_case.T @ self._weights[0][:, steady] + self._biases[0]
        by_lead, weights = _stacked([tables[i] for i in varying], cases, leads), self._weights[0][:, varying]
        out = np.empty((self._biases[-1].shape[-1], cases, leads), np.float32)
        step = max(1, _ROWS_A_BLOCK // leads)
        for first in range(0, cases, step):
            block = slice(first, first + step)
            fed = by_lead[:, block].reshape(len(varying), len(out[0, block]) * leads).T
            last = self._layers(fed @ weights, start[:, block].copy())[-1]
            out[:, block] = last.mean(axis=0).T.reshape(len(out), -1, leads)
        return out.reshape(len(out), *shape)

    def attributions(self, inputs: Floats) -> Floats:
        """Each input's share [row, input] of the value's departure from that at 0: integrated gradients."""
        total = np.zeros_like(inputs)
        for share in _PATH:
            layers = self._layers(share * inputs @ self._weights[0], self._biases[0])
            pull = np.zeros_like(layers[-1])
            pull[..., 0] = 1
            total += (self._pulls(layers, pull)[0] @ self._weights[0].mT).mean(axis=0)
        return total * inputs / len(_PATH)

    def gradients(self, inputs: Floats, value: Floats, weight: Floats, below: Floats) -> list[Floats]:
        """Of the mean loss, for each of `parameters`. Each network has its own rows: [network, row, ...]."""
        layers = self._layers(inputs @ self._weights[0], self._biases[0])
        pull = np.empty_like(layers[-1])
        pull[..., 0] = (layers[-1][..., 0] - value) * weight
        surprise = logistic(layers[-1][..., 1:]) - below
        pull[..., 1:] = np.where(np.isnan(below), 0, surprise) * (4 / below.shape[-1])
        pulls = self._pulls(layers, pull / value.shape[-1])
        return [
            gradient
            for fed, each in zip([inputs, *layers[:-1]], pulls, strict=True)
            for gradient in (fed.mT @ each, each.sum(axis=1, keepdims=True))
        ]

    def _layers(self, summed: Floats, first_biases: Floats) -> list[Floats]:
        """Each layer's activity, from the first one's summed inputs, which are overwritten."""
        layers = [summed]
        for biases, weights in zip([first_biases, *self._biases[1:-1]], self._weights[1:], strict=True):
            _rectify(layers[-1], biases)
            layers.append(layers[-1] @ weights)
        layers[-1] += self._biases[-1]
        return layers

    def _pulls(self, layers: list[Floats], last: Floats) -> list[Floats]:
        """Back-propagation: the gradient at each layer's summed inputs."""
        pulls = [last]
        for layer, weights in zip(layers[-2::-1], self._weights[:0:-1], strict=True):
            pulls.insert(0, (pulls[0] @ np.ascontiguousarray(weights.mT)) * (layer > 0))
        return pulls

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        for each in self.parameters:
            np.save(file, each)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Perceptrons":
        file, parameters = io.BytesIO(content), []
        while file.tell() < len(content):
            parameters.append(np.load(file, allow_pickle=False))
        return cls(parameters)


@compiled
def _rectify(summed: Floats, biases: Floats) -> None:
    """max(summed + biases, 0) in one pass. Each row of biases serves an equal run of the rows summed."""
    networks, rows, units = summed.shape
    for network in range(networks):
        for row in range(rows):
            bias = biases[network, row * biases.shape[1] // rows]
            for unit in range(units):
                summed[network, row, unit] = max(summed[network, row, unit] + bias[unit], np.float32(0))


def logistic(log_odds: Floats) -> Floats:
    chance: Floats = 1 / (1 + np.exp(-log_odds.clip(-15, 15)))
    return chance


def _stacked(tables: Sequence[Floats], cases: int, leads: int) -> Floats:
    stacked = np.empty((len(tables), cases, leads), np.float32)
    for row, table in zip(stacked, tables, strict=True):
        row[...] = table
    return stacked


def train(lessons: Lessons, schedule: Schedule) -> Perceptrons:
    """AdamW with a falling rate. The result is the running mean of the last fifth or so of the steps."""
    random = np.random.default_rng(schedule.seed)
    model = _untrained(lessons, schedule, random)
    averaged = [each.copy() for each in model.parameters]
    momenta, powers = ([np.zeros_like(each) for each in averaged] for _ in range(2))
    noise = (
        random.standard_normal((_NOISE_ROWS, lessons.inputs.shape[1]), np.float32) * lessons.noise_by_input
    )
    for step in range(1, schedule.steps + 1):
        rows = random.integers(len(lessons.value), size=(schedule.networks, _BATCH))
        inputs = lessons.inputs.take(rows, axis=0)
        first = random.integers(_NOISE_ROWS - _BATCH)
        inputs += noise[first : first + _BATCH] * lessons.noise_by_row[rows, None]
        gradients = model.gradients(inputs, lessons.value[rows], lessons.weight[rows], lessons.below[rows])
        rate = schedule.learning_rate * min(1, step / 50) * (1 - 0.9 * step / schedule.steps)
        for weights in model.parameters[::2]:
            weights *= 1 - rate * schedule.decay
        for parameter, gradient, momentum, power, mean in zip(
            model.parameters, gradients, momenta, powers, averaged, strict=True
        ):
            gradient += 1e-12  # a dead unit's moments would decay into denormal numbers, which are slow
            momentum += 0.1 * (gradient - momentum)
            power += 0.01 * (gradient * gradient - power)
            parameter -= rate * (1 - 0.99**step) ** 0.5 * momentum / (np.sqrt(power) + 1e-8)
            mean += max(1 / step, 5 / schedule.steps) * (parameter - mean)
    return Perceptrons(averaged)


def _untrained(lessons: Lessons, schedule: Schedule, random: np.random.Generator) -> Perceptrons:
    """Small random weights, with outputs that start at climatology."""
    sizes = lessons.inputs.shape[1], *schedule.widths, 1 + lessons.below.shape[1]
    gains = 0.5, *[1.4] * (len(schedule.widths) - 1), 0.3
    parameters: list[Floats] = []
    for (fed, units), gain in zip(pairwise(sizes), gains, strict=True):
        weights = random.standard_normal((schedule.networks, fed, units), np.float32) * gain / fed**0.5
        parameters += [weights, np.zeros((schedule.networks, 1, units), np.float32)]
    below, above = ((lessons.below == outcome).sum(axis=0) + 0.5 for outcome in (1, 0))
    parameters[-1][..., 1:] = np.log(below / above)
    return Perceptrons(parameters)

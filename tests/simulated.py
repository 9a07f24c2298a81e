"""One small simulated network, and models trained on it, made once for all the tests that need them."""

from datetime import UTC, datetime
from functools import cache

from streamer.settings import Settings
from streamer.simulator import simulate
from streamer.times import hour_of
from streamer.training import Trainer

END = datetime(2024, 3, 1, tzinfo=UTC)
SPLIT = hour_of(END) - 12 * 24
HORIZON = 12

# Settings that make each model quick. A new model needs no entry.
QUICK = {
    "bfm": {"max_rows": 4000, "rounds": 30},
    "fusion": {"max_rows": 6000},
    "nskea": {"max_rows": 3000, "generations": 10, "population": 20, "rounds": 5},
    "pgml": {"max_rows": 4000, "rounds": 30, "learning_rate": 0.15},
}


@cache
def archive():
    return simulate(stations=5, days=50, end=END, seed=1, levels=False)


@cache
def trainer():
    return Trainer.of(archive(), Settings(model=QUICK))


def task(target):
    return trainer().task(target, HORIZON, SPLIT)


@cache
def trained(model, target):
    """A version, and the examples it was fitted to."""
    return trainer().train(task(target), model)

"""Issuing an archive's forecasts in time order, and gathering them into tables."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from model_store.errors import HazecastError
from model_store.features import Features
from model_store.learner import Examples
from model_store.store import Version
from processors.arrays import Floats, Ints, Mask
from processors.forecaster import Forecaster, Forecasts
from processors.fusion import band_names
from processors.state.derived import Derived
from processors.state.history import History
from processors.training import Task
from streamer.arrivals import utc_times
from streamer.backtest.references import References
from streamer.progress import progress
from streamer.times import stamp, time_of

KEYS = ["station", "issue_time", "lead_h", "valid_time"]
_ROWS_A_CHUNK = 120_000


@dataclass(frozen=True)
class Backtest:
    task: Task
    version: Version
    sample: Features  # some training rows, to attribute forecasts on
    forecasts: pd.DataFrame  # `KEYS`, value, observed, and the model's quantiles and probabilities
    references: pd.DataFrame  # the same rows: each reference, and `climatology:p_...` frequencies
    weights: pd.DataFrame  # issue_time, member, band, and the network's mean nmb, me and weight

    @property
    def verified(self) -> Mask:
        """The rows that are scored: those with an observation and a persistence forecast."""
        return (self.forecasts["observed"].notna() & self.references["persistence"].notna()).to_numpy()


def issues_after(task: Task) -> Ints:
    """The issue hours from the end of training to the target's last observation."""
    last = int(replace(task, until=task.timeline.hours.stop).observed().issue.max(initial=task.until))
    hours = np.arange(task.until, last)
    issues = hours[np.isin(hours % 24, list(task.issue_hours))]
    if not len(issues):
        split = stamp(time_of(task.until))
        raise HazecastError(
            f"the archive has no {task.target.variable} after {split}; choose an earlier date"
        )
    return issues


def replay(forecaster: Forecaster, history: History, issues: Ints) -> Iterator[Forecasts]:
    """Weights start equal at the first issue."""
    stations = range(len(forecaster.network))
    step = max(1, _ROWS_A_CHUNK // (len(stations) * max(forecaster.horizon, 12)))
    ledger = None
    for start in progress(range(0, len(issues), step), "Forecasting"):
        chunk = issues[start : start + step]
        earlier, ledger = ledger, forecaster.empty_ledger(range(chunk[0], chunk[-1] + 1), stations)
        if earlier:
            ledger.carry_over(earlier)
        if made := forecaster.forecast(history, chunk, stations, ledger):
            yield made


def backtest(task: Task, forecaster: Forecaster, examples: Examples) -> Backtest:
    references = References(task, examples)
    hindsight = Derived(task.timeline.hindsight())
    forecasts, others, weights = [], [], []
    for made in replay(forecaster, task.timeline, issues_after(task)):
        observed = task.target.truth(hindsight, task.network, made.view.cases, range(1, task.horizon + 1))
        thresholds = {task.target.probability_name(each): each for each in forecaster.thresholds}
        chances = {name: made.probability_of(each) for name, each in thresholds.items()}
        columns = {"value": made.value, "observed": observed, **made.series}
        forecasts.append(
            _keys(made).join(_flat(columns | (chances if made.probabilities is not None else {})))
        )
        usual = {
            f"climatology:{name}": references.climatology(made, each) for name, each in thresholds.items()
        }
        others.append(_flat(references.values(made) | usual))
        weights.append(_mean_weights(made, forecaster))
    sample = examples.features.where(np.arange(0, len(examples.label), len(examples.label) // 1000 + 1))
    tables = (pd.concat(parts, ignore_index=True) for parts in (forecasts, others, weights))
    return Backtest(task, forecaster.version, sample, *tables)


def _keys(made: Forecasts) -> pd.DataFrame:
    view = made.view
    station, issue = (np.repeat(each, view.shape[1]) for each in view.cases)
    lead = np.tile(view.leads[0], view.shape[0]).astype(np.int16)
    names = pd.Categorical.from_codes(station, pd.Index(view.network.ids))
    return pd.DataFrame(
        dict(zip(KEYS, (names, utc_times(issue), lead, utc_times(view.valid_hour)), strict=True))
    )


def _flat(columns: dict[str, Floats]) -> pd.DataFrame:
    return pd.DataFrame({name: values.astype(np.float32).ravel() for name, values in columns.items()})


def _mean_weights(made: Forecasts, forecaster: Forecaster) -> pd.DataFrame:
    bands = band_names(forecaster.horizon)
    levels: list[Any] = [forecaster.learner.members, bands, utc_times(made.view.cases.issue)]
    table = _flat({"nmb": made.weights.nmb, "me": made.weights.me, "weight": made.weights.weight})
    table.index = pd.MultiIndex.from_product(levels, names=["member", "band", "issue_time"])
    return table.groupby(level=["issue_time", "member", "band"], sort=False).mean().reset_index()

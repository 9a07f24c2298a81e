"""One code path: an archive sent through the daemon gives the forecasts of its backtest."""

from datetime import datetime
from functools import cache

import numpy as np
import pandas as pd
import pytest

from streamer.backtest.replay import backtest
from streamer.readers.archive import read_archive
from streamer.readers.records import Reading
from streamer.settings import Settings
from streamer.times import hour_of, time_of
from streamer.training import Trainer
from tests import simulated
from tests.deployment import Unkeyed, assert_equals_backtest
from tests.support import shared

# Archive -> split, days, issue hours, horizon.
REAL = {
    "hanoi": ("2018-10-01", 12, (0, 6, 12, 18), 48),
    "atlantic": ("2024-07-01", 30, (18,), 29),
    "korea": ("2021-03-01", 21, (0, 12), 48),
}


def backtested(trainer, archive, model, target, hours, issue_hours, horizon):
    task = trainer.task(target, horizon, hours.start, issue_hours)
    version, examples = trainer.train(task, model)
    table = backtest(task, trainer.settings.forecaster(version, archive.network), examples).forecasts
    return version, table[table["issue_time"] < time_of(hours.stop)]


@cache
def real(name):
    split, days, issue_hours, horizon = REAL[name]
    archive = read_archive(shared(f"archives/{name}"))
    hours = range(start := hour_of(datetime.fromisoformat(split)), start + 24 * days)
    kept = {
        kind: table[table["run_time" if kind == "nwp" else "time"] < time_of(hours.stop + 72)]
        for kind, table in archive.reading.tables.items()
    }
    trainer = Trainer.of(archive._replace(reading=Reading(kept)), Settings(model=simulated.QUICK))
    return (
        archive,
        hours,
        issue_hours,
        *backtested(trainer, archive, "bfm", "visibility", hours, issue_hours, horizon),
    )


@pytest.mark.parametrize(
    ("name", "mode", "workers"),
    [
        ("hanoi", "kafka", 2),
        ("hanoi", "embedded", 1),
        ("atlantic", "kafka", 1),
        ("korea", "embedded", 1),
        pytest.param("hanoi", "kafka", 1, marks=pytest.mark.long),
        pytest.param("atlantic", "kafka", 2, marks=pytest.mark.long),
        pytest.param("atlantic", "embedded", 1, marks=pytest.mark.long),
        pytest.param("korea", "kafka", 2, marks=pytest.mark.long),
    ],
)
def test_on_real_archives(deploy, name, mode, workers):
    archive, hours, issue_hours, version, expected = real(name)
    daemon = deploy(mode, worker={"shard_size": 1 if workers > 1 else 500}).install(archive.network, version)
    daemon.start(workers)
    daemon.replay(archive.reading, hours, issue_hours, Unkeyed(daemon.client) if workers > 1 else None)
    forecasts = daemon.settle().messages("forecasts")
    assert_equals_backtest(forecasts, expected)
    assert daemon.messages("rejected") == []
    assert all(worker.metric("hazecast_forecasts_total") for worker in daemon.workers)
    assert all("no_nwp" in each["flags"] for each in forecasts) == (name == "korea")


def untidy(reading):
    """Reports that come up to 30 h late, some of them corrected later still."""
    random, table = np.random.default_rng(0), reading.tables["observation"]
    delay_h = random.choice([0, 0, 0, 0.2, 3, 30], len(table))
    table = table.assign(available_time=table["time"] + pd.to_timedelta(delay_h, "h"), corrected=False)
    fixes = table.sample(frac=0.1, random_state=0).assign(corrected=True, visibility_m=400.0)
    fixes["available_time"] += pd.Timedelta(hours=7)
    return Reading(reading.tables | {"observation": pd.concat([table, fixes], ignore_index=True)})


@pytest.mark.parametrize(
    "models",
    [
        {"visibility": "fusion", "pm25": "fusion", "dust": "fusion"},
        {"visibility": "bfm", "pm25": "nskea", "dust": "pgml"},
    ],
    ids=["default", "papers"],
)
def test_for_all_targets_at_once_with_late_and_corrected_reports(deploy, models):
    archive = simulated.archive()._replace(reading=untidy(simulated.archive().reading))
    trainer = Trainer.of(archive, Settings(model=simulated.QUICK))
    hours, issue_hours = range(simulated.SPLIT, simulated.SPLIT + 5 * 24), (0, 6, 12, 18)
    made = {
        target: backtested(trainer, archive, model, target, hours, issue_hours, simulated.HORIZON)
        for target, model in models.items()
    }
    daemon = deploy(forecast={"dust_stations": ["*"]}, worker={"shard_size": 3})
    daemon.install(archive.network, *(version for version, _ in made.values())).start()
    daemon.replay(archive.reading, hours, issue_hours)
    forecasts = daemon.settle().messages("forecasts")
    for target, (_, expected) in made.items():
        assert_equals_backtest([each for each in forecasts if each["target"] == target], expected)

"""Nothing that becomes available after some time changes a forecast issued by then."""

import numpy as np
import pandas as pd
import pytest

from streamer.arrivals import available_times
from streamer.backtest.replay import backtest
from streamer.readers.records import Reading
from streamer.settings import Settings
from streamer.times import time_of
from streamer.training import Trainer
from tests import simulated

SETTINGS = Settings(model=simulated.QUICK, pollutant_delay_h=1)
CUT = time_of(simulated.SPLIT + 5 * 24)


def changed_after_the_cut(reading):
    """Later records get other values, and earlier reports get late corrections."""
    tables = {}
    for kind, table in reading.tables.items():
        table = table.assign(available_time=available_times(kind, table, SETTINGS))
        variables = table.select_dtypes(float).columns
        changed = table.assign(**{name: table[name] * 0.6 for name in variables})
        later = table["available_time"] > CUT
        parts = [table[~later], changed[later]]
        if kind != "nwp":
            parts.append(changed[~later].assign(corrected=True, available_time=CUT + pd.Timedelta(seconds=1)))
        tables[kind] = pd.concat(parts, ignore_index=True)
    return Reading(tables)


def forecasts(archive, model):
    trainer = Trainer.of(archive, SETTINGS)
    task = trainer.task("visibility", simulated.HORIZON, simulated.SPLIT, (0, 6, 12, 18))
    version, examples = trainer.train(task, model)
    forecaster = SETTINGS.forecaster(version, archive.network)
    return backtest(task, forecaster, examples).forecasts.drop(columns="observed")


@pytest.mark.parametrize("model", ["bfm", "fusion"])
def test_the_future_changes_no_earlier_forecast(model):
    archive = simulated.archive()
    plain = forecasts(archive, model)
    changed = forecasts(archive._replace(reading=changed_after_the_cut(archive.reading)), model)
    earlier = plain["issue_time"] <= CUT
    pd.testing.assert_frame_equal(plain[earlier], changed[earlier], check_exact=True)
    assert np.mean(plain["value"][~earlier] != changed["value"][~earlier]) > 0.8

import json

import numpy as np
import pytest

from processors.alerts.episodes import Picture, Step
from processors.alerts.rules import Rule
from processors.targets import TARGETS
from streamer.backtest.alerts import Tally, score_alerts
from streamer.backtest.replay import backtest
from streamer.settings import Settings
from tests import simulated


def test_a_tally_of_a_few_episodes():
    observed = np.full(100, 9000, np.float32)
    observed[[10, 11, 14, 50]] = 300  # two events, the first with a short break
    steps = [
        Step("", 0, status, "forecast", (1000 + hour) * 3600, seen, Picture(0))
        for raised, cleared, seen in ((6, 18, False), (20, 25, False), (50, 53, True))
        for status, hour in (("raised", raised), ("cleared", cleared))
    ]
    tally = Tally()
    tally.add(Rule("fog", TARGETS["visibility"], 1000, 0.4, (1, 12), 0), steps, observed, 1000)
    assert tally.row() == {
        "events": 2,
        "hits": 1,
        "misses": 1,
        "hit_rate": 0.5,
        "median_warning_h": 4,
        "warnings": 2,
        "false_alarms": 1,
        "false_alarm_ratio": 0.5,
        "episodes": 3,
        "flip_flops": 1,
        "messages": 6,
        "time_alerted": 0.2,
    }


@pytest.mark.parametrize("gives_probabilities", [True, False])
def test_a_perfect_forecast_misses_nothing_and_a_blind_one_everything(gives_probabilities):
    rule = {"name": "mist", "target": "visibility", "threshold": 5000}
    settings = Settings(alerts={"rules": [rule, rule | {"name": "other", "target": "pm25"}]})
    task, (version, examples) = simulated.task("visibility"), simulated.trained("bfm", "visibility")
    result = backtest(task, settings.forecaster(version, task.network), examples)
    table, rows = result.forecasts, []
    for value in (table["observed"].fillna(9000), np.float32(9000)):
        table["value"] = np.float32(9000) if gives_probabilities else value
        if gives_probabilities:
            table["p_below_5000"] = np.float32(value < 5000)
        rows += json.loads(json.dumps(score_alerts(result, settings), allow_nan=False))
    perfect, blind = rows
    assert (perfect["false_alarms"], perfect["median_warning_h"]) == (0, 12)
    assert perfect["hit_rate"] > 0.85  # an event under way at the first issue cannot be warned of
    assert (blind["warnings"], blind["events"]) == (0, perfect["events"])
    assert blind["hit_rate"] < 0.1

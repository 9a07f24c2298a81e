import asyncio

import numpy as np
import pytest

from streamer.backtest.replay import backtest
from streamer.storage import results
from streamer.times import time_of
from streamer.worker.runtime import Runtime
from tests import simulated
from tests.servers.process import wait_until

HOURS = range(simulated.SPLIT, simulated.SPLIT + 49)


async def live_scores(settings):
    runtime = Runtime(settings)
    try:
        return await results.live_scores(runtime.redis, runtime.keys, "visibility")
    finally:
        await runtime.redis.aclose()


def test_live_scores_are_those_of_the_backtest_even_if_reports_are_repeated(deploy):
    version, examples = simulated.trained("fusion", "visibility")
    daemon = deploy(worker={"shard_size": 3}).install(simulated.archive().network, version)
    daemon.start()
    for _ in range(2):
        daemon.replay(simulated.archive().reading, HOURS)
    daemon.settle()

    task = simulated.trainer().task("visibility", simulated.HORIZON, HOURS.start, (0, 6, 12, 18))
    result = backtest(task, daemon.settings.forecaster(version, task.network), examples)
    table = result.forecasts.join(result.references).dropna(subset=["observed", "persistence"])
    table = table[(table["valid_time"] <= time_of(HOURS[-1])) & (table["lead_h"] <= 6)]

    def complete():
        scores = {
            each.system: each for each in asyncio.run(live_scores(daemon.settings)) if each.band == "1-6 h"
        }
        return scores["model"].n == len(table) and scores

    scores = wait_until(complete, 10)
    for system, column in {"model": "value", "persistence": "persistence", "raw": "raw"}.items():
        error = table[column] - table["observed"]
        assert (scores[system].mb, scores[system].rmse) == pytest.approx(
            (error.mean(), np.sqrt((error**2).mean())), rel=1e-3
        )
    assert scores["model"].brier == pytest.approx(
        ((table["p_below_1000"] - (table["observed"] < 1000)) ** 2).mean(), rel=1e-3
    )

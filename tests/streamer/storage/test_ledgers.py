"""A ledger held in memory always equals the one in Redis."""

import numpy as np
import pytest

from processors.forecaster import Forecaster
from processors.fusion import WINDOW
from streamer.storage import ledgers
from streamer.storage.ledgers import Ledgers
from tests import simulated


@pytest.fixture
def forecaster():
    return Forecaster(simulated.trained("fusion", "visibility")[0], simulated.archive().network)


async def cycle(runtime, holder, forecaster, issue, stations=range(3), *, commit=True):
    """Returns the ledger that the holder gave, once it has been checked against Redis."""
    ledger = await holder.take(forecaster, 0, stations, issue)
    stored = forecaster.empty_ledger(range(issue, issue + 1), stations)
    await ledgers.load(runtime.redis, runtime.keys.ledger(forecaster.version.name, 0), stored)
    np.testing.assert_array_equal(ledger.totals[[*map(ledger.hours.index, stored.hours)]], stored.totals)
    ledger.add(issue, np.random.default_rng(issue).random((3, len(stations), forecaster.horizon), np.float32))
    transaction = runtime.transaction()
    await holder.save(transaction, forecaster, 0, ledger, issue)
    if commit:
        await transaction.commit("no fence", None)
    return ledger


async def test_through_repeats_gaps_other_workers_and_lost_commits(runtime, forecaster):
    random, issue = np.random.default_rng(0), 1000
    holders = [Ledgers(runtime.redis, runtime.keys) for _ in range(2)]
    for turn in range(200):
        issue += int(random.choice([0, 1, 6, 30, 400], p=[0.2, 0.6, 0.12, 0.06, 0.02]))
        holder, stations = holders[random.random() < 0.15], range(3 + turn // 70)
        await cycle(runtime, holder, forecaster, issue, stations, commit=turn == 199 or random.random() > 0.1)
    hours = await runtime.redis.hkeys(runtime.keys.ledger(forecaster.version.name, 0))
    assert min(map(int, hours)) >= issue + WINDOW.start


@pytest.mark.parametrize(("limit", "is_held"), [(ledgers.HELD_BYTES, True), (1000, False)])
async def test_a_ledger_is_held_only_within_the_limit(runtime, forecaster, monkeypatch, limit, is_held):
    monkeypatch.setattr(ledgers, "HELD_BYTES", limit)
    holder = Ledgers(runtime.redis, runtime.keys)
    first, second = [await cycle(runtime, holder, forecaster, issue) for issue in (1000, 1001)]
    assert (first is second) == is_held

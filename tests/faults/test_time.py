"""Live cycles: run notifications and the timer, on time and not."""

from datetime import timedelta

import numpy as np
import pytest

from streamer.backtest.replay import replay
from streamer.log.interface import Message, Topic
from streamer.messages import tables
from streamer.replaying import Replay
from streamer.simulator import simulate
from streamer.times import hour_of, now, stamp, time_of
from streamer.training import Trainer
from tests import simulated
from tests.faults import night

pytestmark = pytest.mark.faults


@pytest.fixture
def archive():
    return simulate(stations=5, days=16, end=now(), seed=1, levels=False)


def test_after_a_three_day_outage_it_emits_what_it_would_have_and_pages_nobody(deploy, redis, archive):
    rule = {"name": "always", "target": "visibility", "threshold": 5000, "probability": 1e-6}
    daemon = night.install(deploy(redis=redis, forecast={"wait_minutes": 5}, alerts={"rules": [rule]}))
    last = hour_of(now() - timedelta(minutes=5))
    first, source = last - 72, Replay.of(archive.reading, daemon.settings)
    source.send(daemon.client, first - 288, first, True)
    backdate(daemon, redis, first * 3600)
    for hour in range(first + 1, last + 1):
        daemon.client.send(tables_triggering(source, hour))
        backdate(daemon, redis, hour * 3600 + 30)

    daemon.start()
    forecasts = daemon.wait_for("forecasts", 73 * 5)[: 73 * 5]
    forecaster = daemon.settings.forecaster(simulated.trained("fusion", "visibility")[0], archive.network)
    live = replay(forecaster, Trainer.of(archive, daemon.settings).timeline, np.arange(first, last + 1))
    np.testing.assert_allclose(
        [each["value"] for each in forecasts], np.concatenate([each.value for each in live]), rtol=1e-4
    )
    assert [each["cause"] == "run" for each in forecasts[5::5]] == [
        hour % 12 == 6 for hour in range(first + 1, last + 1)
    ]
    assert all("late" in each["flags"] for each in forecasts[: 70 * 5])
    assert "late" not in forecasts[-1]["flags"]
    # Of the stale episodes, only those still running are announced, once each and marked late.
    stale = [each for each in daemon.wait_for("alerts") if each["time"] < stamp(time_of(last - 2))]
    assert all(each["status"] == "raised" and "late" in each["flags"] for each in stale)
    assert len(stale) == len({each["station"] for each in stale})
    assert all(each["emitted_time"] >= forecasts[70 * 5]["emitted_time"][:19] for each in stale)


def tables_triggering(source, hour):
    for message in source.messages(hour - 1, hour):
        yield message._replace(value=message.value.replace(b'"trigger":false', b'"trigger":true'))


def backdate(daemon, redis, seconds):
    """Restamps the records that were just sent, as if the log had taken them then."""
    client, stamped = redis.client(), vars(daemon).setdefault("stamped", {})
    for topic in Topic:
        key = daemon.keys("log", topic)
        entries = client.xrange(key)
        if len(entries) > len(stamped.setdefault(key, [])):
            stamped[key] += [
                (at, {seconds * 1000: fields.popitem()[1]}) for at, fields in entries[len(stamped[key]) :]
            ]
            with client.pipeline() as atomic:
                atomic.delete(key)
                for at, fields in stamped[key]:
                    atomic.xadd(key, fields, at)
                atomic.execute()


@pytest.mark.parametrize("mode", ["kafka", "embedded"])
def test_each_new_run_causes_one_cycle_whatever_else_is_sent(deploy, archive, mode):
    daemon = night.install(deploy(mode, forecast={"issue_hours": []}))
    worker, began = daemon.start(), hour_of(now())
    runs = [run for _, run in archive.reading.tables.pop("nwp").groupby("run_time")]
    daemon.client.send(tables.messages(archive.reading))
    daemon.send("observations", {"station": "SIM01", "time": now() + timedelta(days=400), "visibility_m": 50})
    daemon.client.send(
        [Message(Topic.RUNS, None, b'{"model": "simulated", "run_time": "2020-01-01T00:00:00Z"}')]
    )
    for run in (runs[-2], runs[-2], runs[-3], runs[-1], runs[-1]):  # repeated, out of order, and new
        daemon.client.send(tables.run_messages(run, trigger=True))
    forecasts = daemon.settle().messages("forecasts")
    cycles = sorted({(each["issue_time"], each["revision"], each["cause"]) for each in forecasts})
    assert (len(forecasts), len(cycles)) == (10, 2)
    assert {cause for *_, cause in cycles} == {"run"}
    assert stamp(time_of(began)) <= cycles[-1][0] <= stamp(now())
    assert not any({"no_report", "no_nwp"} & set(each["flags"]) for each in forecasts)
    assert worker.metric('hazecast_rejected_total{cause="wrong_clock"') == 1
    assert len(daemon.messages("rejected")) == 2


def test_a_replay_of_the_last_days_sets_off_no_missed_cycles(deploy, archive):
    daemon = night.install(deploy())
    with daemon.log_only():
        daemon.replay(archive.reading, range(hour_of(now()) - 60, hour_of(now()) - 48))
    daemon.start()
    daemon.wait_for("forecasts", 10)
    assert not any("late" in each["flags"] for each in daemon.settle().messages("forecasts"))

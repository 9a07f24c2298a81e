import gc
from datetime import UTC, datetime

import psutil
import pytest

from streamer.replaying import Replay
from streamer.simulator import simulate
from streamer.storage.connection import connect
from tests import simulated
from tests.faults import night

pytestmark = pytest.mark.faults


def state_bytes(daemon):
    with connect(daemon.settings) as redis:
        return sum(
            redis.memory_usage(key, samples=0) or 0 for key in redis.scan_iter() if b":log:" not in key
        )


def resident_bytes(worker):
    return psutil.Process(worker.process.pid).memory_info().rss


def test_a_flood_of_bad_messages_starves_nothing_and_grows_no_state(deploy):
    daemon = night.install(deploy(worker=night.SETTINGS["worker"] | {"output_megabytes": 1}))
    worker, steps = daemon.start(), night.steps(daemon)
    night.send(steps[:6])
    sizes = []
    for wave in range(3):
        unknown = (
            b'{"station":"X%d-%d","time":"2024-02-18T00:00:00Z","visibility_m":1}' % (wave, n)
            for n in range(8000)
        )
        daemon.send("observations", *unknown, *[b"[" * 50] * 2000)
        run = {
            "run_time": "2024-02-18T00:00:00Z",
            "trigger": False,
            "stations": {"SIM01": {"lead_h": [1], "x": [1]}},
        }
        daemon.send("nwp-runs", *(run | {"model": f"junk{wave}-{n}"} for n in range(50)))
        night.send(steps[6:9] if wave == 0 else [])
        sizes.append(
            (
                state_bytes(daemon.settle()),
                resident_bytes(worker),
                len(worker.get("/metrics").text.splitlines()),
            )
        )
    night.send(steps[9:])
    assert night.outcome(daemon).forecasts == night.undisturbed().forecasts
    for first, last in zip(sizes[0], sizes[-1], strict=True):
        assert last < 1.2 * first
    assert worker.metric("hazecast_rejected_total") > 30_000


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_memory_stays_flat_over_a_simulated_year_of_100_stations(deploy):
    daemon = deploy(worker={"archive_minutes": 0.1, "output_megabytes": 8}, alerts={"kept": 2000})
    archive = simulate(100, 365, datetime(2025, 1, 1, tzinfo=UTC), levels=False)
    worker = daemon.install(archive.network, simulated.trained("fusion", "visibility")[0]).start()
    replay = Replay.of(archive.reading, daemon.settings)
    del archive
    gc.collect()
    sizes = []
    for number, step in enumerate(replay.steps(replay.hours, (0, 12)), start=1):
        replay.send(daemon.client, *step)
        if number % 10 == 0:
            daemon.settle()
        if number % 60 == 0:
            with connect(daemon.settings) as redis:
                sizes.append(
                    (resident_bytes(worker), state_bytes(daemon), redis.info("memory")["used_memory"])
                )
    print("worker, state and server bytes by month:", *sizes, sep="\n")
    for series, slack in zip(zip(*sizes, strict=True), (1.1, 1.05, 1.5), strict=True):
        assert max(series[-4:]) < slack * max(series[1:5])

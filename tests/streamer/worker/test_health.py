"""What a worker says of itself."""

from streamer.storage.connection import connect
from streamer.times import stamp, time_of
from tests import simulated
from tests.servers.process import wait_until


def test_offsets_frozen_while_lag_grows_are_unhealthy_and_dropped_values_are_counted(deploy, redis):
    daemon = deploy(redis=redis, worker={"stall_seconds": 1, "lease_seconds": 1}).install(
        simulated.archive().network
    )
    with connect(daemon.settings) as state:
        state.set(daemon.keys.lease, "a leader that does nothing")
        worker = daemon.start()
        assert worker.status("/healthz") == 200
        for hour, temperature in enumerate([10, 11, 45, 99], start=simulated.SPLIT - 2):
            daemon.send(
                "observations",
                {"station": "SIM01", "time": stamp(time_of(hour)), "temperature_c": temperature},
            )
        daemon.send(
            "cycles",
            {
                "issue_time": stamp(time_of(simulated.SPLIT)),
                "cause": "replay",
                "offsets": {"observations:0": 4},
            },
        )
        wait_until(lambda: worker.status("/healthz") == 503)
        assert worker.metric('hazecast_consumer_lag{topic="observations"}') == 4
        state.delete(daemon.keys.lease)
    wait_until(lambda: worker.status("/healthz") == 200)
    daemon.settle()
    for cause in ("spike", "out_of_range"):
        assert (
            worker.metric(f'hazecast_dropped_values_total{{cause="{cause}",variable="temperature_c"}}') == 1
        )

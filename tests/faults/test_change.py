"""Stations, variables and models change under a running daemon."""

import msgspec
import pytest

from processors.stations import Network, Station
from streamer.times import time_of
from tests import simulated
from tests.faults import night

pytestmark = pytest.mark.faults


def test_stations_variables_and_versions_change_on_live_state(deploy):
    daemon = night.install(deploy(**night.SETTINGS))
    worker, steps = daemon.start(), iter(night.steps(daemon))

    def next_cycle():
        next(steps)()
        forecasts = daemon.settle().messages("forecasts")
        return {
            each["station"]: each for each in forecasts if each["issue_time"] == forecasts[-1]["issue_time"]
        }

    night.send(next(steps) for _ in range(7))
    assert "equal_weights" not in next_cycle()["SIM03"]["flags"]

    removed, moved, *kept = simulated.archive().network.stations
    moved = msgspec.structs.replace(moved, latitude=moved.latitude + 1)
    daemon.install(Network([Station("NEW", 38, 5), *kept, moved]))
    assert sorted(next_cycle()) == ["SIM02", "SIM03", "SIM04", "SIM05"]
    time = time_of(simulated.SPLIT + 9 * 6)
    daemon.send("observations", {"station": "NEW", "time": time, "visibility_m": 300, "cloud_cover_pct": 100})
    forecasts = next_cycle()
    assert forecasts["NEW"]["value"][0] < forecasts["NEW"]["value"][-1]
    assert "equal_weights" in forecasts["NEW"]["flags"]
    assert "equal_weights" not in forecasts["SIM03"]["flags"]
    assert any(removed.station in each["cause"] for each in daemon.messages("rejected"))

    first, second = forecasts["NEW"]["model_version"], simulated.trained("bfm", "visibility")[0]
    daemon.store.save(second)
    daemon.command("models", "promote", second.name)
    daemon.settings.stations.write_text("half a fi")
    assert {each["model_version"] for each in next_cycle().values()} == {second.name}
    assert f"{first} now serves" in daemon.command("models", "rollback").stdout
    assert {each["model_version"] for each in next_cycle().values()} == {first}
    assert worker.metric('hazecast_failures_total{duty="stations"}') in (
        1,
        2,
    )  # empty, then half

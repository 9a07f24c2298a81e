"""The compose file's hazecast services, as processes on a real Kafka and Redis."""

from pathlib import Path

import pytest
import yaml

from tests.deployment import HAZECAST
from tests.servers.process import wait_until

COMPOSE = Path(__file__).parents[2] / "deploy/compose.yaml"


@pytest.mark.long
def test_the_demo_in_place_and_a_worker_serve_the_same_forecasts(deploy):
    services = yaml.safe_load(COMPOSE.read_text())["services"]
    variables = {
        name: value
        for name, value in services["worker"]["environment"].items()
        if name.startswith(("HAZECAST_FORECAST", "HAZECAST_WORKER"))
    }
    cluster = deploy("kafka")
    demo = cluster.spawn((*HAZECAST, *services["demo"]["command"]), **variables).ready()
    worker = cluster.spawn((*HAZECAST, *services["worker"]["command"]), **variables).ready()
    wait_until(lambda: "still running" in demo.log.read_text(), 200, cluster.logs)
    assert worker.get("/api/status").json()["problems"] == []
    assert worker.get("/api/overview").json() == demo.get("/api/overview").json()
    assert worker.get("/api/overview?target=dust").json()["matches"] == 8

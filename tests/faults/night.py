"""One input, and what an undisturbed worker makes of it. Every fault must end in the same."""

import json
from functools import cache
from tempfile import TemporaryDirectory
from typing import NamedTuple

from streamer.log.interface import INPUTS
from streamer.replaying import Replay
from streamer.storage.connection import connect
from tests import simulated
from tests.deployment import Deployment, distinct

ISSUE_HOURS = (0, 6, 12, 18)
# Five stations in three shards, so that neighbours are in other shards.
SETTINGS = {"worker": {"shard_size": 2, "lease_seconds": 1}}
JUNK = b"not JSON"


class Outcome(NamedTuple):
    forecasts: dict
    alerts: set
    ledgers: dict
    rejected: int


def install(daemon):
    return daemon.install(simulated.archive().network, simulated.trained("fusion", "visibility")[0])


def steps(daemon, days=3):
    """Calls that each send the next six hours, a bad message and a cycle."""
    replay = Replay.of(simulated.archive().reading, daemon.settings)

    def sender(step):
        def send(client=None):
            daemon.send("observations", JUNK)
            after, until, is_issue = step
            for hour in range(max(after, until - 6) + 1, until + 1):  # hour by hour, as a feed sends
                replay.send(client or daemon.client, after, after := hour, is_issue and hour == until)

        return send

    return [
        sender(step)
        for step in replay.steps(range(simulated.SPLIT, simulated.SPLIT + 24 * days), ISSUE_HOURS)
    ]


def send(some_steps, client=None):
    for step in some_steps:
        step(client)


def outcome(daemon):
    daemon.settle()
    assert daemon.head().offsets.items() >= {
        (p, end) for p, end in daemon.client.ends(*INPUTS).items() if end
    }
    with connect(daemon.settings) as redis:
        ledgers = {
            key.split(b":", 1)[1]: redis.hgetall(key) for key in redis.keys(daemon.keys("ledger", "*"))
        }
    alerts = {json.dumps(each | {"emitted_time": None}, sort_keys=True) for each in daemon.messages("alerts")}
    rejected = {each["id"] for each in daemon.messages("rejected")}
    return Outcome(distinct(daemon.messages("forecasts")), alerts, ledgers, len(rejected))


@cache
def undisturbed(days=3):
    with TemporaryDirectory() as folder, Deployment(folder, **SETTINGS) as daemon:
        worker = install(daemon).start()
        send(steps(daemon, days))
        found = outcome(daemon)
        worker.stop()
    assert len(found.forecasts) == 5 * 4 * days
    assert found.alerts
    return found


def assert_undisturbed(daemon, days=3):
    for found, wanted, name in zip(outcome(daemon), undisturbed(days), Outcome._fields, strict=True):
        assert found == wanted, name

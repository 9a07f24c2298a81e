"""From Kafka to durable state, beside Quix Streams and a Faust agent, all reading the same topic.

Each is timed from when it is connected and ready to read, so that start-up does not count.
"""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import confluent_kafka
import numpy as np

from benchmarks.servers import Servers, servers
from processors.state.history import Cases
from streamer.log.interface import Topic
from streamer.log.kafka_topics import ensure_topics
from streamer.messages.tables import report_messages
from streamer.simulator import simulate
from streamer.times import hour_of
from streamer.worker.runtime import Runtime
from tests.deployment import Deployment
from tests.servers.process import wait_until

END = datetime(2025, 1, 1, tzinfo=UTC)
SHAPES = {"live": (10_000, 3), "backlog": (100, 365)}  # stations, days
_FAUST_MESSAGES = 10_000
_PEERS = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}


def measure() -> dict[str, float]:
    figures = {}
    with servers() as running:
        for shape, size in SHAPES.items():
            figures |= {f"ingest_{shape}_{name}_per_s": rate for name, rate in _rates(running, *size).items()}
    for peer in ("quix", "faust"):
        ratios = (figures[f"ingest_{s}_hazecast_per_s"] / figures[f"ingest_{s}_{peer}_per_s"] for s in SHAPES)
        figures[f"ingest_vs_{peer}"] = min(ratios)
    return figures


def _rates(running: Servers, stations: int, days: int) -> dict[str, float]:
    with Deployment(running.folder / str(stations), kafka=running.kafka, redis=running.redis) as daemon:
        topic, count = fill(daemon, stations, days)
        seconds, total = ours(daemon)
        quix_seconds, quix_total = _quix(running, topic, count)
        np.testing.assert_allclose(total, quix_total, rtol=1e-6)
        faust = _peer(running, "faust_agent", topic, running.redis.url, _FAUST_MESSAGES).communicate()[0]
    return {"hazecast": count / seconds, "quix": count / quix_seconds, "faust": float(faust)}


def fill(daemon: Deployment, stations: int, days: int) -> tuple[str, int]:
    archive = simulate(stations, days, END, runs=False)
    ensure_topics(daemon.install(archive.network).settings)
    table = archive.reading.tables["observation"].sort_values("time")
    topic = f"{daemon.settings.prefix}.observations"
    producer = confluent_kafka.Producer(
        {"bootstrap.servers": daemon.settings.kafka.brokers, "queue.buffering.max.messages": 0}
    )
    for _, key, value in report_messages("observation", table):
        producer.produce(topic, value, key)
    producer.flush()
    return topic, len(table)


def ours(daemon: Deployment) -> tuple[float, float]:
    """Seconds, and the sum of the visibilities in the state's newest hour."""
    daemon.client.ends(Topic.OBSERVATIONS)  # connects, before the clock starts
    worker = daemon.spawn()
    wait_until(lambda: "made a new state" in worker.log.read_text(), what=daemon.logs)
    began = time.perf_counter()
    daemon.settle(600)
    seconds = time.perf_counter() - began
    worker.stop()
    return seconds, asyncio.run(_newest_total(daemon))


async def _newest_total(daemon: Deployment) -> float:
    runtime = Runtime(daemon.settings)
    mirror = await runtime.current()
    await runtime.redis.aclose()
    cases = Cases.product(mirror.network.active, np.array([hour_of(END)]))
    return float(np.nansum(mirror.snapshot(hour_of(END)).read("visibility_m", cases, range(1)), dtype=float))


def _quix(running: Servers, topic: str, count: int) -> tuple[float, float]:
    """Until its last checkpoint has committed the offsets."""
    group = f"quix-{topic}"
    peer = _peer(running, "quix", topic, group, count)
    began = float(peer.stdout.readline())
    with closing(
        confluent_kafka.Consumer({"bootstrap.servers": running.kafka.address, "group.id": group})
    ) as watcher:
        partitions = [
            confluent_kafka.TopicPartition(topic, n)
            for n in watcher.list_topics(topic).topics[topic].partitions
        ]
        wait_until(lambda: sum(each.offset for each in watcher.committed(partitions)) == count, 900)
    return time.time() - began, float(peer.communicate()[0])


def _peer(running: Servers, name: str, *arguments: object) -> subprocess.Popen:
    command = [sys.executable, "-m", f"benchmarks.peers.{name}", running.kafka.address, *map(str, arguments)]
    return subprocess.Popen(command, cwd=running.folder, env=_PEERS, stdout=subprocess.PIPE, text=True)

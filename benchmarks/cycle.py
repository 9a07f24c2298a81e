"""From a run's notification to its last forecast on the topic, beside the libraries' bare `predict` calls."""

import time
import timeit
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import lightgbm
import msgspec
import numpy as np
import uvloop

from benchmarks.servers import Servers, servers
from model_store.store import Version
from model_store.trees.forest import Forest
from processors.state.history import Cases
from streamer.log.interface import Message, Topic
from streamer.log.kafka import KafkaLog
from streamer.messages import tables
from streamer.readers.archive import write_part, write_stations
from streamer.settings import Settings
from streamer.simulator import simulate
from streamer.storage.connection import connect
from streamer.times import hour_of, time_of
from streamer.training import Trainer
from tests.deployment import Deployment

END = datetime(2025, 1, 1, 6, tzinfo=UTC)
STATIONS, LEADS, REPEATS = 10_000, 48, 3
_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def measure() -> dict[str, float]:
    predict_s, trees_s = _predict_seconds()
    with servers() as running:
        with network(running, STATIONS) as large:
            seconds, figures = large.median_seconds(), large.footprint()
            figures["kafka_alone_s"] = uvloop.run(_kafka_seconds(running, large))
            figures["health_during_cycle_ms"] = large.slowest_health_check_ms()
        with network(running, 11) as small:
            figures["cycle_11_stations_ms"] = small.median_seconds() * 1000
    return figures | {
        "cycle_s": seconds,
        "predict_s": predict_s,
        "cycle_vs_predict": predict_s / seconds,
        "trees_vs_predict": predict_s / trees_s,
    }


@cache
def trained() -> tuple[Trainer, Version]:
    """The default model with its default settings, on enough rows that it grows to full size."""
    trainer = Trainer.of(simulate(30, 180, END - timedelta(days=20), levels=False), Settings())
    return trainer, trainer.train(trainer.task("visibility", LEADS, None), "fusion")[0]


def _predict_seconds() -> tuple[float, float]:
    """Of the libraries, and of our kernel alone, for the same trees and rows."""
    trainer, version = trained()
    forecaster = trainer.settings.forecaster(version, trainer.network)
    cases = Cases.product(trainer.network.active, np.array(trainer.timeline.hours[-500:-100])).where(
        slice(STATIONS)
    )
    forest = Forest.from_files(version.files, version.learner.features)
    features = forecaster.features(forecaster.view(trainer.timeline, cases))
    matrix, boosters = np.ascontiguousarray(features.matrix(forest.features)), forest.boosters
    assert len(matrix) == STATIONS * LEADS
    began = time.perf_counter()
    theirs = {
        name: booster.predict(matrix, raw_score=True)
        if isinstance(booster, lightgbm.Booster)
        else booster.inplace_predict(matrix, predict_type="margin")
        for name, booster in boosters.items()
    }
    seconds = time.perf_counter() - began
    ours = forest.margins(features)
    for name, margins in ours.items():
        np.testing.assert_allclose(margins.ravel(), theirs[name], atol=1e-4 * np.abs(theirs[name]).max())
    return seconds, timeit.timeit(lambda: forest.margins(features), number=1)


async def _kafka_seconds(running: Servers, cycled: "Running") -> float:
    """A floor: the same run in and the same forecasts out, on other topics, with no work between."""
    client = cycled.daemon.client
    issued = islice(client.follow(Topic.FORECASTS), cycled.stations)
    forecasts = [Message(Topic.FORECASTS, b"%d" % n, each.value) for n, each in enumerate(issued)]
    with Deployment(running.folder / "relay", kafka=running.kafka, redis=running.redis) as relay:
        log, times = KafkaLog(relay.settings), []
        await log.open()
        reader, at = log.reader(), {}
        for _ in range(REPEATS):
            began = time.perf_counter()
            relay.client.send(cycled.run)
            ends = await log.ends([Topic.RUNS])
            while batches := await reader.read(at, ends):
                at |= {batch.partition: batch.next_offset for batch in batches}
            await log.publish(forecasts)
            times.append(time.perf_counter() - began)
        await reader.close()
        await log.close()
    return median(times)


@dataclass
class Running:
    daemon: Deployment
    stations: int
    run: list[Message]
    hour: int

    def cycle_seconds(self, step_h: int = 1) -> float:
        """From sending the first part of a run's values until the topic holds every station's forecast."""
        self.hour += step_h
        header = {
            "run_time": time_of(self.hour - 6).isoformat(),
            "available_time": time_of(self.hour).isoformat(),
        }
        parts = [part._replace(value=msgspec.json.encode(_fields(part.value) | header)) for part in self.run]
        client = self.daemon.client
        wanted = sum(client.ends(Topic.FORECASTS).values()) + self.stations
        began = time.perf_counter()
        client.send(parts)
        while sum(client.ends(Topic.FORECASTS).values()) < wanted:
            assert time.perf_counter() - began < 300, self.daemon.logs()
            time.sleep(min(0.025, 0.002 + self.stations / 400_000))
        seconds = time.perf_counter() - began
        assert sum(self.daemon.settle().client.ends(Topic.FORECASTS).values()) == wanted
        time.sleep(min(2, self.stations / 4000) + 0.05)  # the leader scores what it issued
        return seconds

    def median_seconds(self) -> float:
        return median(self.cycle_seconds() for _ in range(REPEATS))

    def footprint(self) -> dict[str, float]:
        with connect(self.daemon.settings) as redis:
            keys = redis.scan_iter(self.daemon.keys("*"))
            stored = sum(redis.memory_usage(key, samples=0) or 0 for key in keys if b":log:" not in key)
        statuses = (Path(f"/proc/{each.process.pid}/status").read_text() for each in self.daemon.workers)
        peak_kib = max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses)
        return {"worker_peak_mb": peak_kib * 1024 / 1e6, "redis_kb_a_station": stored / self.stations / 1e3}

    def slowest_health_check_ms(self) -> float:
        waits = []
        with ThreadPoolExecutor(1) as pool, httpx.Client(trust_env=False) as http:
            cycle = pool.submit(self.cycle_seconds)
            while not cycle.done():
                waits.append(http.get(self.daemon.workers[0].url + "/healthz").raise_for_status().elapsed)
                time.sleep(0.02)
        return max(waits).total_seconds() * 1000


@contextmanager
def network(
    running: Servers, stations: int, *, workers: int = 1, embedded: bool = False
) -> Iterator[Running]:
    """A daemon with twelve days of reports in its state and ten days of forecasts in its ledger."""
    services: dict[str, Any] = {} if embedded else {"kafka": running.kafka, "redis": running.redis}
    with Deployment(running.folder / f"{stations}-{workers}-{embedded}", **services) as daemon:
        archive = simulate(stations, 12, END, runs=False)
        write_part(daemon.settings.archive, "history", archive.reading)
        write_stations(daemon.settings.archive / "stations.csv", archive.network.stations)
        daemon.install(archive.network, trained()[1]).start(workers)
        del archive
        runs = simulate(stations, 1, END, levels=False).reading.tables["nwp"]
        run = runs[(runs["run_time"] == runs["run_time"].max()) & runs["lead_h"].between(6, 6 + LEADS)]
        ready = Running(
            daemon, stations, list(tables.run_messages(run, trigger=True)), hour_of(END) - 6 - 6 * LEADS
        )
        for _ in range(6):
            ready.cycle_seconds(step_h=LEADS)
        yield ready
    running.redis.client().flushall()

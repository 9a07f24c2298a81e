"""Real daemons, as processes, on Kafka and Redis or embedded."""

import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, nullcontext
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
from redis import RedisError

from model_store.errors import HazecastError
from model_store.store import ModelStore
from streamer.client import Client
from streamer.log.interface import INPUTS, Message, Topic
from streamer.readers.archive import write_stations
from streamer.replaying import Replay
from streamer.settings import Settings
from streamer.storage.connection import connect
from streamer.storage.embedded import EmbeddedServer
from streamer.storage.layout import Keys, decode_head
from tests.servers.process import wait_until
from tests.support import free_port

HAZECAST = (sys.executable, "-m", "streamer")


def environment(settings):
    return {
        f"HAZECAST_{name.upper()}": value if isinstance(value, str) else json.dumps(value, default=str)
        for name, value in settings.items()
    }


class WorkerProcess:
    def __init__(self, deployment, command, variables):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = deployment.folder / f"worker-{self.port}.log"
        variables = deployment.environment | {"HAZECAST_HTTP__PORT": str(self.port)} | variables
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                command, cwd=deployment.folder, env=variables, stdout=log, stderr=log
            )

    def status(self, path):
        try:
            return httpx.get(self.url + path, timeout=10, trust_env=False).status_code
        except httpx.TransportError:
            return None

    def get(self, path, **options):
        return httpx.get(self.url + path, timeout=30, trust_env=False, **options)

    def metric(self, name):
        """The sum of the series whose name and labels begin so."""
        lines = self.get("/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def ready(self):
        wait_until(lambda: self.status("/readyz") == 200 or not self.is_running(), 120, self.log.read_text)
        assert self.is_running(), self.log.read_text()
        return self

    def is_running(self):
        return self.process.poll() is None

    def stop(self):
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment(ExitStack):
    """A project folder with its own topics and keys. With no `kafka` or `redis`, it is embedded."""

    def __init__(self, folder, *, kafka=None, redis=None, **settings):
        super().__init__()
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.workers = []
        given = {"prefix": f"test-{uuid.uuid4().hex[:8]}"}
        given |= {name: str(self.folder / path) for name, path in _PATHS.items()}
        if kafka:
            given["kafka"] = kafka if isinstance(kafka, dict) else {"brokers": kafka.address}
        if redis:
            given["redis"] = redis if isinstance(redis, dict) else {"url": redis.url}
        given |= settings
        self.settings = Settings(**given)
        self.environment = os.environ | environment(given)
        self.keys = Keys(self.settings.prefix)
        self.store = ModelStore(self.settings.models_folder)
        self._client = None

    def install(self, network, *versions):
        write_stations(self.settings.stations, network.stations)
        for version in versions:
            self.store.save(version)
            self.store.promote(version.manifest.target, version.name)
        return self

    def spawn(self, command=(*HAZECAST, "run"), **variables):
        worker = WorkerProcess(self, command, variables)
        self.workers.append(worker)
        self.callback(worker.kill)
        return worker

    def start(self, count=1):
        """Ready workers; the one worker itself if `count` is 1."""
        workers = [worker.ready() for worker in [self.spawn() for _ in range(count)]]
        return workers if count > 1 else workers[0]

    def command(self, *words, check=True):
        words = [*HAZECAST, *map(str, words)]
        done = subprocess.run(words, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done

    @property
    def client(self):
        self._client = self._client or self.enter_context(Client(self.settings))
        return self._client

    def reconnect(self):
        self._client = None

    def log_only(self):
        """A context in which input can be sent with no worker running."""
        return nullcontext() if self.settings.redis.url else EmbeddedServer(self.settings)

    def send(self, topic, *messages):
        """Objects as JSON, and bytes as they are."""
        values = (
            each if isinstance(each, bytes) else json.dumps(each, default=str).encode() for each in messages
        )
        self.client.send(Message(Topic(topic), None, value) for value in values)

    def replay(self, reading, hours, issue_hours=(0, 6, 12, 18), client=None):
        replay = Replay.of(reading, self.settings)
        for step in replay.steps(hours, issue_hours):
            replay.send(client or self.client, *step)

    def head(self):
        """None while Redis is away or empty, or output is on its way."""
        try:
            with connect(self.settings) as redis:
                content = redis.get(self.keys.head)
                return decode_head(content) if content and not redis.exists(self.keys.outbox) else None
        except (HazecastError, RedisError):
            return None

    def settle(self, seconds=180):
        """Waits until all that has been sent is applied, and its output published."""

        def settled():
            try:
                sent = self.client.ends(*INPUTS, Topic.CYCLES)
            except HazecastError:
                return False
            head = self.head()
            return head and not head.is_open and all(head.offsets.get(p, 0) == end for p, end in sent.items())

        wait_until(settled, seconds, self.logs)
        return self

    def logs(self):
        return "\n".join(worker.log.read_text()[-3000:] for worker in self.workers[-4:])

    def messages(self, topic):
        deliveries = self.client.follow(Topic(topic), stop=self.client.ends(Topic(topic)))
        return [json.loads(delivery.value) for delivery in deliveries]

    def wait_for(self, topic, count=1, seconds=90):
        return wait_until(lambda: len(found := self.messages(topic)) >= count and found, seconds, self.logs)


_PATHS = {"data": "data", "stations": "stations.csv", "archive": "archive"}


class Unkeyed:
    """A client whose messages go to any partition."""

    def __init__(self, client):
        self._client, self.ends = client, client.ends

    def send(self, messages):
        self._client.send(message._replace(key=None) for message in messages)


def distinct(forecasts):
    """By id, without what may differ between two emissions. Repeats must agree."""
    found = {}
    for message in forecasts:
        lasting = message | {
            "emitted_time": None,
            "flags": [flag for flag in message["flags"] if flag != "late"],
        }
        assert found.setdefault(message["id"], lasting) == lasting
    return found


def assert_equals_backtest(forecasts, backtest):
    """The messages of one target, against the rows of forecasts.parquet for the same issue times."""
    sent = pd.concat(
        pd.DataFrame(
            {"station": each["station"], "issue_time": pd.Timestamp(each["issue_time"])}
            | {name: each[name] for name in ("lead_h", "value", "q10", "q50", "q90") if name in each}
            | each["probabilities"]
        )
        for each in distinct(forecasts).values()
    )
    keys = ["issue_time", "station", "lead_h"]
    sent, wanted = (table.astype({"station": str}).sort_values(keys) for table in (sent, backtest))
    assert sent[keys].to_numpy().tolist() == wanted[keys].to_numpy().tolist()
    assert set(sent) >= set(wanted) - {"valid_time", "observed", "entropy", "wet"}
    for name in set(sent) - set(keys):
        np.testing.assert_allclose(sent[name].astype(float), wanted[name], rtol=1e-4, atol=1e-4, err_msg=name)

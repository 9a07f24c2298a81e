"""A daemon with three days of forecasts up to the present, and further servers on its state."""

import asyncio
import threading
from contextlib import AsyncExitStack, contextmanager

import httpx
import msgspec

from processors.stations import Network
from streamer.log.interface import INPUTS, Topic
from streamer.readers.records import Reading
from streamer.settings.http import HttpSettings
from streamer.simulator import simulate
from streamer.times import hour_of, now, stamp, time_of
from streamer.web.server import serving
from streamer.worker.runtime import Runtime
from tests import simulated
from tests.deployment import Deployment
from tests.support import free_port

MARKUP, FORMULA, SLASHED = "<img src=x onerror=alert(1)>", "=1+1", "../a/b?c&d=é #1%2F"
IDS = {"SIM01": "SIM01", "SIM02": MARKUP, "SIM03": FORMULA, "SIM04": SLASHED, "SIM05": "SIM05"}
MODELS = {"visibility": "fusion", "pm25": "nskea", "dust": "pgml"}
TOKEN = "a-token-for-the-tests"


class Served(Deployment):
    def __init__(self, folder, webhook):
        super().__init__(
            folder,
            nwp_delay_h=0,
            forecast={"issue_hours": [], "dust_stations": ["*"]},
            worker={"shard_size": 2},
            alerts={"webhooks": [{"name": "desk", "url": webhook.url, "secret": TOKEN}]},
        )

    def fill(self):
        versions = [simulated.trained(model, target)[0] for target, model in MODELS.items()]
        last = hour_of(now()) - 2
        network, reading = simulate(len(IDS), 6, time_of(last), seed=1, levels=False)
        stations = [
            msgspec.structs.replace(
                s, station=IDS[s.station], name=MARKUP if s.station == "SIM02" else s.name
            )
            for s in network.stations
        ]
        tables = {
            kind: t.assign(station=t["station"].astype(str).map(IDS)) for kind, t in reading.tables.items()
        }
        self.reading = Reading(tables)
        self.worker = self.install(Network(stations), *versions).start()
        self.replay(self.reading, range(last - 72, last + 1), {(last + step) % 24 for step in (0, 6, 12, 18)})
        return self.settle()

    def ask(self, route, **query):
        return self.worker.get(f"/api/{route}", params=query).raise_for_status().json()

    def report(self, station, **values):
        """At the hour of the last cycle, as a correction."""
        time = stamp(self.head().cycle.issue_time)
        self.send(Topic.OBSERVATIONS, {"station": station, "time": time, "corrected": True, **values})
        self.settle()

    def cycle(self, hours_on=0):
        last = self.settle().head().cycle
        order = {
            "issue_time": stamp(time_of(hour_of(last.issue_time) + hours_on)),
            "revision": 0 if hours_on else last.revision + 1,
            "cause": "replay",
            "offsets": self.client.ends(*INPUTS),
        }
        self.send(Topic.CYCLES, order)
        self.settle()

    def published(self, station, target="visibility"):
        """The latest first."""
        found = {
            m["id"]: m for m in self.messages("forecasts") if (m["station"], m["target"]) == (station, target)
        }
        return list(found.values())[::-1]


@contextmanager
def follower(settings, **http):
    """A client of a server that has done no work of its own, in a thread of this process."""
    settings = settings.model_copy(update={"http": HttpSettings(**{"port": free_port()} | http)})
    loop, stack = asyncio.new_event_loop(), AsyncExitStack()

    async def start():
        runtime = Runtime(settings)
        runtime.health.outages.clear()
        stack.push_async_callback(runtime.redis.aclose)
        await stack.enter_async_context(serving(runtime))

    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        asyncio.run_coroutine_threadsafe(start(), loop).result()
        with httpx.Client(base_url=settings.http.url, trust_env=False, timeout=60) as client:
            yield client
    finally:
        asyncio.run_coroutine_threadsafe(stack.aclose(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()

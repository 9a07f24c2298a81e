"""A worker's parts in the test's own process, on a real Redis, with a model that says what the test wants."""

import json
import uuid
from datetime import timedelta
from types import SimpleNamespace

import msgspec
import numpy as np

from model_store.learner import Blend, Prediction
from processors.stations import Network, Station
from streamer.alerts.desk import Desk
from streamer.alerts.orders import Orders
from streamer.client import Client
from streamer.log.interface import Batch
from streamer.messages.types import Cycle
from streamer.settings import Settings
from streamer.times import now
from streamer.worker.ingest import Ingest
from streamer.worker.runtime import Runtime
from streamer.worker.shards import Shards

START = now().replace(minute=0, second=0, microsecond=0) - timedelta(hours=100)
FOG = {"name": "fog", "target": "visibility", "threshold": 1000, "severity": "severe", "clear_after_hours": 3}
SMOG = {"name": "smog", "target": "pm25", "threshold": 75, "clear_after_hours": 3}
STATIONS = [Station("A", 42.9, -8.4, "Alpha"), Station("B", 43, -8), Station("C", 44, -7)]
SECRET = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3"


def at(hour):
    return START + timedelta(hours=hour)


def report(station, hour, visibility_m=None, **more):
    return {"station": station, "time": at(hour).isoformat(), "visibility_m": visibility_m, **more}


class Scripted:
    """Forecasts `fog` ({lead: value}) for every station, and otherwise 9000 m."""

    features, members, blend = ["now", "lead_h"], ("only",), Blend(strength=0)
    feature_groups = ()
    fog = {}

    def groups(self, physics):
        return []

    def predict(self, features):
        members = np.full((1, *features.shape), 9000, np.float32)
        for lead, value in self.fog.items():
            members[..., lead - 1] = value
        return Prediction(members)

    def contributions(self, features):
        return np.broadcast_to(np.float32([-3, 1]), (*features.shape, 2))


class Bench:
    def __init__(self, redis, *, stations=STATIONS, shard_size=2, prefix=None, **alerts):
        self.given = {
            "prefix": prefix or f"test-{uuid.uuid4().hex[:8]}",
            "redis": {"url": redis.url},
            "worker": {"shard_size": shard_size},
            "alerts": {"rules": [FOG, SMOG]} | alerts,
        }
        self.settings = Settings(**self.given)
        self.runtime, self.learner, self.stations = Runtime(self.settings), Scripted(), stations
        manifest = SimpleNamespace(
            target="visibility",
            horizon=12,
            stations=[s.station for s in stations],
            inputs=[],
            settings={"physics": False},
            usual_run_age_h={},
        )
        version = SimpleNamespace(name="scripted", manifest=manifest, learner=self.learner)
        self.runtime.models.load = lambda *_: version
        self.desk = Desk(self.runtime)
        self.client, self.orders = Client(self.settings), Orders(self.settings)
        self.upkeep = self.desk.duties()["alerting"].__self__

    async def list_stations(self, stations):
        mirror, transaction = await self.runtime.current(), self.runtime.transaction()
        mirror.change_network(
            mirror.network.updated(stations) if mirror.content else Network(stations), transaction
        )
        await mirror.commit(transaction)

    async def reports(self, *reports, ago_h=0, silent=False):
        count, logged_ms = len(reports), int((now().timestamp() - ago_h * 3600) * 1000)
        values = [json.dumps(each).encode() for each in reports]
        batch = Batch("observations:0", list(range(count)), [logged_ms] * count, values, count)
        await Ingest(self.runtime, self.desk).apply(self.runtime.mirror.head, [batch], silent=silent)

    async def cycle(self, hour, fog=None, *, ago_h=0, silent=False):
        runtime, mirror, transaction = self.runtime, self.runtime.mirror, self.runtime.transaction()
        self.learner.fog = fog or {}
        cycle = Cycle(
            at(hour), "replay", {}, due=now() - timedelta(hours=ago_h), versions={"visibility": "scripted"}
        )
        for shard in mirror.shards:
            transaction.writes.set(runtime.keys.pending(shard), transaction.token)
        await mirror.commit(
            transaction, cycle=cycle, cycles=mirror.head.cycles + 1, is_open=True, silent=silent
        )
        for shard in mirror.shards:
            await Shards(runtime, self.desk).forecast(shard)
        await mirror.commit(runtime.transaction(), is_open=False)

    async def clear_hour(self, hour, **options):
        await self.reports(*(report(each.station, hour, 9000) for each in self.stations), **options)
        await self.cycle(hour, **options)

    def alerts(self):
        return list(self.client.alerts("oldest", wait=False))

    def told(self):
        return [(alert.station, alert.status, alert.reason) for alert in self.alerts()]

    def distinct(self):
        return {a.id: msgspec.structs.replace(a, emitted_time=START) for a in self.alerts()}

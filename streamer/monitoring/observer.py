"""A cheap look at the state in Redis. It needs no mirror, so it never waits for ingest."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from functools import lru_cache
from typing import Generic, NamedTuple, TypeVar

import msgspec

from model_store.store import ModelStore
from processors.stations import Network, Station
from processors.targets import TARGETS
from streamer.alerts.queries import active_alerts
from streamer.messages.alerts import Alert
from streamer.storage import results
from streamer.storage.layout import Head, decode_head
from streamer.worker.runtime import Runtime

FRESH_S = 1
T = TypeVar("T")


class Kept(Generic[T]):
    """One value, worked out once for each key however many ask at the same time."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._kept: tuple[Hashable, T] | None = None

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        async with self._lock:
            if self._kept is None or self._kept[0] != key:
                self._kept = key, await work()
            return self._kept[1]


class Sighting(NamedTuple):
    head: Head
    network: Network

    @property
    def edition(self) -> str:
        return f"{self.head.network_token[:8]}-{self.head.cycles}{'-open' * self.head.is_open}"


class Observer:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.manifest = lru_cache(2 * len(TARGETS))(ModelStore(runtime.settings.models_folder).manifest)
        self._network: Kept[Network] = Kept()
        self._digests: Kept[dict[str, list[results.Digest]]] = Kept()
        self._alerts: Kept[list[Alert]] = Kept()
        self._last: tuple[float, Sighting] | None = None

    async def look(self) -> Sighting:
        content = await self.runtime.redis.get(self.runtime.keys.head)
        head = decode_head(content) if content else Head(shard_size=1)
        sighting = Sighting(head, await self._network.get(head.network_token, self._read_network))
        self._last = time.monotonic(), sighting
        return sighting

    async def glance(self) -> Sighting:
        """As `look`, but it may be a second old, and then costs no round trip."""
        if self._last and time.monotonic() - self._last[0] < FRESH_S:
            return self._last[1]
        return await self.look()

    async def digests(self, sighting: Sighting) -> dict[str, list[results.Digest]]:
        """By target. One that cycles no longer forecast stays, to show as stale, unless it was turned off."""
        redis, keys, settings = self.runtime.redis, self.runtime.keys, self.runtime.settings

        async def read() -> dict[str, list[results.Digest]]:
            served = [name for name in TARGETS if name != "dust" or settings.forecast.dust_stations]
            return {name: found for name in served if (found := await results.digests(redis, keys, name))}

        return await self._digests.get(sighting.edition, read)

    async def alerts(self, sighting: Sighting) -> list[Alert]:
        moment = sighting.head.token, time.monotonic() // FRESH_S
        return await self._alerts.get(moment, lambda: active_alerts(self.runtime))

    async def _read_network(self) -> Network:
        content = await self.runtime.redis.get(self.runtime.keys.network)
        return Network(msgspec.json.decode(content or b"[]", type=list[Station]))

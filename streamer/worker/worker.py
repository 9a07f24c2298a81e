"""One worker's life: connect, serve HTTP and shards, and lead whenever it holds the lease."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import redis.exceptions
import structlog
from redis.asyncio.lock import Lock

from model_store.errors import HazecastError
from streamer.alerts.desk import Desk
from streamer.log.interface import FOLLOWED, parse_partition
from streamer.monitoring import metrics
from streamer.settings import Settings
from streamer.storage.layout import decode_head
from streamer.web.server import serving
from streamer.worker.archiver import keep_archiving
from streamer.worker.ingest import Ingest
from streamer.worker.leader import Leader
from streamer.worker.polling import polling_duties
from streamer.worker.retraining import keep_retraining
from streamer.worker.run_files import keep_extracting
from streamer.worker.runtime import Runtime
from streamer.worker.shards import Shards
from streamer.worker.tasks import race
from streamer.worker.watching import keep_watching

_PROBE_S = 1
Duties = dict[str, Callable[[], Awaitable[None]]]


class Worker:
    def __init__(self, settings: Settings) -> None:
        if not settings.stations.exists():
            raise HazecastError(
                f"no station list at {settings.stations}; `hazecast init` or `hazecast train` writes one"
            )
        self.runtime = Runtime(settings)
        self._desk = Desk(self.runtime)
        self._shards = Shards(self.runtime, self._desk)

    async def run(self) -> None:
        """Until cancelled. Any moment is safe for that, since every change is one atomic step."""
        runtime = self.runtime
        try:
            async with serving(runtime):
                if not await asyncio.to_thread(runtime.models.usable, None, {}):
                    structlog.get_logger().warning("no model serves yet; `hazecast train ARCHIVE` makes one")
                await runtime.persist("start", self._connect, vital=True)
                await self._refuse_unsafe_state()
                await race(
                    runtime.persist("services", self._probe, vital=True),
                    runtime.persist("forecasting", self._shards.serve, vital=True),
                    runtime.persist("leading", self._campaign, vital=True),
                )
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(runtime.log.close(), 5)
            await runtime.redis.aclose()

    async def _connect(self) -> None:
        await self.runtime.redis.ping()
        await self.runtime.log.open()

    async def _refuse_unsafe_state(self) -> None:
        policy = (await self.runtime.redis.info("memory"))["maxmemory_policy"]
        if policy != "noeviction":
            raise HazecastError(
                f"Redis may evict our state ({policy}); set its maxmemory-policy to noeviction"
            )
        if head := await self.runtime.redis.get(self.runtime.keys.head):
            decode_head(head)

    async def _probe(self) -> None:
        runtime = self.runtime
        while True:
            await runtime.redis.set(runtime.keys("probe"), 1, ex=60)  # fails while Redis refuses writes
            content = await runtime.redis.get(runtime.keys.head)
            head = decode_head(content) if content else runtime.mirror.head
            lag: Counter[str] = Counter()
            for name, end in (await runtime.log.ends(FOLLOWED)).items():
                lag[parse_partition(name)[0]] += max(end - head.offsets.get(name, 0), 0)
            for topic, records in lag.items():
                metrics.LAG.labels(topic).set(records)
            pending = await runtime.redis.exists(*map(runtime.keys.pending, runtime.mirror.shards or [0]))
            runtime.health.observe((head.token, pending), has_work=head.is_open or lag.total() > 0)
            runtime.health.outages.pop("services", None)
            await asyncio.sleep(_PROBE_S)

    async def _campaign(self) -> None:
        """The lease only keeps leaders out of each other's way. Fencing is what keeps the state safe."""
        runtime, seconds = self.runtime, self.runtime.settings.worker.lease_seconds
        lease = Lock(runtime.redis, runtime.keys.lease, timeout=seconds, thread_local=False)
        if runtime.settings.redis.url is None:  # the folder's lock shows that any holder is dead
            await runtime.redis.delete(runtime.keys.lease)
        while not await lease.acquire(blocking=False):
            runtime.health.outages.pop("leading", None)
            await asyncio.sleep(seconds / 20)
        structlog.get_logger().info("leading")
        metrics.LEADER.set(1)
        reader, ingest = runtime.log.reader(), Ingest(runtime, self._desk)
        try:
            await race(
                Leader(runtime, reader, ingest, self._shards).run(),
                self._renew(lease),
                *(self._keep_up(name, duty) for name, duty in self._duties(ingest).items()),
            )
        finally:
            metrics.LEADER.set(0)
            with suppress(redis.exceptions.RedisError, OSError):
                await asyncio.wait_for(
                    asyncio.gather(lease.release(), reader.close(), return_exceptions=True), 3
                )

    async def _renew(self, lease: Lock) -> None:
        while True:
            await asyncio.sleep(self.runtime.settings.worker.lease_seconds / 4)
            await lease.reacquire()

    async def _keep_up(self, name: str, duty: Callable[[], Awaitable[None]]) -> None:
        await self.runtime.persist(name, duty)
        await asyncio.Event().wait()  # a duty with nothing to do does not end the term

    def _duties(self, ingest: Ingest) -> Duties:
        """What exactly one worker does, beside leading."""
        runtime = self.runtime
        return {
            "archiving": partial(keep_archiving, runtime, ingest),
            "extracting": partial(keep_extracting, runtime),
            "watching": partial(keep_watching, runtime),
            "retraining": partial(keep_retraining, runtime),
            **polling_duties(runtime),
            **self._desk.duties(),
        }

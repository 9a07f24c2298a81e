"""What the parts of one worker share."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import structlog
from aiokafka.errors import KafkaError as AioKafkaError
from kafka.errors import KafkaError
from redis.exceptions import RedisError

from model_store.errors import HazecastError
from streamer.log.interface import Log
from streamer.log.kafka import KafkaLog
from streamer.log.streams import StreamsLog
from streamer.monitoring import metrics
from streamer.monitoring.health import Health
from streamer.settings import Settings
from streamer.storage.connection import connect_async
from streamer.storage.layout import Head, Keys
from streamer.storage.mirror import Mirror
from streamer.storage.transaction import FencedError, Transaction
from streamer.worker.models import Models

EXPECTED = (OSError, RedisError, KafkaError, AioKafkaError, HazecastError)  # these need no traceback
_FIRST_WAIT_S, _LONGEST_WAIT_S = 0.25, 5


class Runtime:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.keys = Keys(settings.prefix)
        self.redis: Any = connect_async(settings)
        self.log: Log = KafkaLog(settings) if settings.kafka.brokers else StreamsLog(settings, self.redis)
        self.mirror = Mirror(self.redis, self.keys, settings.worker.shard_size)
        self.models = Models(settings)
        self.health = Health(settings.worker.stall_seconds)

    def transaction(self, *, silent: bool = False) -> Transaction:
        return Transaction(self.redis, self.keys, self.log, silent=silent)

    async def current(self) -> Mirror:
        """The mirror, brought up to date. Read what you need from it before you next await."""
        async with self.mirror.lock:
            await self.mirror.refresh()
        return self.mirror

    @asynccontextmanager
    async def changing(
        self, head: Head, *, silent: bool = False
    ) -> AsyncIterator[tuple[Mirror, Transaction]]:
        """For a change that was decided on the strength of `head`. Commit it inside; its output follows."""
        transaction = self.transaction(silent=silent)
        async with self.mirror.lock:
            if self.mirror.head.token != head.token or not self.mirror.matches(self.mirror.content):
                raise FencedError
            yield self.mirror, transaction
        await transaction.publish()

    async def persist(self, duty: str, work: Callable[[], Awaitable[None]], *, vital: bool = False) -> None:
        """Runs `work` until it returns, again after each failure. A failing `vital` duty makes us unready."""
        wait_s = _FIRST_WAIT_S
        while True:
            started = time.monotonic()
            try:
                await work()
            except Exception as error:
                cause = describe(error)
                metrics.FAILURES.labels(duty).inc()
                structlog.get_logger().error(
                    f"{duty} failed", cause=cause, exc_info=not isinstance(error, EXPECTED)
                )
                if vital:
                    self.health.outages[duty] = cause
                wait_s = (
                    _FIRST_WAIT_S if time.monotonic() - started > 60 else min(2 * wait_s, _LONGEST_WAIT_S)
                )
                await asyncio.sleep(wait_s)
            else:
                self.health.outages.pop(duty, None)
                return


def describe(error: BaseException) -> str:
    """One line. redis-py quotes a failed command whole, so long ones lose their middle."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text if len(text) <= 400 else f"{text[:100]} ... {text[-200:]}"

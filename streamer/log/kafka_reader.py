"""Reading Kafka by offset, in bounded batches."""

import asyncio
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from aiokafka import AIOKafkaConsumer, TopicPartition

from streamer.log.interface import Batch, Offsets, parse_partition
from streamer.log.kafka_topics import topic_name
from streamer.settings import Settings

TIMEOUT_S = 15
_FETCH_BYTES = 4_000_000
_RECORDS_A_POLL = 20_000
_RECORDS_A_BATCH = 10_000
_offset, _size = attrgetter("offset"), attrgetter("serialized_value_size")


def worker_options(settings: Settings) -> dict[str, Any]:
    return settings.kafka.client_options() | {"client_id": "hazecast", "request_timeout_ms": TIMEOUT_S * 1000}


def new_consumer(settings: Settings, *topics: str, **options: Any) -> AIOKafkaConsumer:
    own = {"enable_auto_commit": False, "isolation_level": "read_committed"}
    return AIOKafkaConsumer(*topics, **worker_options(settings), **own, **options)


def kafka_partition(settings: Settings, name: str) -> TopicPartition:
    topic, number = parse_partition(name)
    return TopicPartition(topic_name(settings, topic), number)


@dataclass
class _Buffer:
    """The records of one partition from `start` up to `stop`."""

    start: int
    stop: int
    records: list[Any] = field(default_factory=list)

    def is_full(self) -> bool:
        return len(self.records) >= _RECORDS_A_BATCH or sum(map(_size, self.records)) >= _FETCH_BYTES

    def is_short_of(self, offset: int) -> bool:
        return self.stop < offset and not self.is_full()


class KafkaReader:
    """Keeps what it has fetched, so that reading the same records twice costs no round trip."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._consumer = new_consumer(
            settings,
            auto_offset_reset="earliest",
            max_partition_fetch_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=100,
        )
        self._started = False
        self._buffers: dict[TopicPartition, _Buffer] = {}
        self._ends: dict[TopicPartition, int] = {}  # how far each partition is known to reach

    async def read(self, start: Offsets, stop: Offsets) -> list[Batch]:
        wanted = {
            name: kafka_partition(self._settings, name) for name in stop if start.get(name, 0) < stop[name]
        }
        if not wanted:
            return []
        async with asyncio.timeout(TIMEOUT_S):
            if not self._started:
                self._started = True
                await self._consumer.start()
            self._follow({kafka_partition(self._settings, name): start.get(name, 0) for name in stop})
            self._ends |= {p: max(stop[name], self._ends.get(p, 0)) for name, p in wanted.items()}
            while short := [p for name, p in wanted.items() if self._buffers[p].is_short_of(stop[name])]:
                self._fetch_only(_Buffer.is_short_of)
                await self._fetch(short)
            self._fetch_only(lambda buffer, end: buffer.stop < end)  # meanwhile, for the next read
        return [_batch(name, self._buffers[partition], stop[name]) for name, partition in wanted.items()]

    async def close(self) -> None:
        await self._consumer.stop()

    def _follow(self, starts: dict[TopicPartition, int]) -> None:
        if starts.keys() - self._buffers.keys():
            self._buffers = {p: _Buffer(at, at) for p, at in starts.items()} | self._buffers
            self._consumer.assign(list(self._buffers))
            for partition, buffer in self._buffers.items():
                self._consumer.seek(partition, buffer.stop)
        for partition, at in starts.items():
            buffer = self._buffers[partition]
            if buffer.start <= at <= buffer.stop:
                del buffer.records[: bisect_left(buffer.records, at, key=_offset)]
                buffer.start = at
            else:
                self._buffers[partition] = _Buffer(at, at)
                self._consumer.seek(partition, at)

    def _fetch_only(self, is_wanted: Callable[[_Buffer, int], bool]) -> None:
        """A fetch that finds nothing waits at the broker, and holds up the next."""
        for partition, buffer in self._buffers.items():
            wanted = is_wanted(buffer, self._ends.get(partition, 0))
            (self._consumer.resume if wanted else self._consumer.pause)(partition)

    async def _fetch(self, short: list[TopicPartition]) -> None:
        """Takes all that has come, since the consumer fetches no more from a broker while it holds any."""
        fetched = await self._consumer.getmany(timeout_ms=200, max_records=_RECORDS_A_POLL)
        for partition, records in fetched.items():
            self._buffers[partition].records += records
        # The position also passes transaction markers and deleted records.
        for partition in {*fetched, *short}:
            self._buffers[partition].stop = await self._consumer.position(partition)


def _batch(name: str, buffer: _Buffer, stop: int) -> Batch:
    records = buffer.records[: bisect_left(buffer.records, stop, key=_offset)]
    offsets, times = [record.offset for record in records], [record.timestamp for record in records]
    return Batch(name, offsets, times, [record.value or b"" for record in records], min(buffer.stop, stop))

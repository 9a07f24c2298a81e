"""The worker's log on Kafka, with aiokafka's batch consumers.

Faust's own agents commit a message that raised, so the worker reads for itself and keeps offsets in Redis.
"""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from streamer.log.interface import FOLLOWED, Batch, Message, Offsets, Topic, parse_partition, partition_name
from streamer.log.kafka_topics import (
    MAX_RECORD_BYTES,
    SHARD_PARTITIONS,
    SHARDS,
    delete_records,
    ensure_topics,
    topic_name,
)
from streamer.settings import Settings

TIMEOUT_S = 15
_METADATA_AGE_S = 5  # how soon added partitions are noticed
_FETCH_BYTES = 4_000_000
_RECORDS_A_POLL = 20_000
_RECORDS_A_BATCH = 10_000
_offset, _size = attrgetter("offset"), attrgetter("serialized_value_size")


def _options(settings: Settings) -> dict[str, Any]:
    return settings.kafka.client_options() | {"client_id": "hazecast", "request_timeout_ms": TIMEOUT_S * 1000}


def _consumer(settings: Settings, *topics: str, **options: Any) -> AIOKafkaConsumer:
    own = {"enable_auto_commit": False, "isolation_level": "read_committed"}
    return AIOKafkaConsumer(*topics, **_options(settings), **own, **options)


def _kafka_partition(settings: Settings, name: str) -> TopicPartition:
    topic, number = parse_partition(name)
    return TopicPartition(topic_name(settings, topic), number)


class KafkaLog:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.retention_s = settings.kafka.retention_days * 86_400
        self._clients = AsyncExitStack()
        self._listed_at = 0.0
        self._shards: AIOKafkaConsumer | None = None

    async def open(self) -> None:
        settings = self._settings
        await self.close()
        await asyncio.to_thread(ensure_topics, settings)
        self._producer = AIOKafkaProducer(
            **_options(settings), acks="all", max_request_size=MAX_RECORD_BYTES, max_batch_size=500_000
        )
        # Lookups have their own connection, since a broker answers nothing on one while a fetch waits there.
        self._lookup = _consumer(settings, group_id=topic_name(settings, "leader"))
        for client in (self._producer, self._lookup):
            self._clients.push_async_callback(client.stop)
            await client.start()
        self._shards = None

    async def close(self) -> None:
        await self._clients.aclose()

    async def publish(self, messages: Sequence[Message]) -> None:
        names = {topic: topic_name(self._settings, topic) for topic in Topic}
        async with asyncio.timeout(TIMEOUT_S + len(messages) / 1000):
            sent = [await self._producer.send(names[topic], value, key) for topic, key, value in messages]
            await asyncio.gather(*sent)

    async def ends(self, topics: Iterable[Topic], *, recount: bool = False) -> Offsets:
        if recount:
            self._listed_at = 0
        async with asyncio.timeout(TIMEOUT_S):
            partitions = await self._partitions(topics)
            found = await self._lookup.end_offsets(list(partitions.values()))
        return {name: found[partition] for name, partition in partitions.items()}

    async def offsets_at(self, time_ms: int, ends: Offsets) -> Offsets:
        partitions = {name: _kafka_partition(self._settings, name) for name in ends}
        found = await self._lookup.offsets_for_times(dict.fromkeys(partitions.values(), time_ms))
        first = {name: found[partition] for name, partition in partitions.items()}
        return {name: min(end, first[name].offset) if first[name] else end for name, end in ends.items()}

    def reader(self) -> "KafkaReader":
        return KafkaReader(self._settings)

    async def trim(self, before: Offsets) -> None:
        await asyncio.to_thread(delete_records, self._settings, before)

    async def mark(self, offsets: Offsets) -> None:
        async with asyncio.timeout(TIMEOUT_S):
            await self._lookup.commit(dict(zip(self._assigned(offsets), offsets.values(), strict=True)))

    async def marks(self) -> Offsets:
        async with asyncio.timeout(TIMEOUT_S):
            names = await self._partitions(FOLLOWED)
            return {
                n: await self._lookup.committed(p) or 0
                for n, p in zip(names, self._assigned(names), strict=True)
            }

    async def announce(self, shards: Iterable[int]) -> None:
        topic = topic_name(self._settings, SHARDS)
        async with asyncio.timeout(TIMEOUT_S):
            sent = [
                await self._producer.send(topic, b"%d" % n, partition=n % SHARD_PARTITIONS) for n in shards
            ]
            await asyncio.gather(*sent)

    async def take(self) -> list[int]:
        self._shards = self._shards or await self._join_workers()
        offered = await self._shards.getmany(timeout_ms=1000)
        values = {record.value or b"" for records in offered.values() for record in records}
        return sorted(int(value) for value in values if value.isdigit() and len(value) < 9)

    async def _join_workers(self) -> AIOKafkaConsumer:
        """Not a part of `open`, because joining waits until dead members have timed out."""
        consumer = _consumer(
            self._settings,
            topic_name(self._settings, SHARDS),
            group_id=topic_name(self._settings, "workers"),
            partition_assignment_strategy=(RoundRobinPartitionAssignor,),
            heartbeat_interval_ms=1000,
        )
        async with AsyncExitStack() as joining:
            joining.push_async_callback(consumer.stop)
            await consumer.start()
            await self._clients.enter_async_context(joining.pop_all())
        return consumer

    def _assigned(self, names: Iterable[str]) -> list[TopicPartition]:
        """A consumer may commit only to partitions that it holds. It holds them paused."""
        partitions = [_kafka_partition(self._settings, name) for name in names]
        if not self._lookup.assignment().issuperset(partitions):
            self._lookup.assign({*self._lookup.assignment(), *partitions})
            self._lookup.pause(*self._lookup.assignment())
        return partitions

    async def _partitions(self, topics: Iterable[Topic]) -> dict[str, TopicPartition]:
        if time.monotonic() - self._listed_at > _METADATA_AGE_S:
            self._cluster = await self._producer.client.fetch_all_metadata()
            self._listed_at = time.monotonic()
        partitions: dict[str, TopicPartition] = {}
        for topic in topics:
            name = topic_name(self._settings, topic)
            if not (numbers := self._cluster.partitions_for_topic(name)):
                await asyncio.to_thread(ensure_topics, self._settings)
                self._listed_at = 0
                raise ConnectionError(f"the topic {name} was missing")
            partitions |= {partition_name(topic, number): TopicPartition(name, number) for number in numbers}
        return partitions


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
        self._consumer = _consumer(
            settings,
            auto_offset_reset="earliest",
            max_partition_fetch_bytes=_FETCH_BYTES,
            fetch_max_wait_ms=100,
        )
        self._started = False
        self._buffers: dict[TopicPartition, _Buffer] = {}

    async def read(self, start: Offsets, stop: Offsets) -> list[Batch]:
        wanted = {
            name: _kafka_partition(self._settings, name) for name in stop if start.get(name, 0) < stop[name]
        }
        if not wanted:
            return []
        async with asyncio.timeout(TIMEOUT_S):
            if not self._started:
                self._started = True
                await self._consumer.start()
            self._follow({_kafka_partition(self._settings, name): start.get(name, 0) for name in stop})
            while short := [p for name, p in wanted.items() if self._buffers[p].is_short_of(stop[name])]:
                await self._fetch(short)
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

    async def _fetch(self, short: list[TopicPartition]) -> None:
        # The consumer fetches no more from a broker while it holds records from there, so take them all,
        # and bound memory by pausing the partitions that are well ahead.
        for partition, buffer in self._buffers.items():
            (self._consumer.pause if buffer.is_full() else self._consumer.resume)(partition)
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

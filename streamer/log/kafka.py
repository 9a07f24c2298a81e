"""The worker's log on Kafka, with aiokafka's batch consumers.

Faust's own agents commit a message that raised, so the worker reads for itself and keeps offsets in Redis.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from functools import lru_cache
from itertools import groupby, starmap
from operator import attrgetter

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.partitioner import DefaultPartitioner

from processors.stations import MAX_STATIONS
from streamer.log.interface import FOLLOWED, Message, Offsets, Topic, partition_name
from streamer.log.kafka_reader import TIMEOUT_S, KafkaReader, kafka_partition, new_consumer, worker_options
from streamer.log.kafka_topics import (
    MAX_RECORD_BYTES,
    SHARD_PARTITIONS,
    SHARDS,
    delete_records,
    ensure_topics,
    topic_name,
)
from streamer.messages.types import MAX_BYTES
from streamer.settings import Settings

_METADATA_AGE_S = 5  # how soon added partitions are noticed


@lru_cache(MAX_STATIONS)
def _partition_of(key: bytes | None, numbers: tuple[int, ...]) -> int:
    """As a Java producer would choose. The hash is slow, and the same stations come in every cycle."""
    return int(DefaultPartitioner()(key, numbers, numbers))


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
            **worker_options(settings),
            acks="all",
            max_request_size=MAX_RECORD_BYTES,
            max_batch_size=MAX_BYTES,
        )
        # Lookups have their own connection, since a broker answers nothing on one while a fetch waits there.
        self._lookup = new_consumer(settings, group_id=topic_name(settings, "leader"))
        for client in (self._producer, self._lookup):
            self._clients.push_async_callback(client.stop)
            await client.start()
        self._shards = None

    async def close(self) -> None:
        await self._clients.aclose()

    async def publish(self, messages: Sequence[Message]) -> None:
        """In whole batches, since `send` spends longer on a message than the broker does."""
        async with asyncio.timeout(TIMEOUT_S + len(messages) / 1000):
            queues: dict[TopicPartition, deque[Message]] = defaultdict(deque)
            for topic, same in groupby(messages, attrgetter("topic")):
                name = topic_name(self._settings, topic)
                numbers = tuple(sorted(await self._producer.partitions_for(name)))
                for message in same:
                    queues[TopicPartition(name, _partition_of(message.key, numbers))].append(message)
            await asyncio.gather(*starmap(self._send, queues.items()))

    async def _send(self, partition: TopicPartition, queue: deque[Message]) -> None:
        while queue:
            batch = self._producer.create_batch()
            while queue and batch.append(key=queue[0].key, value=queue[0].value, timestamp=None):
                queue.popleft()
            await (await self._producer.send_batch(batch, partition.topic, partition=partition.partition))

    async def ends(self, topics: Iterable[Topic], *, recount: bool = False) -> Offsets:
        if recount:
            self._listed_at = 0
        async with asyncio.timeout(TIMEOUT_S):
            partitions = await self._partitions(topics)
            found = await self._lookup.end_offsets(list(partitions.values()))
        return {name: found[partition] for name, partition in partitions.items()}

    async def offsets_at(self, time_ms: int, ends: Offsets) -> Offsets:
        partitions = {name: kafka_partition(self._settings, name) for name in ends}
        found = await self._lookup.offsets_for_times(dict.fromkeys(partitions.values(), time_ms))
        first = {name: found[partition] for name, partition in partitions.items()}
        return {name: min(end, first[name].offset) if first[name] else end for name, end in ends.items()}

    def reader(self) -> KafkaReader:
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
        consumer = new_consumer(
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
        partitions = [kafka_partition(self._settings, name) for name in names]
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

"""The client's connection to Kafka, with kafka-python."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cached_property
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from model_store.errors import HazecastError
from streamer.log.interface import Delivery, Message, Offsets, Topic, partition_name
from streamer.log.kafka_topics import MAX_RECORD_BYTES, ensure_topics, topic_name
from streamer.settings import Settings

_UNCONFIRMED = 10_000


class KafkaConnection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._options = settings.kafka.client_options() | {"client_id": "hazecast"}
        self._lookup = self._consumer()

    @cached_property
    def _producer(self) -> KafkaProducer:
        if not all(self._lookup.partitions_for_topic(topic_name(self._settings, topic)) for topic in Topic):
            ensure_topics(self._settings)
        return KafkaProducer(
            **self._options, acks="all", max_request_size=MAX_RECORD_BYTES, batch_size=250_000
        )

    def publish(self, messages: Iterable[Message]) -> None:
        sent = []
        for topic, key, value in messages:
            sent.append(self._producer.send(topic_name(self._settings, topic), value, key))
            if len(sent) == _UNCONFIRMED:
                self._confirm(sent)
        self._confirm(sent)

    def ends(self, topics: Iterable[Topic]) -> Offsets:
        names = {p: partition_name(topic, p.partition) for topic in topics for p in self._partitions(topic)}
        return {names[partition]: end for partition, end in self._lookup.end_offsets(list(names)).items()}

    def follow(self, topic: Topic, start: Offsets) -> Iterator[list[Delivery]]:
        partitions = self._partitions(topic)
        positions = {
            partition: start.get(partition_name(topic, partition.partition)) for partition in partitions
        }
        with closing(self._consumer()) as consumer:
            consumer.assign(partitions)
            for partition, position in positions.items():
                consumer.seek(partition, position or 0)
            while True:
                deliveries = []
                for partition, records in consumer.poll(timeout_ms=200).items():
                    name = partition_name(topic, partition.partition)
                    for record in records:
                        missed = 0 if (position := positions[partition]) is None else record.offset - position
                        deliveries.append(Delivery(name, record.offset, record.value or b"", max(missed, 0)))
                        positions[partition] = record.offset + 1
                yield deliveries

    def close(self) -> None:
        if "_producer" in vars(self):
            self._producer.close()
        self._lookup.close()

    def _consumer(self) -> KafkaConsumer:
        return KafkaConsumer(
            **self._options,
            enable_auto_commit=False,
            auto_offset_reset="earliest",
            allow_auto_create_topics=False,
        )

    def _confirm(self, sent: list[Any]) -> None:
        self._producer.flush()
        while sent:
            sent.pop().get()

    def _partitions(self, topic: Topic) -> list[TopicPartition]:
        name = topic_name(self._settings, topic)
        if not (numbers := self._lookup.partitions_for_topic(name)):
            raise HazecastError(f"Kafka has no topic {name}; start `hazecast run`, which makes it")
        return [TopicPartition(name, number) for number in sorted(numbers)]

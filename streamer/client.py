"""A small client for publishing to a daemon and subscribing to it, in either mode."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Self

import redis
from kafka.errors import KafkaError

from model_store.errors import HazecastError
from streamer.log.interface import Connection, Delivery, Message, Offsets, Topic
from streamer.settings import Settings, load


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise HazecastError(f"cannot use Kafka: {error}; check the kafka settings") from None
    except redis.RedisError as error:
        raise HazecastError(f"cannot use Redis: {str(error)[-200:]}") from None


class Client:
    def __init__(self, settings: Settings | None = None) -> None:
        """By default, with the settings of the current folder."""
        self.settings = settings or load()
        with _plain_errors():
            self._connection = _connect(self.settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def send(self, messages: Iterable[Message]) -> None:
        """Returns once the log holds them all."""
        with _plain_errors():
            self._connection.publish(messages)

    def ends(self, *topics: Topic) -> Offsets:
        with _plain_errors():
            return self._connection.ends(topics)

    def follow(
        self, topic: Topic, start: Offsets | None = None, stop: Offsets | None = None
    ) -> Iterator[Delivery]:
        """Records from `start` (by default the oldest) up to `stop` (by default for ever)."""
        start = start or {}
        left = None if stop is None else {name for name, end in stop.items() if start.get(name, 0) < end}
        with _plain_errors():
            polls = self._connection.follow(topic, start)
            while left is None or left:
                for delivery in next(polls):
                    if stop is None or delivery.offset < stop.get(delivery.partition, 0):
                        yield delivery
                    if left and stop and delivery.offset + 1 >= stop.get(delivery.partition, 0):
                        left.discard(delivery.partition)


def _connect(settings: Settings) -> Connection:
    if settings.kafka.brokers:
        from streamer.log.kafka_client import KafkaConnection

        return KafkaConnection(settings)
    from streamer.log.streams import StreamsConnection
    from streamer.storage.connection import connect

    return StreamsConnection(settings, connect(settings))

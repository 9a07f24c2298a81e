"""A small client for publishing to a daemon and subscribing to it, in either mode."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Generic, Literal, Self, TypeVar

import msgspec
import redis
from kafka.errors import KafkaError

from model_store.errors import HazecastError
from processors.variables import WEATHER
from streamer.log.interface import Connection, Delivery, Message, Offsets, Topic
from streamer.messages.alerts import Alert
from streamer.messages.types import MAX_BYTES, Forecast, Rejected, Report, Run
from streamer.settings import Settings, load

__all__ = ["Alert", "Client", "Forecast", "Gap", "Rejected", "Report", "Run", "Subscription"]

T = TypeVar("T")
Start = Literal["now", "oldest"] | Offsets


@dataclass(frozen=True)
class Gap:
    """Messages that the topic dropped unread. `missed` is None if the topic was made anew."""

    partition: str
    missed: int | None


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

    def publish(self, *messages: Report | Run) -> None:
        """Returns once the log holds them all. If one is malformed, none is sent."""
        self.send([_message(each) for each in messages])

    def alerts(self, start: Start = "now", *, wait: bool = True) -> "Subscription[Alert]":
        return Subscription(self, Topic.ALERTS, Alert, start, wait=wait)

    def forecasts(self, start: Start = "now", *, wait: bool = True) -> "Subscription[Forecast]":
        return Subscription(self, Topic.FORECASTS, Forecast, start, wait=wait)

    def rejected(self, start: Start = "now", *, wait: bool = True) -> "Subscription[Rejected]":
        return Subscription(self, Topic.REJECTED, Rejected, start, wait=wait)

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


class Subscription(Generic[T]):
    """Messages, with a `Gap` wherever some are gone. Without `wait`, it ends with those there are now.

    `position` is just past the last message given. Store it, and pass it as `start` to go on from there.
    """

    def __init__(self, client: Client, topic: Topic, kind: type[T], start: Start, *, wait: bool) -> None:
        if isinstance(start, str) and start not in ("now", "oldest"):
            raise HazecastError(f'start must be "now", "oldest" or a stored position, not {start!r}')
        self._client, self._topic, self._wait = client, topic, wait
        self._decode = msgspec.json.Decoder(kind).decode
        self.position: Offsets = (
            client.ends(topic) if start == "now" else {} if start == "oldest" else dict(start)
        )

    def __iter__(self) -> Iterator[T | Gap]:
        ends = self._client.ends(self._topic)
        for partition in [name for name, at in self.position.items() if at > ends.get(name, 0)]:
            del self.position[partition]
            yield Gap(partition, None)
        for delivery in self._client.follow(self._topic, dict(self.position), None if self._wait else ends):
            if delivery.missed:
                self.position[delivery.partition] = delivery.offset
                yield Gap(delivery.partition, delivery.missed)
            self.position[delivery.partition] = delivery.offset + 1
            try:
                message = self._decode(delivery.value)
            except msgspec.DecodeError as error:
                raise HazecastError(
                    f"cannot read {delivery.partition} at {delivery.offset}: {error}"
                ) from None
            yield message


def _message(content: Report | Run) -> Message:
    try:
        value = msgspec.json.encode(content, enc_hook=_plain)
        msgspec.json.decode(value, type=type(content))
    except (TypeError, msgspec.ValidationError) as error:
        raise HazecastError(f"cannot publish this {type(content).__name__}: {error}") from None
    if len(value) > MAX_BYTES:
        raise HazecastError(
            f"a message may have {MAX_BYTES} bytes, and this has {len(value)}; send it in parts"
        )
    if isinstance(content, Run):
        return Message(Topic.RUNS, content.model.encode(), value)
    is_weather = any(getattr(content, name) is not None for name in WEATHER)
    return Message(Topic.OBSERVATIONS if is_weather else Topic.POLLUTANTS, content.station.encode(), value)


def _plain(value: object) -> object:
    """Values often come straight out of numpy or pandas."""
    for method in ("tolist", "to_pydatetime"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"{type(value).__name__} is not a JSON type")


def _connect(settings: Settings) -> Connection:
    if settings.kafka.brokers:
        from streamer.log.kafka_client import KafkaConnection

        return KafkaConnection(settings)
    from streamer.log.streams import StreamsConnection
    from streamer.storage.connection import connect

    return StreamsConnection(settings, connect(settings))

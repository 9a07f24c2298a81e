"""What the worker and the client need from a log."""

from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol


class Topic(StrEnum):
    OBSERVATIONS = "observations"
    POLLUTANTS = "pollutants"
    RUNS = "nwp-runs"
    CYCLES = "cycles"
    FORECASTS = "forecasts"
    ALERTS = "alerts"
    REJECTED = "rejected"


INPUTS = (Topic.OBSERVATIONS, Topic.POLLUTANTS, Topic.RUNS)
FOLLOWED = (*INPUTS, Topic.CYCLES)
OUTPUTS = (Topic.FORECASTS, Topic.ALERTS, Topic.REJECTED)

Offsets = dict[str, int]  # by partition, such as "observations:0"


def partition_name(topic: str, number: int = 0) -> str:
    return f"{topic}:{number}"


CYCLES = partition_name(Topic.CYCLES)


def parse_partition(name: str) -> tuple[str, int]:
    topic, _, number = name.rpartition(":")
    return topic, int(number)


def of_topics(offsets: Offsets, *topics: str) -> Offsets:
    return {name: offset for name, offset in offsets.items() if name.rpartition(":")[0] in topics}


class Message(NamedTuple):
    topic: Topic
    key: bytes | None
    value: bytes


class Batch(NamedTuple):
    """Records of one partition, stamped by the log's own clock. Reading goes on at `next_offset`."""

    partition: str
    offsets: list[int]
    times_ms: list[int]
    values: list[bytes]
    next_offset: int

    @property
    def topic(self) -> str:
        return parse_partition(self.partition)[0]


class Reader(Protocol):
    async def read(self, start: Offsets, stop: Offsets) -> list[Batch]:
        """A bounded batch for each partition whose `start` (by default 0) is before its `stop`.

        A batch is empty where the records have been deleted, and `next_offset` always advances.
        """

    async def close(self) -> None: ...


class Log(Protocol):
    """The worker's side."""

    retention_s: float  # how long consumed inputs are worth keeping

    async def open(self) -> None: ...

    async def close(self) -> None: ...

    async def publish(self, messages: Sequence[Message]) -> None:
        """Returns once the log holds them all."""

    async def ends(self, topics: Iterable[Topic], *, recount: bool = False) -> Offsets:
        """Partitions added in the last few seconds may be left out, unless they are recounted."""

    async def offsets_at(self, time_ms: int, ends: Offsets) -> Offsets:
        """In each partition of `ends`, the first record stamped at or after a time, else that end."""

    def reader(self) -> Reader: ...

    async def trim(self, before: Offsets) -> None: ...

    async def mark(self, offsets: Offsets) -> None:
        """Notes, apart from the state, that all output caused by records before these is published."""

    async def marks(self) -> Offsets: ...

    async def announce(self, shards: Iterable[int]) -> None:
        """Offers shards to the workers. An offer may be lost, and is then repeated."""

    async def take(self) -> list[int]:
        """Waits briefly for shards offered to this worker."""


class Delivery(NamedTuple):
    """A record as a subscriber gets it. `missed` counts records deleted before they could be read."""

    partition: str
    offset: int
    value: bytes
    missed: int = 0


class Connection(Protocol):
    """The client's side."""

    def publish(self, messages: Iterable[Message]) -> None: ...

    def ends(self, topics: Iterable[Topic]) -> Offsets: ...

    def follow(self, topic: Topic, start: Offsets) -> Iterator[list[Delivery]]:
        """Records from `start` on, for ever, with an empty list whenever none came for a moment.

        A partition that `start` leaves out begins at its oldest record.
        """

    def close(self) -> None: ...

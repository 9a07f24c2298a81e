"""A real Kafka and Redis for one benchmark."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.servers.kafka import Kafka
from tests.servers.redis import Redis


class Servers(NamedTuple):
    folder: Path
    kafka: Kafka
    redis: Redis


@contextmanager
def servers() -> Iterator[Servers]:
    with TemporaryDirectory() as name, Kafka(Path(name)) as kafka, Redis(Path(name)) as redis:
        yield Servers(Path(name), kafka, redis)

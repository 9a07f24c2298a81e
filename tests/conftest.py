import itertools
from contextlib import ExitStack

import pytest
from hypothesis import settings

from streamer import threads
from tests.servers.kafka import Kafka
from tests.servers.redis import Redis

pytest.register_assert_rewrite("tests.deployment", "tests.faults.night")
threads.tame()

settings.register_profile("seeded", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def deploy(request, tmp_path):
    """Makes deployments, "kafka" or "embedded", and ends their processes after the test."""
    from tests.deployment import Deployment

    numbers = itertools.count()
    with ExitStack() as made:

        def make(mode="embedded", /, **settings):
            needed = ("kafka", "redis") if mode == "kafka" else ()
            servers = {name: request.getfixturevalue(name) for name in needed if name not in settings}
            return made.enter_context(Deployment(tmp_path / f"project{next(numbers)}", **servers, **settings))

        yield make

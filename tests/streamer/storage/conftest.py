import uuid

import pytest

from streamer.settings import Settings
from streamer.worker.runtime import Runtime


@pytest.fixture
async def runtime(redis):
    made = Runtime(Settings(prefix=uuid.uuid4().hex, redis={"url": redis.url}))
    yield made
    await made.redis.aclose()

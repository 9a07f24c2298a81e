"""Kafka and Redis Streams behind one interface."""

import asyncio
import time
import uuid

import pytest

from streamer.client import Client
from streamer.log.interface import Message, Topic
from streamer.settings import Settings
from streamer.worker.runtime import Runtime


@pytest.fixture(params=["kafka", "streams"])
def settings(request, redis):
    kafka = {"brokers": request.getfixturevalue("kafka").address} if request.param == "kafka" else {}
    return Settings(prefix=uuid.uuid4().hex, redis={"url": redis.url}, kafka=kafka | {"partitions": 1})


@pytest.fixture
async def log(settings):
    runtime = Runtime(settings)
    await runtime.log.open()
    yield runtime.log
    await runtime.log.close()
    await runtime.redis.aclose()


def numbered(topic, numbers):
    return [Message(topic, None, b"%d" % number) for number in numbers]


async def read(log, start, stop):
    reader, values = log.reader(), []
    while batches := await reader.read(start, stop):
        values += [int(value) for batch in batches for value in batch.values]
        start = start | {batch.partition: batch.next_offset for batch in batches}
    await reader.close()
    return values


async def test_reading_cutting_trimming_and_marking(log):
    name = "observations:0"
    await log.publish(numbered(Topic.OBSERVATIONS, range(5)))
    await asyncio.sleep(0.02)
    between = int(time.time() * 1000)
    await log.publish(numbered(Topic.OBSERVATIONS, range(5, 9)))
    ends = await log.ends([Topic.OBSERVATIONS])
    assert ends == {name: 9}
    assert await read(log, {name: 2}, {name: 7}) == [2, 3, 4, 5, 6]
    cuts = [await log.offsets_at(moment, ends) for moment in (0, between, between + 10**6)]
    assert [cut[name] for cut in cuts] == [0, 5, 9]

    await log.trim({name: 6})
    assert await read(log, {}, ends) == [6, 7, 8]
    assert await read(log, {}, {name: 3}) == []
    await log.trim(ends)
    assert await read(log, {}, ends) == []

    await log.mark({name: 8})
    assert (await log.marks())[name] == 8


async def test_offered_shards_reach_a_worker(log):
    taken = set()
    async with asyncio.timeout(60):
        while taken != {0, 17}:
            await log.announce({0, 17} - taken)
            taken.update(await log.take())
    assert taken == {0, 17}


async def test_a_subscriber_is_told_of_a_gap(log, settings):
    def follow():
        with Client(settings) as client:
            return list(client.follow(Topic.ALERTS, {"alerts:0": 1}, client.ends(Topic.ALERTS)))

    await log.publish(numbered(Topic.ALERTS, range(6)))
    await log.trim({"alerts:0": 4})
    assert [(each.value, each.missed) for each in await asyncio.to_thread(follow)] == [(b"4", 3), (b"5", 0)]


async def test_the_worker_and_the_client_give_a_key_one_partition(kafka, redis):
    settings = Settings(prefix=uuid.uuid4().hex, redis={"url": redis.url}, kafka={"brokers": kafka.address})
    messages = [Message(Topic.FORECASTS, b"S%d" % (n % 20), b"%d " % n + bytes(20_000)) for n in range(600)]
    log = Runtime(settings).log
    await log.open()
    await log.publish(messages)
    await log.close()
    with Client(settings) as client:
        client.send(messages)
        found = {}
        for each in client.follow(Topic.FORECASTS, stop=client.ends(Topic.FORECASTS)):
            number = int(each.value.split()[0])
            found.setdefault((number % 20, each.partition), []).append(number)
    assert sorted(found.values()) == [2 * list(range(key, 600, 20)) for key in range(20)]
    assert len({partition for _, partition in found}) == settings.kafka.partitions

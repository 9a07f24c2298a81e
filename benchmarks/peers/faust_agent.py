"""`BROKER TOPIC REDIS COUNT`: a Faust agent with one Redis write a message. Prints its messages a second."""

import asyncio
import sys
import time
from typing import Any

import faust
import orjson
import redis.asyncio

from benchmarks.peers.checks import checked


async def main(broker: str, topic: str, url: str, count: str) -> None:
    app = faust.App(
        f"faust-{topic}",
        broker=f"kafka://{broker}",
        web_enabled=False,
        value_serializer="json",
        key_serializer="raw",
    )
    store, done = redis.asyncio.Redis.from_url(url), asyncio.Event()

    @app.agent(app.topic(topic))
    async def keep(reports: Any) -> None:
        async for number, report in reports.enumerate():
            if number == 0:
                began = time.perf_counter()
            hour, values = checked(report)
            await store.hset(f"faust:{report['station']}", str(hour), orjson.dumps(values))
            if number == int(count):
                print(number / (time.perf_counter() - began), flush=True)
                done.set()

    await app.start()
    await done.wait()
    await app.stop()


asyncio.run(main(*sys.argv[1:]))

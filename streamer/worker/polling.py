"""Polling the live feeds, and publishing what they bring. The leader does this."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from threading import Event

import structlog

from model_store.errors import HazecastError
from streamer.feeds.live import Feed, live_feeds
from streamer.messages import tables
from streamer.monitoring import metrics
from streamer.times import now
from streamer.worker.runtime import Runtime


def polling_duties(runtime: Runtime) -> dict[str, Callable[[], Awaitable[None]]]:
    stop = Event()
    return {
        feed.name: partial(_keep_polling, runtime, feed, stop)
        for feed in live_feeds(runtime.settings.feeds, stop)
    }


async def _keep_polling(runtime: Runtime, feed: Feed, stop: Event) -> None:
    try:
        while not runtime.mirror.head.token:  # noqa: ASYNC110 (the leader is making the first state)
            await asyncio.sleep(0.1)
        while True:
            try:
                await _poll(runtime, feed)
            except HazecastError as error:  # a service that is down is not asked again at once
                metrics.FAILURES.labels(feed.name).inc()
                structlog.get_logger().warning(f"{feed.name} failed", cause=str(error))
            await asyncio.sleep(feed.interval_s)
    except asyncio.CancelledError:
        stop.set()
        raise


async def _poll(runtime: Runtime, feed: Feed) -> None:
    key = runtime.keys("cursors")
    cursor = await runtime.redis.hget(key, feed.name)
    pieces = feed.poll(runtime.mirror.network.stations, cursor and cursor.decode(), now())
    while piece := await asyncio.to_thread(next, pieces, None):
        reading, cursor = piece
        await runtime.log.publish(await asyncio.to_thread(list, tables.messages(reading)))
        await runtime.redis.hset(key, feed.name, cursor)
        for refusal in reading.refused[:10]:
            structlog.get_logger().warning("a feed's record was refused", cause=str(refusal))

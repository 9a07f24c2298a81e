"""Running a worker: in a Faust app on Kafka, or embedded beside its own Redis server."""

import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from streamer.settings import Settings
from streamer.storage.embedded import EmbeddedServer
from streamer.worker.worker import Worker


async def host(settings: Settings, beside: Callable[[Worker], Awaitable[None]] | None = None) -> None:
    """Runs until SIGTERM or SIGINT, or until `beside`, which runs with the worker, returns."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with AsyncExitStack() as stack:
        work: list[Awaitable[object]] = []
        embedded = not (settings.redis.url or settings.kafka.brokers)
        server = stack.enter_context(EmbeddedServer(settings)) if embedded else None
        worker = Worker(settings)
        if settings.kafka.brokers:
            from streamer.worker.faust_app import run_in_faust

            work.append(run_in_faust(worker))
        else:
            work.append(worker.run())
        work += [
            stop.wait(),
            *([server.supervise()] if server else []),
            *([beside(worker)] if beside else []),
        ]
        tasks = [asyncio.ensure_future(each) for each in work]
        done, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        while running:  # some clients swallow a cancellation that meets a timeout
            for task in running:
                task.cancel()
            _, running = await asyncio.wait(running, timeout=6)
        for task in done:
            task.result()

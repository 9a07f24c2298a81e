"""Running a worker: in a Faust app on Kafka, or embedded beside its own Redis server."""

import asyncio
import gc
import signal
from collections.abc import Awaitable, Callable
from contextlib import nullcontext

import uvloop

from streamer.settings import Settings
from streamer.storage.embedded import EmbeddedServer
from streamer.worker.tasks import race
from streamer.worker.worker import Worker


def host(settings: Settings, beside: Callable[[Worker], Awaitable[None]] | None = None) -> None:
    """Runs until SIGTERM or SIGINT, or until `beside`, which runs with the worker, returns."""
    uvloop.run(_host(settings, beside))


async def _host(settings: Settings, beside: Callable[[Worker], Awaitable[None]] | None) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    embedded = not (settings.redis.url or settings.kafka.brokers)
    with EmbeddedServer(settings) if embedded else nullcontext() as server:
        worker = Worker(settings)
        # Batches make millions of short-lived objects, and each full collection would walk every library.
        gc.freeze()
        gc.set_threshold(100_000)
        work = [_run(worker), stop.wait()]
        work += [server.supervise()] if server else []
        await race(*work, *([beside(worker)] if beside else []))


async def _run(worker: Worker) -> None:
    if worker.runtime.settings.kafka.brokers:
        from streamer.worker.faust_app import run_in_faust

        await run_in_faust(worker)
    else:
        await worker.run()

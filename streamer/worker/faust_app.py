"""The Faust app that hosts a worker on Kafka."""

import asyncio
from tempfile import TemporaryDirectory

import faust
from faust.app.base import BootStrategy

from streamer.worker.tasks import race
from streamer.worker.worker import Worker


class _ServicesOnly(BootStrategy):
    """The worker reads in batches of its own and serves its own HTTP, on loopback."""

    enable_kafka = False
    enable_web = False


class _App(faust.App):
    BootStrategy = _ServicesOnly


class WorkerService(faust.Service):
    """A worker as a service, which any Faust app can take on with `app.add_runtime_dependency`."""

    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    async def on_start(self) -> None:
        self.running = asyncio.create_task(self._worker.run())

    async def on_stop(self) -> None:
        self.running.cancel()
        await asyncio.wait([self.running])


async def run_in_faust(worker: Worker) -> None:
    settings = worker.runtime.settings
    brokers = [f"kafka://{broker}" for broker in settings.kafka.client_options()["bootstrap_servers"]]
    with TemporaryDirectory() as unused:  # Faust makes folders for tables, and our state is in Redis
        app = _App(settings.prefix, broker=brokers, producer_only=True, datadir=unused)
        await app.start()
    try:
        service = WorkerService(worker)
        await app.add_runtime_dependency(service)
        await race(service.running)
    finally:
        await app.stop()

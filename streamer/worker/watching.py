"""Announcing the runs that appear in watched folders. The leader does this."""

import asyncio
import time

import msgspec

from streamer.log.interface import Message, Topic
from streamer.messages.types import Run
from streamer.settings.worker import Watch
from streamer.worker.run_files import SCAN_S, finished_files
from streamer.worker.runtime import Runtime
from streamer.worker.tasks import race


async def keep_watching(runtime: Runtime) -> None:
    if watches := runtime.settings.runs.watch:
        await race(*(_watch(runtime, watch) for watch in watches))


async def _watch(runtime: Runtime, watch: Watch) -> None:
    """Announces new and changed files together, once the folder has been still for a while."""
    key = runtime.keys("watched", watch.model, watch.folder)
    listing: dict[str, str] = {}
    changed_at = time.monotonic()
    while True:
        if listing != (listing := await asyncio.to_thread(_listing, watch)):
            changed_at = time.monotonic()
        if time.monotonic() - changed_at >= watch.settle_seconds:
            announced = msgspec.json.decode(await runtime.redis.get(key) or b"{}")
            if new := [name for name, state in listing.items() if announced.get(name) != state]:
                notice = msgspec.json.encode(Run(watch.model, files=new))
                await runtime.log.publish([Message(Topic.RUNS, watch.model.encode(), notice)])
                await runtime.redis.set(key, msgspec.json.encode(listing))
        await asyncio.sleep(min(max(watch.settle_seconds / 10, SCAN_S), 5))


def _listing(watch: Watch) -> dict[str, str]:
    files = {str(path): path.stat() for path in finished_files(watch.folder, watch.pattern)}
    return {name: f"{status.st_size}:{status.st_mtime_ns}" for name, status in files.items()}

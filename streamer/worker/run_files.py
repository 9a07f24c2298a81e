"""Runs that are announced as files: turning those into station values."""

import asyncio
import time
from pathlib import Path

import msgspec
import structlog

from model_store.errors import HazecastError
from streamer.log.interface import Message, Topic
from streamer.messages.decoding import FileNotice
from streamer.messages.types import Run
from streamer.monitoring import metrics
from streamer.settings.worker import RunSettings
from streamer.worker import extraction
from streamer.worker.children import run_module
from streamer.worker.runtime import Runtime

SCAN_S = 0.5
_EXTRACTION_S = 1800
_UNFINISHED = (".part", ".tmp", ".idx", ".crdownload", "~")


class NotYetError(HazecastError):
    """The files may still be on their way."""


async def keep_extracting(runtime: Runtime) -> None:
    """The values go back on the runs topic, so the log alone can rebuild the state."""
    patience_s = runtime.settings.runs.retry_minutes * 60
    first_tried: dict[bytes, float] = {}
    next_try: dict[bytes, float] = {}
    while True:
        waiting = await runtime.redis.hgetall(runtime.keys.notices)
        notices = {
            origin: msgspec.msgpack.decode(content, type=FileNotice) for origin, content in waiting.items()
        }
        for origin, notice in sorted(notices.items(), key=lambda item: (item[1].logged_s, item[1].offset)):
            if time.monotonic() < next_try.get(origin, 0):
                continue
            waited_s = time.monotonic() - first_tried.setdefault(origin, time.monotonic())
            try:
                await _extract(runtime, notice)
            except HazecastError as error:
                if isinstance(error, NotYetError) and waited_s < patience_s:
                    next_try[origin] = time.monotonic() + min(max(waited_s, 1), 60)
                    continue
                await runtime.log.publish([notice.rejected(error)])
                metrics.REJECTED.labels(Topic.RUNS, "files").inc()
            await runtime.redis.hdel(runtime.keys.notices, origin)
            del first_tried[origin]
            next_try.pop(origin, None)
        await asyncio.sleep(SCAN_S)


async def _extract(runtime: Runtime, notice: FileNotice) -> None:
    """In a process of its own, since a damaged file can crash the libraries that read it."""
    run = msgspec.json.decode(notice.content, type=Run)
    paths = await asyncio.to_thread(permitted_files, run.files or [], runtime.settings.runs)
    order = msgspec.json.encode(extraction.Order(run, list(map(str, paths)), runtime.mirror.network.listed))
    try:
        async with asyncio.timeout(_EXTRACTION_S):
            status, output, remarks = await run_module(extraction.__name__, given=order)
    except TimeoutError:
        raise HazecastError(f"reading the files took more than {_EXTRACTION_S} s") from None
    if status:
        cause = remarks[-1] if remarks else f"the reader ended with status {status}"
        may_heal = status == extraction.INCOMPLETE or status < 0
        raise (NotYetError if may_heal else HazecastError)(cause)
    for remark in remarks[:10]:
        structlog.get_logger().warning("part of a run was left out", model=run.model, cause=remark)
    await runtime.log.publish(msgspec.msgpack.decode(output, type=list[Message]))


def permitted_files(names: list[str], settings: RunSettings) -> list[Path]:
    """The files that names mean, links resolved. A folder stands for the files in it."""
    roots = [folder.resolve() for folder in (*settings.folders, *(watch.folder for watch in settings.watch))]

    def permitted(name: str | Path) -> Path:
        try:
            candidates = [path for root in roots if _inside(path := (root / name).resolve(), roots)]
            found = next((path for path in candidates if path.exists()), None)
        except (OSError, ValueError, RuntimeError) as error:
            raise HazecastError(f"{str(name)!r} is no usable path: {error}") from None
        if not candidates:
            raise HazecastError(f"{name} is outside the folders that runs.folders allows")
        if found is None:
            raise NotYetError(f"{name} does not exist")
        return found

    named = [permitted(name) for name in names]
    files = [
        permitted(file) for path in named for file in (finished_files(path, "*") if path.is_dir() else [path])
    ]
    if not files:
        raise NotYetError(f"{names[0]} holds no files")
    if odd := next((file for file in files if not file.is_file()), None):
        raise HazecastError(f"{odd} is not a regular file")
    return files


def _inside(path: Path, roots: list[Path]) -> bool:
    return any(path.is_relative_to(root) for root in roots)


def finished_files(folder: Path, pattern: str) -> list[Path]:
    found = (path for path in folder.glob(pattern) if path.is_file())
    return sorted(
        path for path in found if not path.name.startswith(".") and not path.name.endswith(_UNFINISHED)
    )

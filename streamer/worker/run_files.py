"""Runs that come as files: noticing them in watched folders, and turning them into station values."""

import asyncio
import sys
import time
from pathlib import Path

import msgspec
import structlog

from model_store.errors import HazecastError
from streamer.log.interface import Message, Topic
from streamer.messages.decoding import FileNotice
from streamer.messages.types import Run
from streamer.monitoring import metrics
from streamer.settings.worker import RunSettings, Watch
from streamer.worker import extraction
from streamer.worker.runtime import Runtime
from streamer.worker.tasks import race

_SCAN_S = 0.5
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
        await asyncio.sleep(_SCAN_S)


async def _extract(runtime: Runtime, notice: FileNotice) -> None:
    """In a process of its own, since a damaged file can crash the libraries that read it."""
    run = msgspec.json.decode(notice.content, type=Run)
    paths = await asyncio.to_thread(permitted_files, run.files or [], runtime.settings.runs)
    stations = [station for station in runtime.mirror.network.stations if not station.retired]
    order = msgspec.json.encode(extraction.Order(run, list(map(str, paths)), stations))
    pipe = asyncio.subprocess.PIPE
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", extraction.__name__, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, errors = await asyncio.wait_for(child.communicate(order), _EXTRACTION_S)
    except TimeoutError:
        raise HazecastError(f"reading the files took more than {_EXTRACTION_S} s") from None
    finally:
        if child.returncode is None:
            child.kill()
    remarks = errors.decode(errors="replace").splitlines()
    if child.returncode:
        cause = remarks[-1] if remarks else f"the reader ended with status {child.returncode}"
        may_heal = child.returncode == extraction.INCOMPLETE or child.returncode < 0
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
        permitted(file) for path in named for file in (_finished(path, "*") if path.is_dir() else [path])
    ]
    if not files:
        raise NotYetError(f"{names[0]} holds no files")
    if odd := next((file for file in files if not file.is_file()), None):
        raise HazecastError(f"{odd} is not a regular file")
    return files


def _inside(path: Path, roots: list[Path]) -> bool:
    return any(path.is_relative_to(root) for root in roots)


def _finished(folder: Path, pattern: str) -> list[Path]:
    found = (path for path in folder.glob(pattern) if path.is_file())
    return sorted(
        path for path in found if not path.name.startswith(".") and not path.name.endswith(_UNFINISHED)
    )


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
        await asyncio.sleep(min(max(watch.settle_seconds / 10, _SCAN_S), 5))


def _listing(watch: Watch) -> dict[str, str]:
    files = {str(path): path.stat() for path in _finished(watch.folder, watch.pattern)}
    return {name: f"{status.st_size}:{status.st_mtime_ns}" for name, status in files.items()}

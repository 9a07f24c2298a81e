"""Making the first state: the station list, and whatever recent history the archive holds."""

import asyncio
import ctypes
import platform
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow
import structlog

from model_store.errors import HazecastError
from processors.stations import Network
from streamer.arrivals import arrivals
from streamer.log.interface import Reader, Topic
from streamer.messages.rejecting import UNUSABLE
from streamer.messages.types import Cycle
from streamer.readers.archive import read_records, record_files
from streamer.readers.records import Reading
from streamer.settings import Settings
from streamer.storage.mirror import Mirror
from streamer.times import hour_of, now
from streamer.worker.runtime import Runtime
from streamer.worker.station_list import StationList

_ROWS_AT_ONCE = 200_000


async def warm(runtime: Runtime, reader: Reader, stations: StationList, *, rebuilding: bool) -> None:
    """When `rebuilding`, the log's cycles are run again, so the archive must not show them their future."""
    network = Network(await stations.read())
    until = await _first_issue(runtime, reader) if rebuilding else None
    archived = await _store(runtime, network, hour_of(now()) + 1 if until is None else until)
    _give_memory_back()
    structlog.get_logger().info(
        "made a new state", stations=len(network), rebuilding=rebuilding, archived=archived
    )


async def _store(runtime: Runtime, network: Network, until: int) -> list[str]:
    """Through a throwaway mirror: its cells, scattered through the heap, would pin all that reading took."""
    mirror = Mirror(runtime.redis, runtime.keys, runtime.settings.worker.shard_size)
    mirror.change_network(network, transaction := runtime.transaction())
    await asyncio.to_thread(_apply, runtime.settings, mirror, until)
    await mirror.commit(transaction)
    return list(mirror.head.newest)


def _apply(settings: Settings, mirror: Mirror, until: int) -> None:
    """A file at a time, so that memory does not grow with the archive."""
    for path in record_files(settings.archive) if settings.archive.is_dir() else ():
        for piece in _pieces(path, mirror.network, settings):
            for records, available in arrivals(piece, mirror.network, settings):
                mirror.apply(records.where(available <= until))


def _pieces(path: Path, network: Network, settings: Settings) -> Iterator[Reading]:
    try:
        tables = read_records(path, network, settings.reading).tables
    except (HazecastError, OSError) as error:
        structlog.get_logger().error("starting without a file of the archive", cause=str(error))
        return
    for kind, table in tables.items():
        for start in range(0, len(table), _ROWS_AT_ONCE):
            yield Reading({kind: table.iloc[start : start + _ROWS_AT_ONCE]})


def _give_memory_back() -> None:
    """Both allocators would otherwise keep all that reading took."""
    pyarrow.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


async def _first_issue(runtime: Runtime, reader: Reader) -> int | None:
    ends = await runtime.log.ends([Topic.CYCLES])
    start = dict.fromkeys(ends, 0)
    while batches := await reader.read(start, ends):
        for content in batches[0].values:
            try:
                return hour_of(msgspec.json.decode(content, type=Cycle).issue_time)
            except UNUSABLE:
                continue
        start[batches[0].partition] = batches[0].next_offset
    return None

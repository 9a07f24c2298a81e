"""Making the first state: the station list, and whatever recent history the archive holds."""

import asyncio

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
from streamer.settings import Settings
from streamer.storage.layout import Head
from streamer.storage.mirror import Mirror
from streamer.times import hour_of, now
from streamer.worker.runtime import Runtime
from streamer.worker.station_list import StationList


async def warm(
    runtime: Runtime, blank: Head, reader: Reader, stations: StationList, *, rebuilding: bool
) -> None:
    """When `rebuilding`, the log's cycles are run again, so the archive must not show them their future."""
    network = Network(await stations.read())
    until = await _first_issue(runtime, reader) if rebuilding else None
    async with runtime.changing(blank) as (mirror, transaction):
        mirror.change_network(network, transaction)
        await asyncio.to_thread(
            _apply, runtime.settings, mirror, hour_of(now()) + 1 if until is None else until
        )
        await mirror.commit(transaction)
    del transaction  # it holds a copy of the whole state
    for pool in (pyarrow.default_memory_pool(), pyarrow.system_memory_pool()):  # the second is numpy's too
        pool.release_unused()
    structlog.get_logger().info(
        "made a new state", stations=len(network), rebuilding=rebuilding, archived=list(mirror.head.newest)
    )


def _apply(settings: Settings, mirror: Mirror, until: int) -> None:
    """A file at a time, so that memory does not grow with the archive."""
    for path in record_files(settings.archive) if settings.archive.is_dir() else ():
        try:
            reading = read_records(path, mirror.network, settings.reading)
        except (HazecastError, OSError) as error:
            structlog.get_logger().error("starting without a file of the archive", cause=str(error))
            continue
        for records, available in arrivals(reading, mirror.network, settings):
            mirror.apply(records.where(available <= until))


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

"""Making the first state: the station list, and whatever recent history the archive holds."""

import asyncio

import msgspec
import pyarrow
import structlog

from model_store.errors import HazecastError
from processors.state.records import HOUR_S, RUN_HOUR
from processors.state.timeline import Arrivals
from processors.stations import Network
from processors.variables import FAMILIES
from streamer.arrivals import arrivals
from streamer.log.interface import Reader, Topic
from streamer.messages.decoding import UNUSABLE
from streamer.messages.types import Cycle
from streamer.readers.archive import read_archive
from streamer.settings import Settings
from streamer.storage.layout import Head
from streamer.storage.mirror import REPORTS, RUNS, Mirror
from streamer.times import hour_of, now
from streamer.worker.runtime import Runtime
from streamer.worker.station_list import StationList


async def warm(
    runtime: Runtime, blank: Head, reader: Reader, stations: StationList, *, rebuilding: bool
) -> None:
    """When `rebuilding`, the log's cycles are run again, so the archive must not show them their future."""
    network = Network(await stations.read())
    until = await _first_issue(runtime, reader) if rebuilding else None
    found = await asyncio.to_thread(_archived, runtime.settings, network)
    async with runtime.changing(blank) as (mirror, transaction):
        mirror.change_network(network, transaction)
        newest = await asyncio.to_thread(
            _apply, mirror, found, hour_of(now()) + 1 if until is None else until
        )
        del found
        await mirror.commit(transaction, newest=newest)
    pyarrow.default_memory_pool().release_unused()
    structlog.get_logger().info(
        "made a new state", stations=len(network), rebuilding=rebuilding, archived=list(newest)
    )


def _apply(mirror: Mirror, found: list[Arrivals], until: int) -> dict[str, int]:
    """Returns the time of the newest record of each kind."""
    newest = {}
    for everything, available in found:
        records = everything.where(available <= until)
        if not len(records.hour):
            continue
        if name := next((name for name in records.values if name.endswith(f"/{RUN_HOUR}")), None):
            mirror.apply(RUNS, records)
            newest[f"nwp/{name.partition('/')[0]}"] = int(records.run_hours().max()) * HOUR_S
        else:
            mirror.apply(REPORTS, records)
            kind = next(kind for kind, family in FAMILIES.items() if records.values.keys() & family)
            newest[kind] = int(records.hour.max()) * HOUR_S
    return newest


def _archived(settings: Settings, network: Network) -> list[Arrivals]:
    if not any(settings.archive.glob("*")):
        return []
    try:
        return list(arrivals(read_archive(settings.archive, settings.reading).reading, network, settings))
    except (HazecastError, OSError) as error:
        structlog.get_logger().error("the archive is unusable; starting without it", cause=str(error))
        return []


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

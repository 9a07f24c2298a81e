"""Appending consumed inputs to the archive, and only then letting the log drop them."""

import asyncio
import hashlib
import time
from datetime import timedelta

import msgspec

from processors.stations import Network
from streamer.alerts.controls import Controls
from streamer.alerts.layout import AlertKeys
from streamer.log.interface import INPUTS, Batch, Offsets, Reader, Topic, of_topics
from streamer.messages import tables
from streamer.messages.decoding import Decoded
from streamer.readers.archive import join_parts, write_part, write_stations
from streamer.settings import Settings
from streamer.times import now
from streamer.worker.ingest import Ingest
from streamer.worker.runtime import Runtime

PART_BYTES = 32_000_000
_CHECK_S = 1


async def keep_archiving(runtime: Runtime, ingest: Ingest) -> None:
    """Archives at the set interval, and sooner when much has come into a log that is held in memory."""
    interval_s, key = runtime.settings.worker.archive_minutes * 60, runtime.keys("archived_at")
    while True:
        await runtime.redis.setnx(key, time.time())
        overdue = time.time() - float(await runtime.redis.get(key)) > interval_s
        crowded = not runtime.settings.kafka.brokers and ingest.unarchived_bytes > 4 * PART_BYTES
        if runtime.mirror.head.offsets and (overdue or crowded):
            ingest.unarchived_bytes = 0
            await archive(runtime)
            await runtime.redis.set(key, time.time())
        await asyncio.sleep(_CHECK_S)


async def archive(runtime: Runtime) -> None:
    head, network, log = runtime.mirror.head, runtime.mirror.network, runtime.log
    done = {
        name.decode(): int(at) for name, at in (await runtime.redis.hgetall(runtime.keys.archived)).items()
    }
    reader = log.reader()
    try:
        while batches := await _gather(reader, done, of_topics(head.offsets, *INPUTS)):
            controls = await Controls.load(runtime.redis, AlertKeys(runtime.keys))
            await asyncio.to_thread(_write, runtime.settings, network, controls, batches)
            done |= {batch.partition: batch.next_offset for batch in batches}
            await runtime.redis.hset(runtime.keys.archived, mapping=done)
    finally:
        await reader.close()
    spent = done | of_topics(head.offsets, Topic.CYCLES)
    await log.trim(await log.offsets_at(int((time.time() - log.retention_s) * 1000), spent))


async def _gather(reader: Reader, start: Offsets, stop: Offsets) -> list[Batch]:
    gathered: list[Batch] = []
    size = 0
    while size < PART_BYTES and (batches := await reader.read(start, stop)):
        gathered += batches
        size += sum(len(value) + 100 for batch in batches for value in batch.values)
        start = start | {batch.partition: batch.next_offset for batch in batches}
    return gathered


def _write(settings: Settings, network: Network, controls: Controls, batches: list[Batch]) -> None:
    decoded = Decoded(network)
    for batch in batches:
        decoded.add(batch)
    controls.screen(decoded.reports, network)
    # Beside the user's own list, and with the retired stations, whose history is still of use.
    ever = [msgspec.structs.replace(station, retired=False) for station in network.stations]
    write_stations(settings.archive / "stations" / "live.csv", ever)
    # A part written twice after a crash does no harm: repeated records count once.
    span = msgspec.json.encode([(b.partition, b.offsets[:1], b.times_ms[:1], b.next_offset) for b in batches])
    name = f"live-{now():%Y%m%d}-{hashlib.sha256(span).hexdigest()[:12]}"
    write_part(settings.archive, name, tables.reading(decoded, settings.forecast.wait_minutes * 60))
    join_parts(settings.archive, f"live-{now() - timedelta(days=1):%Y%m%d}")

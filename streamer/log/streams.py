"""The log on Redis Streams: one partition a topic, with entry ids that count like Kafka's offsets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import redis
import redis.asyncio

from streamer.log.interface import (
    OUTPUTS,
    Batch,
    Delivery,
    Message,
    Offsets,
    Topic,
    parse_partition,
    partition_name,
)
from streamer.settings import Settings

_BYTES_A_READ, _RECORD_OVERHEAD, _LONGEST_PAGE = 6_000_000, 100, 2048
_RECORDS_A_WRITE, _RUNS_A_WRITE = 2000, 8

# KEYS: the stream, and the hash of counters. ARGV: the topic, a cap in bytes or 0, then the values.
# Where there is a cap, the stream keeps as many records as fit at their running mean size.
_APPEND = """
local count = #ARGV - 2
local first = redis.call('HINCRBY', KEYS[2], ARGV[1], count) - count
local now = redis.call('TIME')
local ms = string.format('%d%03d', now[1], now[2] / 1000)
local bytes = 0
for i = 1, count do
  redis.call('XADD', KEYS[1], string.format('1-%d', first + i - 1), ms, ARGV[i + 2])
  bytes = bytes + #ARGV[i + 2] + 32
end
if ARGV[2] ~= '0' then
  local held, mean = redis.call('XLEN', KEYS[1]), redis.call('HGET', KEYS[2], ARGV[1] .. ':mean') or 0
  mean = (mean * (held - count) + bytes) / held
  redis.call('HSET', KEYS[2], ARGV[1] .. ':mean', mean)
  redis.call('XTRIM', KEYS[1], 'MAXLEN', string.format('%d', math.max(count, ARGV[2] / mean)))
end
"""
# KEYS: the stream. ARGV: a time in ms, and the end offset. A binary search, since stamps never fall.
_OFFSET_AT = """
local low, high = 0, tonumber(ARGV[2])
while low < high do
  local middle = math.floor((low + high) / 2)
  local entry = redis.call('XRANGE', KEYS[1], string.format('1-%d', middle), '+', 'COUNT', 1)[1]
  if entry and tonumber(entry[2][1]) < tonumber(ARGV[1]) then low = middle + 1 else high = middle end
end
return low
"""


class _Streams:
    def __init__(self, settings: Settings) -> None:
        self._prefix = f"{settings.prefix}:log"
        self._counters = f"{self._prefix}:ends"
        self._cap = int(settings.worker.output_megabytes * 1e6)

    def _stream(self, partition: str) -> str:
        return f"{self._prefix}:{parse_partition(partition)[0]}"

    def _appends(self, messages: Iterable[Message]) -> Iterator[tuple[Any, ...]]:
        for topic, same in groupby(messages, lambda message: message.topic):
            keys, cap = (self._stream(partition_name(topic)), self._counters), self._cap * (topic in OUTPUTS)
            size = _RUNS_A_WRITE if topic == Topic.RUNS else _RECORDS_A_WRITE
            while values := [message.value for message in islice(same, size)]:
                yield "EVAL", _APPEND, 2, *keys, topic.value, cap, *values


def _ends(topics: Iterable[Topic], counters: Any) -> Offsets:
    return {partition_name(topic): int(counters.get(topic.encode(), 0)) for topic in topics}


def _columns(entries: Any) -> tuple[list[int], list[int], list[bytes]]:
    """Offsets, times and values."""
    fields = [field for _, entry in entries for field in entry.items()]
    return (
        [int(entry_id[2:]) for entry_id, _ in entries],
        [int(ms) for ms, _ in fields],
        [value for _, value in fields],
    )


class StreamsLog(_Streams):
    retention_s = 0.0  # the log lives and dies with the state, so it cannot rebuild it

    def __init__(self, settings: Settings, client: redis.asyncio.Redis) -> None:
        super().__init__(settings)
        self._redis: Any = client

    async def open(self) -> None:
        await self._redis.ping()

    async def close(self) -> None:
        """The connection is the worker's to close."""

    async def publish(self, messages: Sequence[Message]) -> None:
        for command in self._appends(messages):
            await self._redis.execute_command(*command)

    async def ends(self, topics: Iterable[Topic], *, recount: bool = False) -> Offsets:
        return _ends(topics, await self._redis.hgetall(self._counters))

    async def offsets_at(self, time_ms: int, ends: Offsets) -> Offsets:
        return {
            name: await self._redis.eval(_OFFSET_AT, 1, self._stream(name), time_ms, ends[name])
            for name in ends
        }

    def reader(self) -> "StreamsLog":
        return self

    async def read(self, start: Offsets, stop: Offsets) -> list[Batch]:
        return [
            await self._read(name, at, end) for name, end in stop.items() if (at := start.get(name, 0)) < end
        ]

    async def _read(self, name: str, start: int, stop: int) -> Batch:
        """In growing pages, so that large records are noticed before many have been fetched."""
        batch, size, page = Batch(name, [], [], [], start), 0, 4
        while batch.next_offset < stop and size < _BYTES_A_READ:
            entries = await self._redis.xrange(
                self._stream(name), f"1-{batch.next_offset}", f"1-{stop - 1}", page
            )
            offsets, times_ms, values = _columns(entries)
            next_offset = offsets[-1] + 1 if len(offsets) == page else stop
            batch = Batch(
                name, batch.offsets + offsets, batch.times_ms + times_ms, batch.values + values, next_offset
            )
            size += sum(map(len, values)) + _RECORD_OVERHEAD * len(values)
            page = max(1, min(8 * page, _LONGEST_PAGE, _BYTES_A_READ * len(batch.values) // max(size, 1)))
        return batch

    async def trim(self, before: Offsets) -> None:
        for name, offset in before.items():
            await self._redis.xtrim(self._stream(name), minid=f"1-{offset}", approximate=False)

    async def mark(self, offsets: Offsets) -> None:
        if offsets:
            await self._redis.hset(f"{self._prefix}:marks", mapping=offsets)

    async def marks(self) -> Offsets:
        return {
            name.decode(): int(at)
            for name, at in (await self._redis.hgetall(f"{self._prefix}:marks")).items()
        }

    async def announce(self, shards: Iterable[int]) -> None:
        await self._redis.zadd(f"{self._prefix}:shards", {str(shard): shard for shard in shards})

    async def take(self) -> list[int]:
        taken = await self._redis.bzpopmin(f"{self._prefix}:shards", timeout=1)
        return [int(taken[1])] if taken else []


class StreamsConnection(_Streams):
    def __init__(self, settings: Settings, client: redis.Redis) -> None:
        super().__init__(settings)
        self._redis: Any = client

    def publish(self, messages: Iterable[Message]) -> None:
        for command in self._appends(messages):
            self._redis.execute_command(*command)

    def ends(self, topics: Iterable[Topic]) -> Offsets:
        return _ends(topics, self._redis.hgetall(self._counters))

    def follow(self, topic: Topic, start: Offsets) -> Iterator[list[Delivery]]:
        name = partition_name(topic)
        position = start.get(name)
        while True:
            after = f"1-{position - 1}" if position else "0-0"
            self._redis.xread({self._stream(name): after}, count=1, block=200)
            offsets, _, values = _columns(
                self._redis.xrange(self._stream(name), f"1-{position or 0}", "+", 1000)
            )
            deliveries = []
            for offset, value in zip(offsets, values, strict=True):
                deliveries.append(Delivery(name, offset, value, 0 if position is None else offset - position))
                position = offset + 1
            yield deliveries

    def close(self) -> None:
        self._redis.close()

"""The leader's loop: apply the inputs up to the next cycle, run that cycle, go on."""

import asyncio
import time
from datetime import UTC, datetime

import msgspec
import structlog

from processors.quality import LOOKBACK_H
from processors.state.history import PAST_H
from streamer.log.interface import INPUTS, Batch, Message, Offsets, Reader, Topic, of_topics, partition_name
from streamer.messages.decoding import FUTURE_S, UNUSABLE, rejection
from streamer.messages.types import Cycle
from streamer.monitoring import metrics
from streamer.storage.mirror import REPORTS, RUNS
from streamer.storage.transaction import FencedError, drain_outbox
from streamer.times import hour_of, stamp
from streamer.worker.ingest import Ingest
from streamer.worker.runtime import Runtime
from streamer.worker.schedule import Schedule
from streamer.worker.shards import Shards
from streamer.worker.station_list import StationList
from streamer.worker.verifier import Verifier
from streamer.worker.warming import warm

CYCLES = partition_name(Topic.CYCLES)
IDLE_S = 0.04
_OFFER_AGAIN_S = 1


class Leader:
    def __init__(self, runtime: Runtime, reader: Reader, ingest: Ingest, shards: Shards) -> None:
        self._runtime, self._reader, self._ingest, self._shards = runtime, reader, ingest, shards
        self._schedule = Schedule(runtime, reader, ingest)
        self._stations = StationList(runtime)
        self._verifier = Verifier(runtime, ingest.touched_hours)
        self._patience_s = runtime.settings.worker.lease_seconds / 2  # before it does a stuck worker's part
        self._marks: Offsets = {}
        self._known: bytes | None = None

    async def run(self) -> None:
        self._marks = await self._runtime.log.marks()
        while True:
            try:
                busy = await self._step()
            except FencedError:
                continue
            self._known = self._runtime.mirror.content
            self._runtime.health.outages.pop("leading", None)
            if not busy:
                await self._verifier.score_now_and_then()
                await asyncio.sleep(IDLE_S)

    async def _step(self) -> bool:
        runtime = self._runtime
        mirror = await runtime.current()
        if mirror.content is None:
            await warm(runtime, self._reader, self._stations, rebuilding=any(self._marks.values()))
        if mirror.content != self._known:  # a head that we did not write may have left output behind
            await drain_outbox(runtime.redis, runtime.keys, runtime.log)
        if mirror.head.is_open:
            await self._finish_cycle()
            return True
        await self._stations.follow()
        settled = await runtime.log.ends((*INPUTS, Topic.CYCLES))
        await self._notice_recreated_topics(settled)
        ends = settled
        if behind := any(mirror.head.offsets.get(name, 0) < end for name, end in settled.items()):
            ends = await runtime.log.ends((*INPUTS, Topic.CYCLES))
        if orders := await self._reader.read(mirror.head.offsets, {CYCLES: ends[CYCLES]}):
            await self._follow(orders[0], ends)
            return True
        due = await self._schedule.next(of_topics(settled, *INPUTS), ends)
        if isinstance(due, Cycle):
            return await self._order(due) or await self._apply(of_topics(settled, *INPUTS))
        return behind and await self._apply(due)

    async def _order(self, cycle: Cycle) -> bool:
        """Writes a cycle to the log, to be followed like any other. False if no model can serve."""
        runtime, last = self._runtime, self._runtime.mirror.head.cycle
        cycle.versions = await asyncio.to_thread(runtime.models.usable, None, last and last.versions)
        if cycle.versions:
            await runtime.log.publish([Message(Topic.CYCLES, None, msgspec.json.encode(cycle))])
        return bool(cycle.versions)

    async def _follow(self, orders: Batch, ends: Offsets) -> None:
        if not orders.values:
            return await self._pass(orders.next_offset)
        offset, logged_ms, content = orders.offsets[0], orders.times_ms[0], orders.values[0]
        try:
            cycle = msgspec.json.decode(content, type=Cycle)
            if cycle.issue_time.timestamp() > logged_ms / 1000 + FUTURE_S:
                raise ValueError("the issue time is in the future")
        except UNUSABLE as error:
            return await self._pass(offset + 1, rejection(CYCLES, offset, content, error))
        if await self._apply(
            {name: min(cycle.offsets.get(name, 0), end) for name, end in of_topics(ends, *INPUTS).items()}
        ):
            return None
        last = self._runtime.mirror.head.cycle
        if last is None or (cycle.issue_time, cycle.revision) > (last.issue_time, last.revision):
            cycle.due = cycle.due or datetime.fromtimestamp(logged_ms / 1000, UTC)
            return await self._open(cycle, offset)
        if cycle.cause != "replay":  # a deposed leader wrote it twice
            return await self._pass(offset + 1)
        cause = f"forecasts have been issued up to {stamp(last.issue_time)}, and none is ever rewritten"
        return await self._pass(offset + 1, rejection(CYCLES, offset, content, cause))

    async def _apply(self, stop: Offsets) -> bool:
        """Applies one batch of the inputs before `stop`. False if there are none."""
        applied = self._runtime.mirror.head.offsets
        repeated = {name: min(end, self._marks.get(name, 0)) for name, end in stop.items()}
        silent = any(applied.get(name, 0) < end for name, end in repeated.items())
        batches = await self._reader.read(applied, repeated if silent else stop)
        if batches:
            await self._ingest.apply(batches, silent=silent)
            await self._mark()
        return bool(batches)

    async def _pass(self, next_offset: int, *output: Message) -> None:
        mirror = self._runtime.mirror
        transaction = self._runtime.transaction(silent=next_offset <= self._marks.get(CYCLES, 0))
        transaction.output += output
        async with mirror.lock:
            await mirror.commit(transaction, offsets=mirror.head.offsets | {CYCLES: next_offset})
        await transaction.publish()
        await self._mark()

    async def _open(self, cycle: Cycle, offset: int) -> None:
        runtime, mirror, head = self._runtime, self._runtime.mirror, self._runtime.mirror.head
        cycle.versions = await asyncio.to_thread(
            runtime.models.usable, cycle.versions, head.cycle and head.cycle.versions
        )
        issue, transaction = hour_of(cycle.issue_time), runtime.transaction()
        for shard in mirror.shards if cycle.versions else ():
            transaction.writes.set(runtime.keys.pending(shard), transaction.token)
        async with mirror.lock:
            mirror.forget_before(REPORTS, issue - PAST_H - LOOKBACK_H)
            mirror.forget_before(RUNS, issue - LOOKBACK_H)
            await mirror.commit(
                transaction,
                offsets=head.offsets | {CYCLES: offset + 1},
                triggered=head.triggered | ({cycle.run[0]: hour_of(cycle.run[1])} if cycle.run else {}),
                cycle=cycle,
                cycles=head.cycles + 1,
                is_open=True,
                silent=offset < self._marks.get(CYCLES, 0),
            )

    async def _finish_cycle(self) -> None:
        runtime, mirror, started = self._runtime, self._runtime.mirror, time.monotonic()
        cycle, opened = mirror.head.cycle, mirror.content
        assert cycle
        await self._await_shards()
        # Workers publish what they commit. Give them a moment, lest most messages go out twice.
        deadline = time.monotonic() + self._patience_s
        while await runtime.redis.exists(runtime.keys.outbox) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        await drain_outbox(runtime.redis, runtime.keys, runtime.log)
        seconds = time.monotonic() - started
        async with mirror.lock:
            if not mirror.matches(opened):
                raise FencedError
            await mirror.commit(runtime.transaction(), is_open=False)
        await self._mark()
        await self._verifier.score()
        metrics.CYCLES.labels(cycle.cause).inc()
        metrics.CYCLE_SECONDS.observe(seconds)
        details = {"issue_time": stamp(cycle.issue_time), "cause": cycle.cause, "versions": cycle.versions}
        structlog.get_logger().info("cycle", **details, seconds=round(seconds, 3))

    async def _await_shards(self) -> None:
        runtime, shards = self._runtime, list(self._runtime.mirror.shards)
        moved_at, offered_at = time.monotonic(), 0.0
        while shards:
            tokens = await runtime.redis.mget(map(runtime.keys.pending, shards))
            now = time.monotonic()
            if not all(tokens):
                shards, moved_at = [shard for shard, token in zip(shards, tokens, strict=True) if token], now
            elif len(runtime.mirror.shards) == 1 or now - moved_at > self._patience_s:
                await asyncio.gather(*map(self._shards.forecast, shards))
                await asyncio.sleep(0.001)
            elif not offered_at or now - max(offered_at, moved_at) > _OFFER_AGAIN_S:
                await runtime.log.announce(shards)
                offered_at = now
            else:
                await asyncio.sleep(0.01)

    async def _mark(self) -> None:
        applied = self._runtime.mirror.head.offsets
        marks = self._marks | {name: at for name, at in applied.items() if at > self._marks.get(name, 0)}
        if marks != self._marks:
            await self._runtime.log.mark(marks)
            self._marks = marks

    async def _notice_recreated_topics(self, ends: Offsets) -> None:
        """A partition that is shorter than what we applied from it, or is gone, has been made anew."""
        mirror = self._runtime.mirror
        kept = {name: at for name, at in mirror.head.offsets.items() if at <= ends.get(name, 0)}
        if shrunk := mirror.head.offsets.keys() - kept.keys():
            structlog.get_logger().warning(
                "reading partitions from their start again", partitions=sorted(shrunk)
            )
            self._marks = {name: at for name, at in self._marks.items() if name not in shrunk}
            transaction = self._runtime.transaction()
            transaction.writes.hdel(self._runtime.keys.archived, *shrunk)
            async with mirror.lock:
                await mirror.commit(transaction, offsets=kept)

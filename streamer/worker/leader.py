"""The leader's loop: apply the inputs up to the next cycle, run that cycle, go on.

A step looks at one head and makes at most one commit, which fails if that head has been replaced.
"""

import asyncio
from datetime import UTC, datetime

import msgspec
import structlog

from streamer.log.interface import CYCLES, FOLLOWED, INPUTS, Batch, Message, Offsets, Reader, Topic, of_topics
from streamer.messages.decoding import FUTURE_S
from streamer.messages.rejecting import UNUSABLE, rejection
from streamer.messages.types import Cycle
from streamer.storage.layout import Head
from streamer.storage.transaction import FencedError, drain_outbox
from streamer.times import stamp
from streamer.worker.cycles import Cycles
from streamer.worker.ingest import Ingest
from streamer.worker.runtime import Runtime
from streamer.worker.schedule import Schedule
from streamer.worker.shards import Shards
from streamer.worker.station_list import StationList
from streamer.worker.verifier import Verifier
from streamer.worker.warming import warm

IDLE_S = 0.04


class Leader:
    def __init__(self, runtime: Runtime, reader: Reader, ingest: Ingest, shards: Shards) -> None:
        self._runtime, self._reader, self._ingest = runtime, reader, ingest
        self._cycles = Cycles(runtime, shards)
        self._schedule = Schedule(runtime, reader, ingest)
        self._stations = StationList(runtime)
        self._verifier = Verifier(runtime, ingest.touched_hours)
        self._marks: Offsets = {}  # output is out up to here, even if the state is lost

    async def run(self) -> None:
        runtime, own_token = self._runtime, None
        self._marks = await runtime.log.marks()
        while True:
            head = (await runtime.current()).head
            if head.token != own_token and not head.is_open:  # its writer may have left output behind
                await drain_outbox(runtime.redis, runtime.keys, runtime.log)
            try:
                busy = await self._step(head)
            except FencedError:
                own_token = None
                continue
            own_token = runtime.mirror.head.token
            runtime.health.outages.pop("leading", None)
            if not busy:
                await self._verifier.score_now_and_then()
                await asyncio.sleep(IDLE_S)

    async def _step(self, head: Head) -> bool:
        """False if there was nothing to do."""
        if not head.token:
            await warm(self._runtime, self._reader, self._stations, rebuilding=any(self._marks.values()))
        elif head.is_open:
            await self._cycles.finish(head)
            await self._mark(head.offsets)
            await self._verifier.score()
        elif not await self._stations.follow(head):
            return await self._advance(head)
        return True

    async def _advance(self, head: Head) -> bool:
        ends = settled = await self._runtime.log.ends(FOLLOWED)
        if any(at > settled.get(name, 0) for name, at in head.offsets.items()):
            await self._start_recreated_partitions_over(head)
            return True
        if any(head.offsets.get(name, 0) < end for name, end in settled.items()):
            ends = await self._runtime.log.ends(FOLLOWED)
        if orders := await self._reader.read(head.offsets, {CYCLES: ends[CYCLES]}):
            await self._follow(head, orders[0], ends)
            return True
        settled = of_topics(settled, *INPUTS)
        due = await self._schedule.next(head, settled, ends)
        if isinstance(due, Cycle):
            return await self._order(head, due) or await self._apply(head, settled)
        return await self._apply(head, due)

    async def _order(self, head: Head, cycle: Cycle) -> bool:
        """Writes a cycle to the log, to be followed like any other. False if no model can serve."""
        cycle.versions = await asyncio.to_thread(self._runtime.models.usable, None, head.versions)
        if cycle.versions:
            await self._runtime.log.publish([Message(Topic.CYCLES, None, msgspec.json.encode(cycle))])
        return bool(cycle.versions)

    async def _follow(self, head: Head, orders: Batch, ends: Offsets) -> None:
        if not orders.values:
            return await self._pass(head, orders.next_offset)
        offset, logged_ms, content = orders.offsets[0], orders.times_ms[0], orders.values[0]
        try:
            cycle = msgspec.json.decode(content, type=Cycle)
            if cycle.issue_time.timestamp() > logged_ms / 1000 + FUTURE_S:
                raise ValueError("the issue time is in the future")
        except UNUSABLE as error:
            return await self._pass(head, offset + 1, rejection(CYCLES, offset, content, error))
        if cycle.offsets.keys() - ends.keys():
            ends = await self._runtime.log.ends(FOLLOWED, recount=True)
        cut = {name: min(cycle.offsets.get(name, 0), end) for name, end in of_topics(ends, *INPUTS).items()}
        if await self._apply(head, cut):
            return None
        last = head.cycle
        if last is None or (cycle.issue_time, cycle.revision) > (last.issue_time, last.revision):
            cycle.due = cycle.due or datetime.fromtimestamp(logged_ms / 1000, UTC)
            return await self._cycles.open(head, cycle, offset, silent=offset < self._marks.get(CYCLES, 0))
        if cycle.cause != "replay":  # a deposed leader wrote it twice
            return await self._pass(head, offset + 1)
        cause = f"forecasts have been issued up to {stamp(last.issue_time)}, and none is ever rewritten"
        return await self._pass(head, offset + 1, rejection(CYCLES, offset, content, cause))

    async def _apply(self, head: Head, stop: Offsets) -> bool:
        """Applies one batch of the inputs before `stop`. False if there are none."""
        repeated = {name: min(end, self._marks.get(name, 0)) for name, end in stop.items()}
        silent = any(head.offsets.get(name, 0) < end for name, end in repeated.items())
        batches = await self._reader.read(head.offsets, repeated if silent else stop)
        if batches:
            await self._mark(await self._ingest.apply(head, batches, silent=silent))
        return bool(batches)

    async def _pass(self, head: Head, next_offset: int, *output: Message) -> None:
        offsets, silent = head.offsets | {CYCLES: next_offset}, next_offset <= self._marks.get(CYCLES, 0)
        async with self._runtime.changing(head, silent=silent) as (mirror, transaction):
            transaction.send(*output)
            await mirror.commit(transaction, offsets=offsets)
        await self._mark(offsets)

    async def _mark(self, done: Offsets) -> None:
        marks = self._marks | {name: at for name, at in done.items() if at > self._marks.get(name, 0)}
        if marks != self._marks:
            await self._runtime.log.mark(marks)
            self._marks = marks

    async def _start_recreated_partitions_over(self, head: Head) -> None:
        """A partition that is shorter than what we applied from it, or is gone, has been made anew."""
        ends = await self._runtime.log.ends(FOLLOWED, recount=True)
        kept = {name: at for name, at in head.offsets.items() if at <= ends.get(name, 0)}
        if shrunk := sorted(head.offsets.keys() - kept.keys()):
            structlog.get_logger().warning("reading partitions from their start again", partitions=shrunk)
            self._marks = {name: at for name, at in self._marks.items() if name not in shrunk}
            async with self._runtime.changing(head) as (mirror, transaction):
                transaction.writes.hdel(self._runtime.keys.archived, *shrunk)
                await mirror.commit(transaction, offsets=kept)

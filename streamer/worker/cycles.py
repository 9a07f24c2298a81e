"""Opening a cycle, sharing out its shards, and closing it when they are all out."""

import asyncio
import time

import structlog

from processors.quality import LOOKBACK_H
from processors.state.history import PAST_H
from streamer.log.interface import CYCLES
from streamer.messages.types import Cycle
from streamer.monitoring import metrics
from streamer.storage.layout import Head
from streamer.storage.mirror import REPORTS, RUNS
from streamer.storage.transaction import drain_outbox
from streamer.times import hour_of, stamp
from streamer.worker.runtime import Runtime
from streamer.worker.shards import Shards

_OFFER_AGAIN_S = 1


class Cycles:
    def __init__(self, runtime: Runtime, shards: Shards) -> None:
        self._runtime, self._shards = runtime, shards
        self._patience_s = runtime.settings.worker.lease_seconds / 2  # before we do a stuck worker's part

    async def open(self, head: Head, cycle: Cycle, offset: int, *, silent: bool) -> None:
        runtime, issue = self._runtime, hour_of(cycle.issue_time)
        cycle.versions = await asyncio.to_thread(runtime.models.usable, cycle.versions, head.versions)
        async with runtime.changing(head) as (mirror, transaction):
            for shard in mirror.shards if cycle.versions else ():
                transaction.writes.set(runtime.keys.pending(shard), transaction.token)
            since = max(hour_of(head.cycle.issue_time) if head.cycle else issue - 1, issue - PAST_H)
            suspects = mirror.windows[REPORTS].suspects(range(since + 1, issue + 1), len(mirror.network))
            mirror.forget_before(REPORTS, issue - PAST_H - LOOKBACK_H)
            mirror.forget_before(RUNS, issue - LOOKBACK_H)
            await mirror.commit(
                transaction,
                offsets=head.offsets | {CYCLES: offset + 1},
                triggered=head.triggered | ({cycle.run[0]: hour_of(cycle.run[1])} if cycle.run else {}),
                cycle=cycle,
                cycles=head.cycles + 1,
                is_open=True,
                silent=silent,
            )
        for labels, count in (+suspects).items():
            metrics.DROPPED.labels(*labels).inc(count)

    async def finish(self, head: Head) -> None:
        runtime, started = self._runtime, time.monotonic()
        assert head.cycle
        await self._await_shards()
        # Workers publish what they commit. Give them a moment, lest most messages go out twice.
        deadline = time.monotonic() + self._patience_s
        while await runtime.redis.exists(runtime.keys.outbox) and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.005)
        await drain_outbox(runtime.redis, runtime.keys, runtime.log)
        seconds = time.monotonic() - started
        async with runtime.changing(head) as (mirror, transaction):
            await mirror.commit(transaction, is_open=False)
        metrics.CYCLES.labels(head.cycle.cause).inc()
        metrics.CYCLE_SECONDS.observe(seconds)
        details = {"issue_time": stamp(head.cycle.issue_time), "cause": head.cycle.cause, **head.versions}
        structlog.get_logger().info("cycle", **details, seconds=round(seconds, 3))

    async def _await_shards(self) -> None:
        runtime, shards = self._runtime, list(self._runtime.mirror.shards)
        moved_at, offered_at, is_stuck = time.monotonic(), 0.0, False
        while shards:
            tokens = await runtime.redis.mget(map(runtime.keys.pending, shards))
            now = time.monotonic()
            if not all(tokens):
                shards, moved_at = [shard for shard, token in zip(shards, tokens, strict=True) if token], now
            elif is_stuck or len(runtime.mirror.shards) == 1:
                await asyncio.gather(*map(self._shards.forecast, shards))
                await asyncio.sleep(0.001)
            elif not offered_at or now - max(offered_at, moved_at) > _OFFER_AGAIN_S:
                await runtime.log.announce(shards)
                offered_at = now
            else:
                is_stuck = now - moved_at > self._patience_s
                await asyncio.sleep(0.01)

"""Scoring issued forecasts as their observations arrive. The leader does this between cycles."""

import time
from collections import defaultdict

import numpy as np

from processors import verification
from processors.arrays import Floats, missing
from processors.state.derived import Derived
from processors.state.history import PAST_H, Cases
from processors.targets import TARGETS, Target
from streamer.storage.layout import EXPIRY_S, unpack
from streamer.times import hour_of
from streamer.worker.runtime import Runtime

_BETWEEN_CYCLES_S = 30


class Verifier:
    """An hour's sums are worked out afresh and overwritten, so scoring it twice counts it once."""

    def __init__(self, runtime: Runtime, touched_hours: set[int]) -> None:
        self._runtime, self._touched = runtime, touched_hours
        self._scored_at: float | None = None

    async def score_now_and_then(self) -> None:
        if self._scored_at is None or (
            self._touched and time.monotonic() - self._scored_at > _BETWEEN_CYCLES_S
        ):
            await self.score()

    async def score(self) -> None:
        head = self._runtime.mirror.head
        if head.cycle:
            issue = hour_of(head.cycle.issue_time)
            if self._scored_at is None:  # the last leader may have left hours unscored
                self._touched.update(range(issue - PAST_H, issue + 2))
            for target in head.versions:
                await self._score(TARGETS[target], issue)
            self._touched -= {hour for hour in self._touched if hour <= issue}
        self._scored_at = time.monotonic()

    async def _score(self, target: Target, issue: int) -> None:
        redis, keys = self._runtime.redis, self._runtime.keys
        sums: dict[int, Floats] = defaultdict(lambda: np.zeros(verification.SHAPE))
        writes = redis.pipeline()
        for shard in self._runtime.mirror.shards:
            key = keys.issued(target.name, shard)
            leads = defaultdict(list)
            for field in await redis.hkeys(key):
                hour, lead = map(int, field.split(b":"))
                leads[hour].append(lead)
            for hour in self._touched & leads.keys():
                rows = await redis.hmget(key, [f"{hour}:{lead}" for lead in leads[hour]])
                sums[hour] += self._sums(target, shard, hour, leads[hour], rows)
            if closed := [
                f"{h}:{n}" for h in leads if h < issue - verification.LATEST_REPORT_H for n in leads[h]
            ]:
                writes.hdel(key, *closed)
        key = keys.scores(target.name)
        if sums:
            writes.hset(key, mapping={hour: each.tobytes() for hour, each in sums.items()}).expire(
                key, EXPIRY_S
            )
        if old := [hour for hour in await redis.hkeys(key) if int(hour) <= issue - PAST_H]:
            writes.hdel(key, *old)
        await writes.execute()

    def _sums(self, target: Target, shard: int, hour: int, leads: list[int], rows: list[bytes]) -> Floats:
        mirror = self._runtime.mirror
        stations = mirror.stations_of(shard)
        kept = missing(len(rows), len(verification.SYSTEMS) + 1, len(stations))
        for row, content in zip(kept, rows, strict=True):
            values = unpack(content, np.float32)
            row[:, : values.shape[1]] = values
        cases = Cases.product(np.asarray(stations), np.array([hour]))
        observed = target.truth(Derived(mirror.snapshot(hour)), mirror.network, cases, range(1))[:, 0]
        return verification.error_sums(target, kept, np.array(leads), observed)

"""Deciding when a cycle is due, and where it cuts the log. Only this reads the clock for the leader."""

import time
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

import msgspec

from processors.state.history import PAST_H
from processors.state.records import HOUR_S
from streamer.log.interface import INPUTS, Batch, Offsets, Reader, Topic, of_topics
from streamer.messages.decoding import Decoded, RunValues
from streamer.messages.rejecting import UNUSABLE
from streamer.messages.types import Cycle, RunHeader
from streamer.storage.layout import Head
from streamer.times import hour_of, time_of
from streamer.worker.ingest import Ingest
from streamer.worker.runtime import Runtime

_header = msgspec.json.Decoder(RunHeader).decode


class _Trigger(NamedTuple):
    time_ms: int
    partition: str
    offset: int
    run: RunValues


class Schedule:
    def __init__(self, runtime: Runtime, reader: Reader, ingest: Ingest) -> None:
        self._runtime, self._reader, self._ingest = runtime, reader, ingest

    async def next(self, head: Head, settled: Offsets, ends: Offsets) -> Cycle | Offsets:
        """The next cycle if one is due, else how far the inputs may be applied.

        `settled` was read before `ends`, so no trigger that we have yet to see can come before it.
        """
        log = self._runtime.log
        ends = of_topics(ends, *INPUTS)
        batches = await self._reader.read(head.offsets, of_topics(ends, Topic.RUNS))
        triggers = (self._first_trigger(head, batch) for batch in batches)
        trigger = min(filter(None, triggers), default=None, key=lambda each: each[:3])
        hour = self._scheduled_hour(head, settled)
        due_ms = min(trigger.time_ms if trigger else inf, inf if hour is None else self._due_ms(hour))
        # Past the last notification read from a partition that holds more, there may be an earlier trigger.
        for batch in sorted(batches, key=lambda batch: batch.times_ms[-1:]):
            unread = batch.next_offset < ends[batch.partition]
            if unread and max(batch.times_ms, default=0) < due_ms:
                cut = await log.offsets_at(max(batch.times_ms, default=0), ends)
                return cut | {batch.partition: batch.next_offset}
        if trigger and trigger.time_ms == due_ms:
            return await self._run_cycle(head, trigger, ends)
        if hour is not None:
            # The very first cycle takes all that there is, however far into the hour the daemon starts.
            cut = await log.offsets_at(int(due_ms), ends) if head.cycle else settled
            return Cycle(time_of(hour), "schedule", cut, due=_time(int(due_ms)))
        return settled

    def _first_trigger(self, head: Head, batch: Batch) -> _Trigger | None:
        """The first usable notification of a run newer than any of its model's that has caused a cycle."""
        for offset, time_ms, content in zip(batch.offsets, batch.times_ms, batch.values, strict=True):
            try:
                header = _header(content)
                is_new = header.run_time and hour_of(header.run_time) > head.triggered.get(
                    header.model, -(2**31)
                )
            except UNUSABLE:
                continue
            if header.trigger and is_new:
                decoded = Decoded(self._runtime.mirror.network, self._ingest.admission())
                decoded.add(Batch(batch.partition, [offset], [time_ms], [content], offset + 1))
                if decoded.runs:
                    return _Trigger(time_ms, batch.partition, offset, decoded.runs[0])
        return None

    async def _run_cycle(self, head: Head, trigger: _Trigger, ends: Offsets) -> Cycle:
        last, run = head.cycle, trigger.run
        cut = await self._runtime.log.offsets_at(
            trigger.time_ms + 1, await self._runtime.log.ends(INPUTS, recount=True)
        )
        # Another notification stamped in the same millisecond keeps its own turn.
        cut |= await self._runtime.log.offsets_at(trigger.time_ms, of_topics(ends, Topic.RUNS))
        cut[trigger.partition] = trigger.offset + 1
        issue_time, revision = time_of(run.available_s // HOUR_S), 0
        if last and last.issue_time >= issue_time:
            issue_time, revision = last.issue_time, last.revision + 1
        return Cycle(
            issue_time, "run", cut, revision, _time(trigger.time_ms), run=(run.model, time_of(run.run_hour))
        )

    def _due_ms(self, hour: int) -> int:
        return int((hour * HOUR_S + self._runtime.settings.forecast.wait_minutes * 60) * 1000)

    def _scheduled_hour(self, head: Head, settled: Offsets) -> int | None:
        """The earliest scheduled hour that has come and has had no cycle.

        There is none while the state holds nothing recent, so replaying old data sets off no timer.
        """
        now = time.time()
        this_hour = int(now // HOUR_S)
        newest = max(head.newest.values(), default=0) // HOUR_S
        if this_hour - newest > PAST_H:
            return None
        if head.cycle is None:
            caught_up = all(head.offsets.get(name, 0) >= end for name, end in settled.items())
            candidates = range(this_hour - 24, this_hour + 1)[::-1] if caught_up else range(0)
        else:
            candidates = range(max(hour_of(head.cycle.issue_time) + 1, this_hour - PAST_H), this_hour + 1)
        hours = self._runtime.settings.forecast.issue_hours
        # Hours that were due before a replay's last cycle was even ordered have not been missed.
        since_ms = (
            head.cycle.due.timestamp() * 1000
            if head.cycle and head.cycle.cause == "replay" and head.cycle.due
            else 0
        )
        due = (
            hour for hour in candidates if hour % 24 in hours and since_ms < self._due_ms(hour) <= now * 1000
        )
        return next(due, None)


def _time(ms: int) -> datetime:
    return datetime.fromtimestamp(ms / 1000, UTC)

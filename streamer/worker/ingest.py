"""Applying input messages to the state. Only the leader does this."""

import asyncio
from collections.abc import Callable

import msgspec

from processors.state.records import RUN_HOUR, model_variable
from streamer.alerts.desk import Desk
from streamer.log.interface import Batch, Offsets
from streamer.messages.decoding import Decoded, RunValues
from streamer.messages.rejecting import RefusalError
from streamer.monitoring import metrics
from streamer.storage.layout import Head
from streamer.storage.mirror import REPORTS, RUNS
from streamer.worker.runtime import Runtime

MAX_MODELS = 16
MAX_STORED_RUN_VARIABLES = 600
MAX_WAITING_NOTICES = 1000


class Ingest:
    def __init__(self, runtime: Runtime, desk: Desk) -> None:
        self._runtime, self._desk = runtime, desk
        self.touched_hours: set[int] = set()  # whose reports have changed; the verifier empties it
        self.unarchived_bytes = 0

    async def apply(self, head: Head, batches: list[Batch], *, silent: bool) -> Offsets:
        """Returns the offsets reached."""
        runtime = self._runtime
        offsets = head.offsets | {batch.partition: batch.next_offset for batch in batches}
        async with runtime.changing(head, silent=silent) as (mirror, transaction):
            decoded = Decoded(mirror.network, self.admission())
            await asyncio.to_thread(self._decode, decoded, batches)
            await self._desk.on_reports(transaction, decoded.reports)
            self._merge(decoded)
            if decoded.notices:
                room = MAX_WAITING_NOTICES - await runtime.redis.hlen(runtime.keys.notices)
                for notice in decoded.notices[: max(room, 0)]:
                    origin = f"{notice.partition}:{notice.offset}"
                    transaction.writes.hset(runtime.keys.notices, origin, msgspec.msgpack.encode(notice))
                for notice in decoded.notices[max(room, 0) :]:
                    decoded.rejected.append(
                        notice.rejected(f"{MAX_WAITING_NOTICES} runs already wait to be read")
                    )
            transaction.send(*decoded.rejected)
            await mirror.commit(transaction, offsets=offsets)
        self._count(batches, decoded)
        return offsets

    def admission(self) -> Callable[[RunValues], None]:
        """A check that refuses runs whose new names would let the state grow without bound."""
        stored = set(self._runtime.mirror.windows[RUNS].variables)

        def admit(run: RunValues) -> None:
            names = stored | {model_variable(run.model, name) for name in (*run.values, RUN_HOUR)}
            if (
                len(names) > MAX_STORED_RUN_VARIABLES
                or len({name.partition("/")[0] for name in names}) > MAX_MODELS
            ):
                limits = f"{MAX_MODELS} NWP models and {MAX_STORED_RUN_VARIABLES} of their variables"
                raise RefusalError("too_large", f"the state holds at most {limits}")
            stored.update(names)

        return admit

    @staticmethod
    def _decode(decoded: Decoded, batches: list[Batch]) -> None:
        for batch in batches:
            decoded.add(batch)

    def _merge(self, decoded: Decoded) -> None:
        mirror = self._runtime.mirror
        for reports in decoded.reports:
            self.touched_hours.update(mirror.apply(reports.records()))
        self.touched_hours.intersection_update(mirror.windows[REPORTS].slabs)
        for run in decoded.runs:
            mirror.apply(run.records())

    def _count(self, batches: list[Batch], decoded: Decoded) -> None:
        for batch in batches:
            metrics.MESSAGES.labels(batch.topic).inc(len(batch.values))
            self.unarchived_bytes += sum(map(len, batch.values))
        for counter, counts in ((metrics.REJECTED, decoded.causes), (metrics.DROPPED, +decoded.dropped)):
            for labels, count in counts.items():
                counter.labels(*labels).inc(count)

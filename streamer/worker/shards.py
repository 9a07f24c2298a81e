"""Forecasting one shard of the open cycle. Every worker does this."""

import asyncio
from datetime import timedelta

import numpy as np

from processors.arrays import Ints
from processors.forecaster import Forecaster
from streamer.alerts.desk import Desk
from streamer.log.interface import Topic
from streamer.messages import forecasts
from streamer.monitoring import metrics
from streamer.storage import results
from streamer.storage.layout import Head
from streamer.storage.ledgers import Ledgers
from streamer.storage.transaction import FencedError, Transaction
from streamer.times import hour_of, now
from streamer.worker.runtime import Runtime
from streamer.worker.tasks import race

AT_ONCE = 2  # one waits for Redis or the log while the other computes; more only contend for the interpreter


class Shards:
    def __init__(self, runtime: Runtime, desk: Desk) -> None:
        self._runtime, self._desk = runtime, desk
        self._ledgers = Ledgers(runtime.redis, runtime.keys)
        self._room = asyncio.Semaphore(AT_ONCE)
        self._running: set[tuple[int, bytes]] = set()

    async def serve(self) -> None:
        offered: asyncio.Queue[int] = asyncio.Queue(1)  # what we have no room for is left to other workers

        async def take() -> None:
            while True:
                for shard in await self._runtime.log.take():
                    await offered.put(shard)
                self._runtime.health.outages.pop("forecasting", None)

        async def work() -> None:
            while True:
                await self.forecast(await offered.get())

        await race(take(), *(work() for _ in range(AT_ONCE)))

    async def forecast(self, shard: int) -> None:
        """Does nothing if the shard is done, or is being done here."""
        runtime = self._runtime
        async with self._room:
            token = await runtime.redis.get(runtime.keys.pending(shard))
            if token is None or (shard, token) in self._running:
                return
            self._running.add((shard, token))
            try:
                await self._forecast(shard, token)
            except FencedError:
                pass
            finally:
                self._running.remove((shard, token))

    async def _forecast(self, shard: int, token: bytes) -> None:
        # The leader applies nothing while a shard is pending. So if this one still is when we commit, all
        # that we read in between was the state at the cycle's offsets.
        runtime = self._runtime
        mirror = await runtime.current()
        head, content, network = mirror.head, mirror.content, mirror.network
        stations = mirror.stations_of(shard)
        if not head.is_open:
            return
        transaction = runtime.transaction(silent=head.silent)
        counts = {}
        for target, version in head.versions.items():
            forecaster = await asyncio.to_thread(runtime.models.forecaster, target, version, network)
            counts[target] = await self._forecast_target(transaction, head, shard, stations, forecaster)
        if not mirror.matches(content):
            raise FencedError
        transaction.writes.delete(runtime.keys.pending(shard))
        await transaction.commit(runtime.keys.pending(shard), token)
        await transaction.publish()
        for target, count in counts.items():
            metrics.FORECASTS.labels(target).inc(count)

    async def _forecast_target(
        self, transaction: Transaction, head: Head, shard: int, stations: range, forecaster: Forecaster
    ) -> int:
        runtime, cycle = self._runtime, head.cycle
        assert cycle
        assert cycle.due
        issue, emitted = hour_of(cycle.issue_time), now()
        late = emitted - cycle.due > timedelta(minutes=runtime.settings.forecast.late_after_minutes)
        ledger = await self._ledgers.take(forecaster, shard, stations, issue)
        history, wanted = runtime.mirror.snapshot(issue), self._wanted(forecaster)
        made = await asyncio.to_thread(
            forecaster.forecast, history, np.array([issue]), stations, ledger, wanted
        )
        if made is None:
            return 0
        messages = await asyncio.to_thread(dict, forecasts.encode(made, forecaster, cycle, emitted, late))
        transaction.keep_and_send(
            Topic.FORECASTS, runtime.keys.forecasts(forecaster.target.name, shard, head.cycles), messages
        )
        await self._ledgers.save(transaction, forecaster, shard, ledger, issue)
        results.save(
            transaction.writes,
            runtime.keys,
            shard=shard,
            stations=stations,
            cycle=cycle,
            forecaster=forecaster,
            made=made,
            emitted=emitted,
            late=late,
        )
        await self._desk.on_forecasts(transaction, cycle, shard, forecaster, made, late=late)
        return len(messages)

    def _wanted(self, forecaster: Forecaster) -> Ints | None:
        chosen, index = self._runtime.settings.forecast.dust_stations, forecaster.network.index
        if forecaster.target.name != "dust" or "*" in chosen:
            return None
        return np.array([index[station] for station in chosen if station in index], np.int64)

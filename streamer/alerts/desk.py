"""Where the worker hands forecasts and reports to the alert rules."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from processors import flags
from processors.alerts.episodes import Watch
from processors.alerts.rules import RECENT, Evidence, Outlooks, levels
from processors.arrays import Floats, Ints
from processors.forecaster import Forecaster, Forecasts
from processors.state.records import hour_ending
from processors.targets import Target
from streamer.alerts import metrics
from streamer.alerts.casebook import Casebook
from streamer.alerts.composing import add_drivers, compose
from streamer.alerts.controls import Controls
from streamer.alerts.delivery import couriers
from streamer.alerts.herald import announce
from streamer.alerts.layout import AlertKeys
from streamer.alerts.rulebook import Entry, rulebook
from streamer.alerts.upkeep import Upkeep
from streamer.messages.alerts import Alert
from streamer.messages.decoding import Reports
from streamer.messages.types import Cycle
from streamer.storage.layout import EXPIRY_S
from streamer.storage.transaction import Transaction
from streamer.times import hour_of
from streamer.worker.runtime import Runtime


class _Sightings(NamedTuple):
    """A batch's current reports of one target, in the order in which the log took them."""

    station: Ints
    seconds: Ints
    logged_s: Ints
    level: Floats


class Desk:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._keys, settings = runtime, AlertKeys(runtime.keys), runtime.settings
        self._rulebook = lru_cache(1)(partial(rulebook, settings.alerts, settings.forecast.dust_stations))
        metrics.initialise(settings.alerts)

    async def on_reports(self, transaction: Transaction, reports: list[Reports]) -> None:
        """The leader calls this with each batch, holding the mirror's lock, before it merges the reports."""
        if not reports:
            return
        runtime, mirror = self._runtime, self._runtime.mirror
        controls = await Controls.load(runtime.redis, self._keys)
        controls.screen(reports, mirror.network)
        casebook, entries = self._casebook(), self._rulebook(mirror.network).values()
        alerts = []
        for target in {entry.rule.target: None for entry in entries if entry.covers.any()}:
            if seen := await self._sightings(target, reports):
                for entry in entries:
                    if entry.rule.target == target:
                        alerts += await self._observe(entry, seen, casebook)
        casebook.save(transaction.writes)
        await announce(runtime, transaction, alerts, controls)

    async def on_forecasts(
        self,
        transaction: Transaction,
        cycle: Cycle,
        shard: int,
        forecaster: Forecaster,
        made: Forecasts,
        *,
        late: bool,
    ) -> None:
        """Any worker calls this for each target of a shard, while the leader applies nothing."""
        runtime, network, target = self._runtime, forecaster.network, forecaster.target
        entries = [entry for entry in self._rulebook(network).values() if entry.rule.target == target]
        if not entries:
            return
        controls, casebook = await Controls.load(runtime.redis, self._keys), self._casebook()
        stations = made.view.cases.station
        excluded = np.isin(
            stations, controls.in_force(cycle.due or cycle.issue_time).sensors(target.variable, network)
        )
        evidence = Evidence.of(made, excluded)
        steps: list[tuple[Alert, int, int]] = []
        for entry in entries:
            watch = Watch(entry.rule, await casebook.open(entry.rule.name, [shard]))
            outlooks = Outlooks(entry.rule, evidence, made.probability_of(entry.rule.threshold))
            cases = np.flatnonzero(
                entry.covers[stations] & (outlooks.alarming | np.isin(stations, list(watch.episodes)))
            )
            key = f"{_key(cycle)}/forecast"
            for case, station, outlook in zip(
                cases.tolist(), stations[cases].tolist(), outlooks.of(cases), strict=True
            ):
                if step := watch.review(station, outlook, key, excluded=bool(excluded[case])):
                    raised = int(made.flags[case]) | (flags.Flag.NO_REPORT if not outlook.latest_s else 0)
                    alert = compose(entry, network.stations[station], step, [*flags.names(raised, late=late)])
                    steps.append((alert, case, outlook.peak_lead * outlook.holds))
        # TreeSHAP would take longer than the whole cycle in a widespread event, so new episodes go first.
        explicable = sorted((step for step in steps if step[2]), key=lambda step: step[0].status != "raised")
        if wanted := explicable[: runtime.settings.alerts.explained]:
            await asyncio.to_thread(add_drivers, forecaster, made, wanted)
        heard = np.zeros(runtime.mirror.head.shard_size, "<i4")
        heard[stations % len(heard)] = evidence.heard
        transaction.writes.set(self._keys.heard(target.name, shard), heard.tobytes(), ex=EXPIRY_S)
        casebook.save(transaction.writes)
        await announce(runtime, transaction, [alert for alert, _, _ in steps], controls)

    def duties(self) -> dict[str, Callable[[], Awaitable[None]]]:
        """What the leader runs for as long as it leads."""
        return {"alerting": Upkeep(self._runtime, self._rulebook).run, **couriers(self._runtime)}

    def _casebook(self) -> Casebook:
        return Casebook(self._runtime.redis, self._keys, self._runtime.mirror.head.shard_size)

    async def _sightings(self, target: Target, reports: list[Reports]) -> _Sightings | None:
        """Leaves out what is too old to be current, or older than a report that the last cycle had."""
        mirror, ceiling = self._runtime.mirror, target.ceiling(self._runtime.mirror.network)
        parts = [
            (each.station, each.seconds, each.logged_s, levels(target, each.values, ceiling[each.station]))
            for each in reports
            if target.variable in each.values
        ]
        if not parts:
            return None
        seen = _Sightings(*map(np.concatenate, zip(*parts, strict=True)))
        hour, cycle = hour_ending(seen.seconds), mirror.head.cycle
        present = hour_of(cycle.issue_time) if cycle else hour_ending(seen.logged_s)
        current = ~np.isnan(seen.level) & (hour >= present + RECENT.start)
        if cycle and (current & (hour < present)).any():
            size = 4 * mirror.head.shard_size
            found = await self._runtime.redis.mget(self._keys.heard(target.name, n) for n in mirror.shards)
            current &= (
                hour >= np.frombuffer(b"".join(each or bytes(size) for each in found), "<i4")[seen.station]
            )
        rows = np.flatnonzero(current)
        rows = rows[np.lexsort((seen.seconds[rows], seen.logged_s[rows]))]  # partitions come one by one
        return _Sightings._make(column[rows] for column in seen)

    async def _observe(self, entry: Entry, seen: _Sightings, casebook: Casebook) -> list[Alert]:
        rule, head, network = entry.rule, self._runtime.mirror.head, self._runtime.mirror.network
        watched_by = head.cycle if head.cycle and rule.target.name in head.versions else None
        crossed = rule.crossed(seen.level)
        matters = entry.covers[seen.station] & (crossed | (watched_by is None))
        if not matters.any():
            return []
        shards = np.flatnonzero(np.bincount(seen.station[matters] // head.shard_size))
        watch = Watch(rule, await casebook.open(rule.name, shards.tolist()))
        matters &= np.isin(seen.station, [*watch.episodes, *seen.station[crossed].tolist()])
        near = rule.near(seen.level, rule.target.ceiling(network)[seen.station])
        stale_s = time.time() - self._runtime.settings.forecast.late_after_minutes * 60
        key = watched_by and f"{_key(watched_by)}/observed"
        alerts = []
        rows = zip(*(column[matters].tolist() for column in (*seen, crossed, near)), strict=True)
        for station, seconds, logged_s, level, is_crossed, is_near in rows:
            if is_crossed:
                step = watch.crossing(station, seconds, level, key or str(seconds))
            else:
                step = watch.unwatched(station, seconds, near=is_near)
            if step:
                alerts.append(
                    compose(entry, network.stations[station], step, [flags.LATE] * (logged_s < stale_s))
                )
        return alerts


def _key(cycle: Cycle) -> str:
    """Episodes are named after the last cycle, which is the same whichever report happens to come first."""
    return f"{hour_of(cycle.issue_time)}/{cycle.revision}"

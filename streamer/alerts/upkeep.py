"""What the leader does for alerts between batches: sending held ones, and acting on orders and changes."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta

import msgspec
import structlog
from msgspec.structs import replace

from processors.alerts.episodes import withdraw
from processors.flags import LATE
from processors.state.history import PAST_H
from processors.state.records import HOUR_S
from processors.stations import Network
from processors.targets import TARGETS
from streamer.alerts.casebook import Casebook
from streamer.alerts.composing import withdrawal
from streamer.alerts.controls import Controls, Exclusion, Mute
from streamer.alerts.herald import MUTED, announce
from streamer.alerts.layout import AlertKeys, decode_alert
from streamer.alerts.queries import active_alerts
from streamer.alerts.rulebook import Entry
from streamer.log.interface import INPUTS, Offsets, Topic
from streamer.messages.alerts import Alert
from streamer.storage.transaction import FencedError, Transaction, drain_outbox
from streamer.times import hour_of, now
from streamer.worker.runtime import Runtime

TICK_S = 0.5
QUIET_S = 5  # after a late cycle, for so long no other must follow before the catch-up counts as done
_NO_CONTROLS = Controls([], [])

# KEYS: a hash. ARGV: a field, and the value that it must still have.
_DELETE_UNCHANGED = (
    "if redis.call('HGET', KEYS[1], ARGV[1]) == ARGV[2] then redis.call('HDEL', KEYS[1], ARGV[1]) end"
)


class Upkeep:
    def __init__(self, runtime: Runtime, rulebook: Callable[[Network], dict[str, Entry]]) -> None:
        self._runtime, self._rulebook, self._keys = runtime, rulebook, AlertKeys(runtime.keys)
        self._late = timedelta(minutes=runtime.settings.forecast.late_after_minutes)
        self._has_run, self._checked_network = False, ""
        self._goal: Offsets | None = None
        self._goal_time = now()
        self._cycles, self._cycle_seen_at = -1, 0.0

    async def run(self) -> None:
        runtime = self._runtime
        if self._has_run:  # and failed, perhaps between committing and publishing
            await drain_outbox(runtime.redis, runtime.keys, runtime.log)
        self._has_run = True
        while True:
            try:
                await self.tick()
            except FencedError:
                await asyncio.sleep(TICK_S / 10)  # the pause between two cycles may be short
            else:
                await asyncio.sleep(TICK_S)

    async def tick(self) -> None:
        runtime, keys = self._runtime, self._keys
        controls = await Controls.load(runtime.redis, keys)
        for order in await runtime.redis.smembers(keys.unapplied):
            await self._apply(order)
        if runtime.mirror.head.network_token != self._checked_network:
            await self._withdraw_orphans()
            self._warn_of_unlisted_stations()
        if await runtime.redis.exists(keys.held) and await self._has_caught_up():
            await self._release(controls.in_force(now()))
        await self._prune(controls)

    @asynccontextmanager
    async def _turn(self) -> AsyncIterator[Transaction]:
        """A transaction that neither a batch nor a cycle runs beside. It commits if anything is written.

        Unlike `Runtime.changing` it takes whatever head it finds, or steady ingest would starve it.
        """
        mirror, transaction = self._runtime.mirror, self._runtime.transaction()
        async with mirror.lock:
            if mirror.content is None or mirror.head.is_open or not mirror.matches(mirror.content):
                raise FencedError
            yield transaction
            if transaction.writes.command_stack:
                await mirror.commit(transaction)
        await transaction.publish()

    async def _apply(self, order: bytes) -> None:
        """Takes an excluded sensor's values out of the state, and with them the alerts that rest on them."""
        mirror, exclusion = self._runtime.mirror, msgspec.json.decode(order, type=Exclusion)
        async with self._turn() as transaction:
            transaction.writes.srem(self._keys.unapplied, order)
            if (station := mirror.network.index.get(exclusion.station)) is not None:
                mirror.erase(exclusion.variable, station, exclusion.hours)
                await self._withdraw(
                    transaction,
                    lambda alert: (
                        (alert.station, TARGETS[alert.target].variable)
                        == (exclusion.station, exclusion.variable)
                    ),
                )
        structlog.get_logger().info(
            "excluded a sensor", station=exclusion.station, variable=exclusion.variable
        )

    async def _withdraw_orphans(self) -> None:
        """Nothing else would end an episode whose rule or station has been changed or removed."""
        mirror = self._runtime.mirror

        def is_orphan(alert: Alert) -> bool:
            entry, station = (
                self._rulebook(mirror.network).get(alert.rule),
                mirror.network.index.get(alert.station),
            )
            if entry is None or station is None or not entry.covers[station]:
                return True
            rule = entry.settings
            now_says = rule.target, rule.threshold, rule.severity, rule.event or rule.name
            return now_says != (alert.target, alert.threshold, alert.severity, alert.event)

        async with self._turn() as transaction:
            token = mirror.head.network_token
            await self._withdraw(transaction, is_orphan)
        self._checked_network = token

    def _warn_of_unlisted_stations(self) -> None:
        listed = {"*", *self._runtime.mirror.network.index}
        for rule in self._runtime.settings.alerts.rules:
            if unlisted := sorted((rule.stations or frozenset()) - listed):
                structlog.get_logger().warning(
                    "a rule names unlisted stations", rule=rule.name, stations=unlisted[:20]
                )

    async def _withdraw(self, transaction: Transaction, chosen: Callable[[Alert], bool]) -> None:
        runtime, head = self._runtime, self._runtime.mirror.head
        lasts = list(filter(chosen, await active_alerts(runtime)))
        casebook = Casebook(runtime.redis, self._keys, head.shard_size)
        episodes = {
            rule: await casebook.open(rule, runtime.mirror.shards) for rule in {a.rule for a in lasts}
        }
        places = {station: place for place, station in enumerate(runtime.mirror.network.ids)}
        issue_s = hour_of(head.cycle.issue_time) * HOUR_S if head.cycle else 0
        alerts = []
        for last in lasts:
            episode = episodes[last.rule][places[last.station]]
            alerts.append(withdrawal(last, withdraw(episode, max(issue_s, episode.supported_s))))
        casebook.save(transaction.writes)
        await announce(runtime, transaction, alerts, _NO_CONTROLS)

    async def _has_caught_up(self) -> bool:
        """Whether all that the log held a moment ago is applied, and no more stale cycles are coming."""
        head = self._runtime.mirror.head
        if head.cycles != self._cycles or head.is_open:
            self._cycles, self._cycle_seen_at = head.cycles, time.monotonic()
        if now() - self._goal_time > min(self._late, timedelta(minutes=5)) or self._goal is None:
            self._goal, self._goal_time = await self._runtime.log.ends((*INPUTS, Topic.CYCLES)), now()
        if any(head.offsets.get(name, 0) < end for name, end in self._goal.items()):
            return False
        self._goal = None
        is_late = head.cycle and head.cycle.due and now() - head.cycle.due > self._late
        return not is_late or time.monotonic() - self._cycle_seen_at > QUIET_S

    async def _release(self, controls: Controls) -> None:
        async with self._turn() as transaction:
            due = [
                replace(alert, flags=[flag for flag in alert.flags if flag not in (LATE, MUTED)] + [LATE])
                for alert in map(decode_alert, await self._runtime.redis.hvals(self._keys.held))
                if not controls.is_muted(alert.station, alert.rule)
            ]
            due.sort(key=lambda alert: (alert.time, alert.id))
            await announce(self._runtime, transaction, due, controls, stale=False)

    async def _prune(self, controls: Controls) -> None:
        """An exclusion is kept for as long as a late report could still reach the state."""
        time_now = now()
        spent: list[tuple[str, Mute | Exclusion]] = []
        spent += [(self._keys.mutes, each) for each in controls.mutes if each.until <= time_now]
        forgotten = time_now - timedelta(hours=PAST_H)
        spent += [(self._keys.exclusions, each) for each in controls.exclusions if each.until < forgotten]
        for key, order in spent:
            await self._runtime.redis.eval(_DELETE_UNCHANGED, 1, key, order.field, msgspec.json.encode(order))

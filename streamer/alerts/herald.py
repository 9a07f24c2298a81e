"""Deciding which steps subscribers hear of now. Episodes run their course whether or not anyone is told."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from processors.flags import LATE
from streamer.alerts import metrics
from streamer.alerts.controls import Controls
from streamer.alerts.journal import Journal
from streamer.alerts.layout import AlertKeys, Sent, decode_sent
from streamer.log.interface import Message, Topic
from streamer.messages.alerts import Alert
from streamer.storage.transaction import Transaction
from streamer.times import now
from streamer.worker.runtime import Runtime

MUTED = "muted"


async def announce(
    runtime: Runtime,
    transaction: Transaction,
    alerts: Sequence[Alert],
    controls: Controls,
    *,
    stale: bool = True,
) -> None:
    """A step that is muted, or flagged late while such are `stale`, is held, each replacing the one before.

    A clear goes to those who heard of the episode, late or muted as it may be, and otherwise to nobody.
    """
    if not alerts:
        return
    keys, time = AlertKeys(runtime.keys), now()
    controls = controls.in_force(time)
    episodes = list({alert.episode: None for alert in alerts})
    found = zip(episodes, await runtime.redis.hmget(keys.active, episodes), strict=True)
    active = {episode: decode_sent(content) for episode, content in found if content}
    held: dict[str, Alert] = {}
    sent: list[Sent] = []
    for alert in alerts:
        held.pop(alert.episode, None)
        muted = controls.is_muted(alert.station, alert.rule)
        if alert.status == "cleared":
            if last := active.pop(alert.episode, None):
                sent.append(_following(last, replace(alert, emitted_time=time)))
        elif not transaction.silent and (muted or (stale and LATE in alert.flags)):
            held[alert.episode] = replace(alert, flags=alert.flags + [MUTED] * muted)
        else:
            active[alert.episode] = _following(active.get(alert.episode), replace(alert, emitted_time=time))
            sent.append(active[alert.episode])

    for key, kept in ((keys.active, active), (keys.held, held)):
        transaction.writes.hdel(key, *episodes)
        if kept:
            transaction.writes.hset(key, mapping={name: msgspec.json.encode(kept[name]) for name in kept})
    if not transaction.silent:
        _send(runtime, transaction, sent)


def _send(runtime: Runtime, transaction: Transaction, sent: list[Sent]) -> None:
    Journal(runtime.redis, AlertKeys(runtime.keys)).append(transaction.writes, sent, runtime.settings.alerts)
    for alert in (each.alert for each in sent):
        transaction.send(Message(Topic.ALERTS, alert.episode.encode(), msgspec.json.encode(alert)))
        if alert.status == "raised":
            metrics.ALERTS.labels(alert.event, alert.severity).inc()


def _following(last: Sent | None, alert: Alert) -> Sent:
    if last is None:
        return Sent(replace(alert, status="raised", reason="observed" if alert.observed else "forecast"))
    return Sent(replace(alert, previous=last.alert.id), last.alert.emitted_time)

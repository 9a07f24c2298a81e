"""Questions about alerts that any worker can answer."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, get_args

from processors.alerts.words import Severity
from streamer.alerts.controls import Controls
from streamer.alerts.layout import AlertKeys, decode_alert, decode_sent
from streamer.messages.alerts import Alert
from streamer.times import now

if TYPE_CHECKING:
    from streamer.worker.runtime import Runtime

_RANK = {severity: rank for rank, severity in enumerate(get_args(Severity))}


async def active_alerts(runtime: "Runtime") -> list[Alert]:
    """The newest step of each running episode, worst first. One held back has the flag `muted` or `late`."""
    keys = AlertKeys(runtime.keys)
    async with runtime.redis.pipeline() as atomic:
        return running(*await atomic.hvals(keys.active).hvals(keys.held).execute())


async def controls(runtime: "Runtime") -> Controls:
    """The mutes and exclusions in force."""
    return (await Controls.load(runtime.redis, AlertKeys(runtime.keys))).in_force(now())


def running(active: Iterable[bytes], held: Iterable[bytes]) -> list[Alert]:
    alerts = [*(decode_sent(each).alert for each in active), *map(decode_alert, held)]
    newest = {alert.episode: alert for alert in alerts}.values()
    return sorted(newest, key=lambda a: (-_RANK[a.severity], not a.observed, a.onset, a.station, a.rule))

"""Gauges about the whole network. They come from Redis, so every worker gives the same."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import get_args

import numpy as np
import prometheus_client
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from redis.exceptions import RedisError

from processors.alerts.words import Severity
from processors.fusion import band_names
from streamer.monitoring.assessment import assess
from streamer.monitoring.observer import Observer
from streamer.monitoring.status import Status
from streamer.storage import results

PATIENCE_S = 4  # well inside Prometheus's usual timeout of 10 s
_MEMBER, _SCORE = ("target", "member", "band"), ("target", "band", "system")

# Name -> labels, and meaning.
GAUGES = {
    "worker_stalled": ((), "1 while input waits and nothing moves"),
    "worker_ready": ((), "1 while this worker can use its services"),
    "state_readable": ((), "1 if this scrape could read the state in Redis"),
    "stations": ((), "Stations on the list"),
    "feed_age_seconds": (("feed",), "Age of the newest report or run; +Inf if a model uses it and none came"),
    "feed_age_limit_seconds": (("feed",), "The age at which a feed that a model uses is stale"),
    "forecast_age_seconds": (("target",), "Time since the latest issue time"),
    "forecast_age_limit_seconds": (("target",), "The age at which forecasts are stale"),
    "forecast_stations": (("target",), "Stations in the latest forecasts"),
    "flagged_stations": (("target", "flag"), "Stations whose latest forecast carries a flag"),
    "model_info": (("target", "version"), "1 for the version that made the latest forecasts"),
    "active_alerts": (("severity",), "Alerts that are raised and not cleared"),
    "member_nmb": (_MEMBER, "Normalised mean bias, as a mean over stations"),
    "member_me": (_MEMBER, "Mean error in the target's unit, as a mean over stations"),
    "member_weight": (_MEMBER, "Fusion weight, as a mean over stations"),
    "score_cases": (_SCORE, "Forecasts verified in the last ten days"),
    "score_bias": (_SCORE, "Mean bias over the last ten days, in the target's unit"),
    "score_rmse": (_SCORE, "Root mean square error over the last ten days, in the target's unit"),
    "score_brier": (_SCORE, "Brier score of the target's event over the last ten days"),
}
Reading = tuple[str, tuple[str, ...], float]


class _Readings(Collector):
    def __init__(self, readings: Iterable[Reading]) -> None:
        self._families = {
            name: GaugeMetricFamily(f"hazecast_{name}", meaning, labels=labels)
            for name, (labels, meaning) in GAUGES.items()
        }
        for name, labels, value in readings:
            self._families[name].add_metric(labels, value)

    def collect(self) -> Iterable[GaugeMetricFamily]:
        return self._families.values()


async def exposition(observer: Observer) -> bytes:
    """All the metrics. This process's own are there even while Redis is not."""
    try:
        readings = await asyncio.wait_for(_read_state(observer), PATIENCE_S)
    except (RedisError, OSError):
        readings = []
    health = observer.runtime.health
    readings += [
        ("state_readable", (), bool(readings)),
        ("worker_stalled", (), bool(health.faults())),
        ("worker_ready", (), not health.obstacles()),
    ]
    return prometheus_client.generate_latest() + prometheus_client.generate_latest(_Readings(readings))


async def _read_state(observer: Observer) -> list[Reading]:
    sighting, runtime = await observer.look(), observer.runtime
    readings = list(_of_status(await assess(observer, sighting)))
    for target, digests in (await observer.digests(sighting)).items():
        readings += _of_members(target, digests)
        for score in await results.live_scores(runtime.redis, runtime.keys, target):
            values = {"cases": score.n, "bias": score.mb, "rmse": score.rmse, "brier": score.brier}
            readings += [
                (f"score_{name}", (target, score.band, score.system), v) for name, v in values.items()
            ]
    return readings


def _of_status(status: Status) -> Iterator[Reading]:
    yield "stations", (), status.stations
    for severity in get_args(Severity):
        yield "active_alerts", (severity,), status.alerts.get(severity, 0)
    for feed in status.feeds:
        yield "feed_age_seconds", (feed.name,), np.inf if feed.age_s is None else feed.age_s
        if feed.limit_s is not None:
            yield "feed_age_limit_seconds", (feed.name,), feed.limit_s
    for target in status.targets:
        yield "forecast_age_seconds", (target.name,), target.age_s
        yield "forecast_age_limit_seconds", (target.name,), target.limit_s
        yield "forecast_stations", (target.name,), target.stations
        yield "model_info", (target.name, target.version), 1
        for flag, count in target.flags.items():
            yield "flagged_stations", (target.name, flag), count


def _of_members(target: str, digests: list[results.Digest]) -> Iterator[Reading]:
    """The shards' means, weighed by their stations."""
    parts = defaultdict(list)
    for digest in digests:
        for name, members in digest.weights.items():
            for member, means in members.items():
                for band, mean in zip(band_names(), means, strict=False):
                    if not np.isnan(mean):
                        parts[name, member, band].append((mean, len(digest.stations)))
    for (name, member, band), pairs in parts.items():
        means, sizes = np.transpose(pairs)
        yield f"member_{name}", (target, member, band), float(np.average(means, weights=sizes))

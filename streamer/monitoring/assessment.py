"""Judging what is stale and what is wrong. The page, `hazecast status` and the metrics all go by this."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np

from model_store.errors import HazecastError
from model_store.store import Manifest
from processors.features.view import AOD_CURRENT_H, CURRENT_H
from processors.flags import LATE, Flag
from processors.state.records import HOUR_S
from processors.variables import FAMILIES
from streamer import times
from streamer.monitoring import metrics
from streamer.monitoring.observer import Observer, Sighting
from streamer.monitoring.status import FeedStatus, Status, TargetStatus, duration
from streamer.settings import Settings
from streamer.storage.results import Digest

SILENT_SHARE = 0.25  # of a target's stations; the Prometheus rule has the same


async def assess(observer: Observer, sighting: Sighting) -> Status:
    runtime, now, head = observer.runtime, times.now(), sighting.head
    limits = _feed_limits_h(runtime.settings, await asyncio.to_thread(_manifests, observer, sighting))
    names = head.newest.keys() | limits.keys()
    feeds = [
        _feed(name, head.newest.get(name), limits.get(name), now)
        for name in [*(kind for kind in FAMILIES if kind in names), *sorted(names - FAMILIES.keys())]
    ]
    limit_s = forecast_limit_s(runtime.settings)
    targets = [
        _target(name, digests, limit_s, now) for name, digests in (await observer.digests(sighting)).items()
    ]
    problems = [*runtime.health.faults(), *runtime.health.obstacles()]
    if not await runtime.redis.exists(runtime.keys.lease):
        problems.append("no worker leads, so no input is being applied")
    return Status(
        time=now.replace(microsecond=0),
        problems=[*problems, *_data_problems(feeds, targets)],
        edition=sighting.edition,
        stations=len(sighting.network.active),
        cycles=head.cycles,
        waiting={s.labels["topic"]: int(s.value) for lag in metrics.LAG.collect() for s in lag.samples},
        feeds=feeds,
        targets=targets,
        alerts=Counter(alert.severity for alert in await observer.alerts(sighting)),
    )


def forecast_limit_s(settings: Settings) -> int:
    """The schedule's longest gap, or a day if it is empty, and then an hour's grace."""
    hours = sorted(settings.forecast.issue_hours) or [0]
    gap_h = max(later - earlier for earlier, later in pairwise([*hours, hours[0] + 24]))
    return int((gap_h + 1) * HOUR_S + settings.forecast.wait_minutes * 60)


def _manifests(observer: Observer, sighting: Sighting) -> list[Manifest]:
    found = []
    for target, version in sighting.head.versions.items():
        with suppress(HazecastError, OSError):  # the next cycle reports a version that has gone
            found.append(observer.manifest(target, version))
    return found


def _feed_limits_h(settings: Settings, manifests: list[Manifest]) -> dict[str, float]:
    """For the feeds that the models use: the age at which forecasts have to do without."""
    usual = {
        "observation": CURRENT_H + settings.observation_delay_h,
        "pollutant": CURRENT_H + settings.pollutant_delay_h,
        "aod": AOD_CURRENT_H,
    }
    inputs = {name for manifest in manifests for name in manifest.inputs}
    limits: dict[str, float] = {kind: usual[kind] for kind in FAMILIES if inputs.intersection(FAMILIES[kind])}
    for manifest in manifests:
        for model, age_h in manifest.usual_run_age_h.items():
            limits[f"nwp/{model}"] = max(age_h + 1, limits.get(f"nwp/{model}", 0))
    return limits


def _feed(name: str, seconds: int | None, limit_h: float | None, now: datetime) -> FeedStatus:
    limit_s = None if limit_h is None else int(limit_h * HOUR_S)
    if seconds is None:
        return FeedStatus(name, None, None, limit_s, stale=True)
    age_s = max(int(now.timestamp()) - seconds, 0)
    stale = limit_s is not None and age_s > limit_s
    return FeedStatus(name, datetime.fromtimestamp(seconds, UTC), age_s, limit_s, stale)


def _target(name: str, digests: list[Digest], limit_s: int, now: datetime) -> TargetStatus:
    latest = max(digests, key=lambda digest: (digest.issue_time, digest.emitted_time))
    flags = np.concatenate([digest.flags for digest in digests])
    counts = {str(flag.name).lower(): int(np.count_nonzero(flags & flag)) for flag in Flag}
    counts[LATE] = sum(len(digest.stations) for digest in digests if digest.late)
    age_s = max(int((now - latest.issue_time).total_seconds()), 0)
    return TargetStatus(
        name, latest.version, latest.issue_time, age_s, limit_s, age_s > limit_s, len(flags), counts
    )


def _data_problems(feeds: list[FeedStatus], targets: list[TargetStatus]) -> Iterator[str]:
    if not targets:
        yield "no forecast has been issued yet"
    if stale := [target for target in targets if target.stale]:
        names, age_s = ", ".join(target.name for target in stale), min(target.age_s for target in stale)
        yield f"the latest forecasts ({names}) are {duration(age_s)} old"
    for feed in feeds:
        if feed.age_s is None:
            yield f"the {feed.name} feed has sent nothing, and a model uses it"
        elif feed.stale:
            yield f"the {feed.name} feed is {duration(feed.age_s)} old"
    for target in targets:
        if (silent := target.flags["no_report"]) > SILENT_SHARE * target.stations:
            yield f"{silent} of {target.stations} {target.name} stations were silent at the last issue"

"""From a step of an episode to its message."""

import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from msgspec.structs import replace

from model_store.features import Features
from processors.alerts.episodes import Step
from processors.attribution import explain
from processors.forecaster import Forecaster, Forecasts
from processors.stations import Station
from streamer.alerts.rulebook import Entry
from streamer.messages.alerts import Alert, Driver
from streamer.times import now

DRIVERS = 3
_TITLES = {"pm25": "High PM2.5", "haze": "Haze or mist"}


def compose(entry: Entry, station: Station, step: Step, flags: list[str]) -> Alert:
    rule = entry.rule
    digest = hashlib.sha256(f"{step.key}/{station.station}".encode()).hexdigest()
    episode, picture = f"{rule.name}-{digest[:16]}", step.picture
    alert = Alert(
        id=f"{episode}.{step.sequence}",
        episode=episode,
        sequence=step.sequence,
        status=step.status,
        reason=step.reason,
        time=_time(step.time_s),
        emitted_time=now(),
        flags=flags,
        headline="",
        rule=rule.name,
        event=entry.settings.event or rule.name,
        severity=entry.settings.severity,
        target=rule.target.name,
        threshold=rule.threshold,
        unit=rule.target.unit,
        station=station.station,
        station_name=station.name,
        latitude=station.latitude,
        longitude=station.longitude,
        observed=step.observed,
        onset=_time(picture.onset_s),
        end=_time(picture.end_s) if picture.end_s else None,
        worst_value=_rounded(picture.worst),
        probability=None if picture.probability is None else round(picture.probability, 2),
    )
    alert.headline = _headline(alert, measured=picture.measured)
    return alert


def withdrawal(last: Alert, step: Step) -> Alert:
    """Made from the episode's last message, since its rule may be gone."""
    time = _time(step.time_s)
    alert = replace(
        last,
        id=f"{last.episode}.{step.sequence}",
        sequence=step.sequence,
        status=step.status,
        reason=step.reason,
        time=time,
        flags=[],
        observed=False,
        onset=_time(step.picture.onset_s),
        end=time,
        worst_value=None,
        probability=None,
        drivers=[],
    )
    return replace(alert, headline=_headline(alert))


def add_drivers(forecaster: Forecaster, made: Forecasts, wanted: Sequence[tuple[Alert, int, int]]) -> None:
    """For each alert, case and lead: the inputs that pushed that forecast furthest towards the bad side."""
    _, cases, leads = zip(*wanted, strict=True)
    rows = np.array(cases), np.array(leads) - 1
    features = Features(
        {name: made.features[name][rows] for name in forecaster.learner.features}, (len(cases),)
    )
    if explanation := explain(forecaster.learner, features):
        sign = -1 if forecaster.target.worse == "below" else 1
        for row, (alert, _, _) in enumerate(wanted):
            worsening = [
                each for each in explanation.drivers(row, 4 * DRIVERS) if sign * each.contribution > 0
            ]
            alert.drivers = [
                Driver(name, description, group, _rounded(value), _rounded(moved) or 0.0, compressed)
                for name, description, group, value, moved, compressed in worsening[:DRIVERS]
            ]


def _headline(alert: Alert, *, measured: bool = False) -> str:
    title = _TITLES.get(alert.event) or alert.event.replace("_", " ").capitalize()
    place = alert.station_name or alert.station
    if alert.status == "cleared":
        return f"{title} alert {'withdrawn' if alert.reason == 'withdrawn' else 'over'} at {place}"
    if alert.observed:
        text = f"{title} at {place} since {alert.onset:%d %b %H:%M} UTC"
    else:
        chance = "" if alert.probability is None else f" ({alert.probability:.0%})"
        text = f"{title} forecast{chance} at {place} from {alert.onset:%d %b %H:%M} UTC"
    if alert.worst_value is not None:
        amount = f"{alert.worst_value:.0f}"
        worst = f"grade {amount}" if alert.unit == "grade" else f"{amount} {alert.unit}"
        text += (
            f": {worst}" if measured else f", may {'rise' if alert.target == 'pm25' else 'fall'} to {worst}"
        )
    return text + "; the station is not reporting" * ("no_report" in alert.flags)


def _time(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.4g}")

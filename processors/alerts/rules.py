"""What reports and forecasts say of a rule, for many stations at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from processors import moisture
from processors.arrays import Floats, Ints, Mask, fill, last_known, missing
from processors.features.view import CURRENT_H
from processors.flags import Flag
from processors.forecaster import Forecasts
from processors.state.history import Cases, History
from processors.state.records import HOUR_S
from processors.targets import GRADE_EDGES_M, DustTarget, Target, is_wet

MARGIN = 1.2  # a value must be this far on the good side to count as clear
LINGERING = 0.5  # the share of its probability down to which a rule still holds
RECENT = range(1 - CURRENT_H, 1)
_NO_DUST = len(GRADE_EDGES_M) + 1
_HUMIDITY = ("relative_humidity_pct", "temperature_c", "dewpoint_c", "precipitation_mm")


@dataclass(frozen=True)
class Rule:
    name: str
    target: Target
    threshold: float
    probability: float
    leads: tuple[int, int]
    hold_s: int  # how long all must have been well before an episode ends

    def crossed(self, values: Floats) -> Mask:
        return self.target.crosses(values, self.threshold)

    def near(self, values: Floats, ceiling: Floats) -> Mask:
        """Crossed, or within the margin. A station at its reporting ceiling is always clear."""
        edge = self.threshold * MARGIN if self.target.worse == "below" else self.threshold / MARGIN
        return self.target.crosses(values, self.target.limit(np.full_like(ceiling, edge), ceiling))


def levels(target: Target, reported: Mapping[str, Floats], ceiling: Floats) -> Floats:
    """Reported values in the target's terms. What fog or rain does to visibility is not dust."""
    values = target.express(reported[target.variable], ceiling)
    if not isinstance(target, DustTarget):
        return values
    humidity, temperature, dewpoint, rain = (reported.get(name, missing(1)) for name in _HUMIDITY)
    wet = is_wet(fill(humidity, moisture.relative_humidity_pct(temperature, dewpoint)), rain)
    return np.where(wet & ~np.isnan(values), _NO_DUST, values)


def read_levels(target: Target, history: History, cases: Cases, hours: range, ceiling: Floats) -> Floats:
    """[case, hour]"""
    names = (target.variable, *(_HUMIDITY if isinstance(target, DustTarget) else ()))
    return levels(target, {name: history.read(name, cases, hours) for name in names}, ceiling[:, None])


class Evidence(NamedTuple):
    """What a cycle has for each case."""

    issue: Ints
    ceiling: Floats
    recent: Floats  # [case, hour] over `RECENT`
    value: Floats  # [case, lead], from lead 1
    series: Mapping[str, Floats]  # the same shape: whichever of q10, q90 and wet the model gives
    degraded: Mask  # made without a feed that the model relies on

    @property
    def heard(self) -> Ints:
        """The last hour with a current report, or 0."""
        last = _last(~np.isnan(self.recent))
        return np.where(last > 0, self.issue + last - len(RECENT), 0)

    @classmethod
    def of(cls, made: Forecasts, excluded: Mask) -> "Evidence":
        view = made.view
        lost = Flag.NO_WEATHER | Flag.NO_POLLUTANTS | Flag.NO_MEMBER | (Flag.NO_NWP if view.models else 0)
        recent = read_levels(view.target, view.history, view.cases, RECENT, view.ceiling)
        recent = np.where(excluded[:, None], np.nan, recent)
        return cls(view.cases.issue, view.ceiling, recent, made.value, made.series, made.flags & lost > 0)


class Outlook(NamedTuple):
    """One case under one rule. Times are seconds since 1970, or 0 for none."""

    issue_s: int
    fires: bool
    holds: bool  # fires, or is within the hysteresis
    degraded: bool
    onset_s: int
    end_s: int
    peak_lead: int
    worst: float
    probability: float
    latest_s: int  # the end of the last hour with a current report
    crossed_now: bool
    near_s: int  # the end of the last such hour that was not clear


class Outlooks:
    """An `Outlook` for every case, as columns."""

    def __init__(self, rule: Rule, evidence: Evidence, chance: Floats) -> None:
        """`chance` is [case, lead]. Where it is missing, the value alone decides."""
        issue, ceiling, recent, value, series, degraded = evidence
        lead = np.arange(1, value.shape[1] + 1)
        window = (lead >= rule.leads[0]) & (lead <= rule.leads[1])
        possible = series["wet"] != 1 if "wet" in series else np.True_
        by_value = np.isnan(chance)
        fires = np.where(by_value, rule.crossed(value), chance >= rule.probability) & possible & window
        lingers = possible & np.where(
            by_value, rule.near(value, ceiling[:, None]), chance >= rule.probability * LINGERING
        )
        holds = lingers & window
        onset = np.where(fires.any(axis=1), _first(fires), _first(holds))
        end = _first(~lingers & (lead > _last(holds)[:, None]))

        sign, quantile = (-1, "q10") if rule.target.worse == "below" else (1, "q90")
        badness = np.where(holds, sign * fill(series.get(quantile, value), value), np.nan)
        now = last_known(recent)
        crossed_now = rule.crossed(now)
        worst = np.fmax(np.fmax.reduce(badness, axis=1), np.where(crossed_now, sign * now, np.nan))
        peak = np.nan_to_num(np.where(holds, fill(chance, badness), np.nan), nan=-np.inf).argmax(axis=1) + 1

        def seconds(position: Ints, origin: int = 0) -> Ints:
            return np.where(position > 0, (issue + origin + position) * HOUR_S, 0)

        self.alarming: Mask = fires.any(axis=1) | crossed_now
        self._columns: tuple[Any, ...] = (
            issue * HOUR_S,
            fires.any(axis=1),
            holds.any(axis=1),
            degraded | (np.isnan(value) & window).any(axis=1),
            seconds(onset),
            seconds(end),
            peak,
            sign * worst,
            np.fmax.reduce(np.where(window & possible, chance, np.nan), axis=1),
            evidence.heard * HOUR_S,
            crossed_now,
            seconds(_last(rule.near(recent, ceiling[:, None])), -len(RECENT)),
        )

    def of(self, cases: Ints) -> Iterator[Outlook]:
        return map(Outlook._make, zip(*(column[cases].tolist() for column in self._columns), strict=True))


def _first(mask: Mask) -> Ints:
    """Counting from 1 along the second axis; 0 where there is none."""
    return np.where(mask.any(axis=1), mask.argmax(axis=1) + 1, 0)


def _last(mask: Mask) -> Ints:
    return np.where(mask.any(axis=1), mask.shape[1] - mask[:, ::-1].argmax(axis=1), 0)

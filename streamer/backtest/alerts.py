"""How the alert rules would have served, run over a backtest by the daemon's own episode logic."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Any

import numpy as np

from processors.alerts.episodes import Step, Watch
from processors.alerts.rules import RECENT, Evidence, Outlooks, Rule, read_levels
from processors.arrays import Floats, Ints, missing
from processors.state.history import Cases
from processors.state.records import HOUR_S
from streamer.alerts.rulebook import rulebook
from streamer.arrivals import seconds
from streamer.backtest.replay import Backtest
from streamer.settings import Settings

EVENT_GAP_H = 6  # crossings no further apart than this are one event
FLIP_FLOP_H = 3  # an episode raised this soon after the last was cleared
_COUNTS = ("events", "hits", "misses", "episodes", "warnings", "false_alarms", "flip_flops", "messages")


@dataclass
class _Span:
    raised_h: int
    cleared_h: float
    foreseen: bool  # raised by a forecast


def score_alerts(result: Backtest, settings: Settings) -> list[dict[str, Any]]:
    """A flat row for each rule of the backtest's target. docs/alerts.md defines the columns."""
    task, table = result.task, result.forecasts
    keys = table.iloc[:: task.horizon]
    cases = Cases(keys["station"].cat.codes.to_numpy(np.int64), seconds(keys["issue_time"]) // HOUR_S)

    def column(name: str) -> Floats:
        values = table[name].to_numpy() if name in table else missing(len(table))
        return values.reshape(-1, task.horizon)

    ceiling = task.target.ceiling(task.network)
    recent = read_levels(task.target, task.timeline, cases, RECENT, ceiling[cases.station])
    series = {name: column(name) for name in ("q10", "q90", "wet") if name in table}
    evidence = Evidence(
        cases.issue, ceiling[cases.station], recent, column("value"), series, np.zeros(cases.size, bool)
    )
    hours = range(int(cases.issue.min()), int(cases.issue.max()) + 1)
    everywhere = Cases.product(np.arange(len(task.network)), np.array([hours.start]))
    observed = read_levels(task.target, task.timeline.hindsight(), everywhere, range(len(hours)), ceiling)

    rows = []
    for entry in rulebook(settings.alerts, ["*"], task.network).values():
        if (rule := entry.rule).target == task.target:
            outlooks = Outlooks(rule, evidence, column(rule.target.probability_name(rule.threshold)))
            tally = Tally()
            for station in np.unique(cases.station[entry.covers[cases.station]]).tolist():
                own = np.flatnonzero(cases.station == station)
                steps = list(_steps(rule, outlooks, own, observed[station], hours.start))
                tally.add(rule, steps, observed[station], hours.start)
            named = {"rule": rule.name, "threshold": rule.threshold, "probability": rule.probability}
            rows.append(named | tally.row())
    return rows


def _steps(rule: Rule, outlooks: Outlooks, cases: Ints, observed: Floats, first_hour: int) -> Iterator[Step]:
    """One station's hourly reports and cycles, in time order."""
    watch, hours = Watch(rule, {}), np.flatnonzero(rule.crossed(observed))
    hours = hours[hours > 0]  # as in the daemon, what came before the first cycle is left to it
    crossings = deque(zip(((first_hour + hours) * HOUR_S).tolist(), observed[hours].tolist(), strict=True))
    for outlook in outlooks.of(cases):
        steps = []
        while crossings and crossings[0][0] <= outlook.issue_s:
            steps.append(watch.crossing(0, *crossings.popleft(), key=""))
        yield from filter(None, [*steps, watch.review(0, outlook, key="")])


class Tally:
    def __init__(self) -> None:
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._warning_h: list[int] = []
        self._hours = self._alerted_hours = 0

    def add(self, rule: Rule, steps: list[Step], observed: Floats, first_hour: int) -> None:
        """One station's steps, against its hourly values."""
        spans: list[_Span] = []
        for step in steps:
            hour = step.time_s // HOUR_S - first_hour
            if step.status == "raised":
                spans.append(_Span(hour, np.inf, not step.observed))
            elif step.status == "cleared":
                spans[-1].cleared_h = hour
        crossed = rule.crossed(observed)
        hours = np.flatnonzero(crossed)
        onsets = hours[np.diff(hours, prepend=-np.inf) > EVENT_GAP_H]
        warning_h = []
        for span in spans:
            during = slice(span.raised_h + 1, int(min(span.cleared_h + 1, len(observed))))
            inside = onsets[slice(*np.searchsorted(onsets, [during.start, during.stop]))]
            warning_h += (inside - span.raised_h).tolist()
            self._alerted_hours += int((~np.isnan(observed[during])).sum())
            if span.foreseen and span.cleared_h < np.inf:
                self._counts["warnings"] += 1
                self._counts["false_alarms"] += not crossed[during].any()
        flip_flops = sum(b.raised_h - a.cleared_h <= FLIP_FLOP_H for a, b in pairwise(spans))
        found = {"events": len(onsets), "hits": len(warning_h), "misses": len(onsets) - len(warning_h)}
        found |= {"episodes": len(spans), "flip_flops": flip_flops, "messages": len(steps)}
        for name, count in found.items():
            self._counts[name] += count
        self._warning_h += warning_h
        self._hours += int((~np.isnan(observed)).sum())

    def row(self) -> dict[str, Any]:
        counts = self._counts
        return counts | {
            "hit_rate": _share(counts["hits"], counts["events"]),
            "false_alarm_ratio": _share(counts["false_alarms"], counts["warnings"]),
            "median_warning_h": float(median(self._warning_h)) if self._warning_h else None,
            "time_alerted": _share(self._alerted_hours, self._hours),
        }


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None

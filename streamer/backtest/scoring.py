"""A backtest's scores: the model beside each reference, overall and by lead band, lead and station."""

from typing import Any

import numpy as np

from model_store import ordinal
from processors import dust_events, scores
from processors.arrays import Ints
from processors.fusion import band_names, band_of
from processors.state.derived import Derived
from processors.state.history import Cases
from processors.targets import DustTarget
from processors.training import Task
from streamer.backtest import references
from streamer.backtest.replay import Backtest
from streamer.backtest.rows import Rows
from streamer.times import stamp, time_of

Scores = dict[str, Any]


def score(result: Backtest) -> Scores:
    """All systems are scored on the rows with an observation and a persistence forecast.

    The raw model is scored on those of them that it covers.
    """
    task, every = result.task, Rows.of(result)
    lead, station = every.lead, every.station
    systems = [name for name in ("model", *references.NAMES) if not np.isnan(every.columns[name]).all()]

    def scored(rows: Ints | slice) -> Scores:
        chosen = every.where(rows)
        return {system: _system(chosen, system) for system in systems}

    def grouped(codes: Ints, labels: list[str]) -> Scores:
        """Rows with a negative code are left out."""
        order = np.argsort(codes.astype(np.int32), kind="stable")
        groups = np.split(order, np.searchsorted(codes[order], np.arange(len(labels))))[1:]
        return {label: scored(rows) for label, rows in zip(labels, groups, strict=True) if len(rows)}

    found = {
        "format": 1,
        "target": task.target.name,
        "unit": task.target.unit,
        "version": result.version.name,
        "split": stamp(time_of(task.until)),
        "overall": scored(slice(None)),
        "by_band": grouped(band_of(lead), band_names(task.horizon)),
        "by_lead": grouped(lead - 1, [str(each) for each in range(1, task.horizon + 1)]),
        "by_station": grouped(station, task.network.ids),
        "details": dict(result.version.learner.details),
    }
    if isinstance(task.target, DustTarget):
        window, labels = ordinal.window_of(lead), ordinal.window_names(task.horizon)
        found["by_window"] = grouped(window, labels)
        found["by_window_and_station"] = {
            label: grouped(np.where(window == each, station, -1), task.network.ids)
            for each, label in enumerate(labels)
        }
        found["dust_events"] = _dust_events(task)
    return found


def headline(found: Scores) -> tuple[str, dict[str, dict[str, str]]]:
    """A title, and the scores that matter most for the target as text, by span of leads and then system."""
    if "by_window" in found:
        title, spans, form = "QWK / MAE of dust grade, on dry hours", "by_window", "{qwk:.3f} / {mae:.3f}"
    else:
        title, spans, form = f"RMSE of {found['target']} ({found['unit']})", "by_band", "{rmse:.5g}"
    rows = {**found[spans], "all": found["overall"]}
    return title, {
        span: {system: form.format_map(each) for system, each in row.items()} for span, row in rows.items()
    }


def _system(rows: Rows, system: str) -> Scores:
    target, known = rows.target, ~np.isnan(rows.columns[system])
    value, observed = rows.columns[system][known], rows.observed[known]
    found: Scores = dict(scores.continuous(value, observed))
    if isinstance(target, DustTarget):
        found |= scores.graded(value, observed)
        found["confusion"] = ordinal.confusion(value, observed).astype(int).tolist()
    for threshold in target.thresholds:
        warned, happened = target.crosses(value, threshold), target.crosses(observed, threshold)
        chance = rows.chance(system, threshold)
        found[target.probability_name(threshold).removeprefix("p_")] = {
            **scores.continuous(value[happened], observed[happened]),
            **scores.contingency(warned, happened),
            "brier": scores.brier(warned.astype(np.float32) if chance is None else chance[known], happened),
        }
    return found


def _dust_events(task: Task) -> Scores:
    """How many observed hours after the split fall in each class, overall and by station."""
    network, history = task.network, Derived(task.timeline.hindsight())
    stations = network.active[task.target.can_serve(network)[network.active]]
    cases, hours = (
        Cases.product(stations, np.array([task.until])),
        range(task.timeline.hours.stop - task.until),
    )
    classes = dust_events.classify(*(history.read(name, cases, hours) for name in dust_events.VARIABLES))

    def counted(found: Ints) -> dict[str, int]:
        return {name: int((found == code).sum()) for code, name in enumerate(dust_events.CLASSES, start=1)}

    by_station = {network.ids[each]: counted(own) for each, own in zip(stations, classes, strict=True)}
    return {"overall": counted(classes), "by_station": by_station}

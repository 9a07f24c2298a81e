"""A backtest's scores: the model beside each reference, overall and by lead band, lead and station."""

from typing import Any

import numpy as np

from processors import scores
from processors.arrays import Floats, Ints
from processors.fusion import band_of, bands_to
from processors.targets import Target
from streamer.backtest import references
from streamer.backtest.replay import Backtest
from streamer.times import stamp, time_of

Scores = dict[str, Any]


def score(result: Backtest) -> Scores:
    """All systems are scored on the rows with an observation and a persistence forecast.

    The raw model is scored on those of them that it covers.
    """
    task = result.task
    verified = (result.forecasts["observed"].notna() & result.references["persistence"].notna()).to_numpy()
    table = result.forecasts.join(result.references).rename(columns={"value": "model"})
    columns = {name: table[name].to_numpy()[verified] for name in table.select_dtypes(np.float32).columns}
    systems = [name for name in ("model", *references.NAMES) if not np.isnan(columns[name]).all()]

    def grouped(codes: Ints, labels: list[str]) -> Scores:
        order = np.argsort(codes.astype(np.int32), kind="stable")
        groups = np.split(order, np.searchsorted(codes[order], np.arange(1, len(labels))))
        return {
            label: _systems(task.target, {name: values[rows] for name, values in columns.items()}, systems)
            for label, rows in zip(labels, groups, strict=True)
            if len(rows)
        }

    lead = table["lead_h"].to_numpy()[verified]
    return {
        "format": 1,
        "target": task.target.name,
        "unit": task.target.unit,
        "version": result.version.name,
        "split": stamp(time_of(task.until)),
        "overall": _systems(task.target, columns, systems),
        "by_band": grouped(band_of(lead), [f"{first}-{last} h" for first, last in bands_to(task.horizon)]),
        "by_lead": grouped(lead - 1, [str(each) for each in range(1, task.horizon + 1)]),
        "by_station": grouped(table["station"].cat.codes.to_numpy()[verified], task.network.ids),
        "details": dict(result.version.learner.details),
    }


def _systems(target: Target, columns: dict[str, Floats], systems: list[str]) -> Scores:
    return {system: _system(target, columns, system) for system in systems}


def _system(target: Target, columns: dict[str, Floats], system: str) -> Scores:
    known = ~np.isnan(columns[system])
    value, observed = columns[system][known], columns["observed"][known]
    found: Scores = dict(scores.continuous(value, observed))
    for threshold in target.thresholds:
        warned, happened = target.crosses(value, threshold), target.crosses(observed, threshold)
        name = target.probability_name(threshold)
        chance = columns.get(name if system == "model" else f"{system}:{name}")
        found[name.removeprefix("p_")] = {
            **scores.continuous(value[happened], observed[happened]),
            **scores.contingency(warned, happened),
            "brier": scores.brier(warned.astype(np.float32) if chance is None else chance[known], happened),
        }
    return found

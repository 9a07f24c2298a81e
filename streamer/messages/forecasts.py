"""From forecast arrays to messages of the type `Forecast`.

orjson writes float32 rows directly, in their shortest form, so that no Python float is made for a value.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import orjson

from processors import flags
from processors.arrays import Floats
from processors.forecaster import Forecaster, Forecasts
from processors.fusion import bands_to
from streamer.messages.types import Cycle
from streamer.times import stamp


def _rows(values: Floats, decimals: int | None = None) -> list[Floats]:
    values = np.ascontiguousarray(values, np.float32)
    return list(values if decimals is None else values.round(decimals))


def encode(
    made: Forecasts, forecaster: Forecaster, cycle: Cycle, now: datetime, late: bool
) -> Iterator[tuple[bytes, bytes]]:
    """Each message's key, which is its station, and its value."""
    target, issue_time = forecaster.target, stamp(cycle.issue_time)
    shared = {
        "target": target.name,
        "unit": target.unit,
        "issue_time": issue_time,
        "revision": cycle.revision,
        "emitted_time": stamp(now),
        "cause": cycle.cause,
        "model_version": forecaster.version.name,
        "lead_h": orjson.Fragment(orjson.dumps(list(range(1, forecaster.horizon + 1)))),
        "bands": orjson.Fragment(orjson.dumps(bands_to(forecaster.horizon))),
    }
    series = {"value": _rows(made.value)}
    series |= {name: _rows(values) for name, values in made.series.items() if not name.startswith("p_")}
    raw, has_raw = _rows(made.view.raw), np.isfinite(np.fmax.reduce(made.view.raw, axis=1)).tolist()
    described = zip(
        made.view.cases.station.tolist(),
        made.flags.tolist(),
        _probabilities(made),
        _members(made, forecaster),
        strict=True,
    )
    for case, (place, raised, probabilities, members) in enumerate(described):
        station = forecaster.network.ids[place]
        message = {
            "version": 1,
            "id": f"{target.name}/{station}/{issue_time}/{cycle.revision}",
            "station": station,
            **shared,
            "flags": flags.names(raised, late=late),
            **{name: rows[case] for name, rows in series.items()},
            "raw": raw[case] if has_raw[case] else None,
            "probabilities": probabilities,
            "members": members,
        }
        yield station.encode(), orjson.dumps(message, option=orjson.OPT_SERIALIZE_NUMPY)


def _probabilities(made: Forecasts) -> Iterator[dict[str, Floats]]:
    name_of = cache(made.view.target.probability_name)
    grades = {name: _rows(values, 6) for name, values in made.series.items() if name.startswith("p_")}
    chances = [] if made.probabilities is None else [_rows(each, 6) for each in made.probabilities]
    for case, thresholds in enumerate(made.thresholds.T.tolist()):
        own = {name_of(at): rows[case] for at, rows in zip(thresholds, chances, strict=False) if at > 0}
        yield own | {name: rows[case] for name, rows in grades.items()}


def _members(made: Forecasts, forecaster: Forecaster) -> Iterator[dict[str, Any]]:
    weights = made.weights
    columns = [
        zip(_rows(value), _rows(nmb.T), _rows(me.T), _rows(weight.T), strict=True)
        for value, nmb, me, weight in zip(made.members, weights.nmb, weights.me, weights.weight, strict=True)
    ]
    for case in zip(*columns, strict=True):
        yield {
            name: {"value": value, "nmb": nmb, "me": me, "weight": weight}
            for name, (value, nmb, me, weight) in zip(forecaster.learner.members, case, strict=True)
        }

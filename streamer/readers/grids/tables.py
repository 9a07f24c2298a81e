"""Turns the sampled fields into canonical tables, an hour a row."""

from collections import defaultdict

import numpy as np
import pandas as pd

from processors.arrays import fill
from processors.variables import parse
from streamer.readers.canonical import canonical
from streamer.readers.grids.errors import MAX_VALUES, check_limit
from streamer.readers.grids.hours import between_instants, shortest_periods
from streamer.readers.grids.samples import Run, Samples, Series
from streamer.readers.grids.stencil import Values
from streamer.readers.records import Reading, merged

Hour = dict[str, Values]  # each variable at every station
_RAIN = "precipitation_mm"
_PACKING_ERROR_MM = 0.1
# Means recovered by subtraction carry the packing error of both terms, which can take them past a bound.
_BOUNDS = {_RAIN: (0, np.inf), "solar_radiation_wm2": (0, np.inf), "cloud_cover_pct": (0, 100)}


def to_reading(samples: Samples, source: str) -> Reading:
    samples.source = source
    if samples.runs and not samples.covered.all():
        outside = [samples.stations[i].station for i in np.flatnonzero(~samples.covered)]
        samples.refuse(f"stations outside the grid: {', '.join(outside)}")
    elevation = np.array([station.elevation_m for station in samples.stations], float)
    forecasts: dict[tuple[Run, int], Hour] = defaultdict(dict)
    rasters: dict[tuple[Run, int], Hour] = defaultdict(dict)
    count = 0
    for run, variables in samples.runs.items():
        for name, series in variables.items():
            for lead, values in _hourly(name, series, samples).items():
                (forecasts if run.model else rasters)[run, lead][name] = values
                count += len(values)
            check_limit(count, MAX_VALUES, "values at stations")
    for hour in forecasts.values():
        _resolve_vectors(hour, samples)
        _blank_underground(hour, elevation)

    readings = [Reading(refused=list(samples.refused), dropped=samples.dropped, notes=list(samples.notes))]
    for hours in (forecasts, rasters):
        if len(table := _table(hours, samples)):
            if hours is rasters:
                table = table.drop(columns=["model", "lead_h"]).rename(columns={"run_time": "time"})
            readings.append(canonical(table, source))
    return merged(readings)


def _hourly(name: str, series: Series, samples: Samples) -> dict[int, Values]:
    means: dict[int, Values] = {}
    for hours, mean in shortest_periods(series):
        if name == _RAIN and (fallen := int((mean * len(hours) < -_PACKING_ERROR_MM).sum())):
            samples.dropped[name, "falling_total"] += fallen
        means |= dict.fromkeys(hours, np.clip(mean, *_BOUNDS[name]) if name in _BOUNDS else mean)
    instants = between_instants(series)
    if not (means or instants):
        samples.notes[f"{samples.source}: {name} is not used: its steps settle no single hour"] = None
    return instants | means if name == _RAIN else means | instants


def _resolve_vectors(hour: Hour, samples: Samples) -> None:
    vectors = {name: hour.pop(name) for name in list(hour) if np.iscomplexobj(hour[name])}
    for name, vector in vectors.items():
        u, v = "wind_u" + name[6:], "wind_v" + name[6:]
        if name.startswith("wind_direction"):
            hour[name] = np.degrees(np.angle(vector)) % 360
        elif u in vectors and v in vectors:
            wind = vectors[u] + 1j * vectors[v]
            hour[name] = wind.real if name == u else wind.imag
        else:
            samples.refuse(f"{name} is left out: turning it to true north takes both wind components")


def _blank_underground(hour: Hour, elevation: Values) -> None:
    """Models extrapolate pressure levels into the ground. Those values describe no air."""
    surface = hour.get("pressure_hpa", np.full(len(elevation), np.nan))
    levels = {name: v.level for name in hour if (v := parse(name)) and v.level and v.level.endswith("hpa")}
    depth = {}
    for level in set(levels.values()):
        by_height = elevation - hour.get(f"geopotential_height_{level}_m", np.nan)
        depth[level] = fill(int(level.removesuffix("hpa")) - surface.real, by_height.real)
    for name, level in levels.items():
        hour[name] = np.where(depth[level] > 0, np.nan, hour[name])


def _table(hours: dict[tuple[Run, int], Hour], samples: Samples) -> pd.DataFrame:
    keys = sorted(hours)
    names = sorted({name for hour in hours.values() for name in hour})
    width = len(samples.stations)
    check_limit(len(names) * len(keys) * width, MAX_VALUES, "values at stations")
    block = np.full((len(names), len(keys), width), np.nan, np.float32)
    for column, name in zip(block, names, strict=True):
        for i, key in enumerate(keys):
            column[i] = hours[key].pop(name, np.nan)
    key_index, station_index = np.nonzero(~np.isnan(block).all(axis=0))
    return pd.DataFrame(
        {
            "model": pd.array([run.model for run, _ in keys], "str").take(key_index),
            "station": pd.array([s.station for s in samples.stations], "str").take(station_index),
            "run_time": pd.to_datetime([run.time for run, _ in keys], utc=True).take(key_index),
            "lead_h": np.array([lead for _, lead in keys], np.int64)[key_index],
            **{name: column[key_index, station_index] for name, column in zip(names, block, strict=True)},
        },
        copy=False,
    )

"""What the neighbours report: regional means and trends, slopes across the region, and what lies upwind."""

import numpy as np

from processors.arrays import Floats, mean_of_known, ratio
from processors.features import Named
from processors.features.series import ago, change, logged, mean
from processors.features.view import CURRENT_H, View

_KM_A_DEGREE = 111.2
_WEATHER = ("relative_humidity_pct", "wind_speed_ms", "wind_u_ms", "wind_v_ms")
_PARTICLES = ("pm25_ugm3", "pm10_ugm3")


def features(view: View) -> Named:
    if not view.neighbours.size:
        return
    places = _Places(view)
    for name in _WEATHER:
        if name in view.inputs:
            yield f"{name}:region", mean_of_known(view.nearby(name))
    for name in dict.fromkeys((view.target.variable, *_PARTICLES)):
        if name in view.inputs:
            yield from _tracer(view, name, places)
    for name in ("pressure_hpa", "dewpoint_c"):
        if name in view.inputs:
            series, position = view.nearby_past(name, 24)
            # Departures from each station's own mean, so that heights and instrument offsets drop out.
            departure = (ago(series, 0) - mean(series, 24))[position]
            yield f"{name}:region_change_3h", mean_of_known(change(series, 3)[position])
            yield from places.slopes(f"{name}:departure", departure)


def _tracer(view: View, name: str, places: "_Places") -> Named:
    series, position = view.nearby_past(name, 24)
    logs = logged(name, series)
    level = ago(logs, 0)[position]
    yield f"{name}:region", mean_of_known(level)
    if name != view.target.variable:
        return
    excess = level - logged(name, view.own(name))[:, None]
    trend = change(logs[:, -2 * CURRENT_H :], 1)[position]
    yield f"{name}:region_mean_24h", mean_of_known(mean(logs, 24)[position])
    yield f"{name}:region_excess", mean_of_known(excess)
    yield f"{name}:near_excess", _weighted(excess, places.nearness)
    yield f"{name}:upwind_excess", _weighted(excess, places.upwind)
    yield f"{name}:lowest_excess", np.fmin.reduce(excess, axis=1)
    yield f"{name}:highest_excess", np.fmax.reduce(excess, axis=1)
    yield f"{name}:region_change_1h", mean_of_known(trend)
    yield f"{name}:near_change_1h", _weighted(trend, places.nearness)
    yield f"{name}:upwind_change_1h", _weighted(trend, places.upwind)
    yield f"{name}:region_change_3h", mean_of_known(change(logs, 3)[position])
    yield from places.slopes(name, level)
    yield from places.slopes(f"{name}:change_1h", trend)


def _weighted(values: Floats, weight: Floats) -> Floats:
    weight = np.where(np.isnan(values), 0, weight)
    return ratio((np.nan_to_num(values) * weight).sum(axis=1), weight.sum(axis=1))


class _Places:
    """Where the neighbours lie [case, neighbour]."""

    def __init__(self, view: View) -> None:
        north, east = (
            view.network.column(field)[view.neighbours] - view.site(field)[:, None]
            for field in ("latitude", "longitude")
        )
        east = ((east + 180) % 360 - 180) * np.cos(np.radians(view.site("latitude")))[:, None]
        self._km = {"east": east * _KM_A_DEGREE, "north": north * _KM_A_DEGREE}
        distance_km = np.hypot(*self._km.values()) + 1
        self.nearness = distance_km**-2
        u, v = (
            np.nan_to_num(mean_of_known(np.column_stack([view.own(name), view.nearby(name)])))[:, None]
            for name in ("wind_u_ms", "wind_v_ms")
        )
        approach = -(u * self._km["east"] + v * self._km["north"]) / (distance_km * (np.hypot(u, v) + 0.5))
        self.upwind = np.exp(3 * approach) / distance_km

    def slopes(self, name: str, values: Floats) -> Named:
        """How values rise eastwards and northwards, over a typical distance between the neighbours."""
        anomaly = values - mean_of_known(values)[:, None]
        for direction, km in self._km.items():
            offset = np.where(np.isnan(values), np.nan, km)
            offset -= mean_of_known(offset)[:, None]
            yield (
                f"{name}:slope_{direction}",
                mean_of_known(anomaly * offset) / np.sqrt(mean_of_known(offset**2) + 1),
            )

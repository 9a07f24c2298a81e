"""NWP beyond its value at the valid hour: smoothed over leads, its trend, and its present error."""

import numpy as np

from processors.arrays import Floats, mean_of_known, ratio
from processors.features import Named
from processors.features.series import LOGGED, logged
from processors.features.view import View
from processors.variables import parse

_REACH_H = 3  # a model often has the right weather a few hours early or late
_ERROR_H = 6
_SMOOTHED = ("relative_humidity_pct", "wind_u_ms", "wind_v_ms", "wind_speed_ms", "precipitation_mm")
_TRENDS = ("temperature_c", "dewpoint_c", "pressure_hpa")
_MOST_UNKNOWN = 4


def features(view: View) -> Named:
    hours = range(-_ERROR_H, int(view.leads.max()) + _REACH_H + 1)
    unknown = {name for model in view.models for name in view.model_variables(model) if not parse(name)}
    variable = view.target.variable
    for name in dict.fromkeys((variable, *_SMOOTHED, *_TRENDS, *sorted(unknown)[:_MOST_UNKNOWN])):
        if not view.has_nwp(name):
            continue
        series = _scaled(name, view.nwp_series(name, hours))
        if name in _TRENDS:
            later, earlier = series[:, _ERROR_H + _REACH_H :], series[:, _ERROR_H - _REACH_H : -2 * _REACH_H]
            yield f"nwp/{name}:trend", view.at_leads(later - earlier)
        else:
            yield f"nwp/{name}:smoothed", view.at_leads(_smoothed(series)[:, _ERROR_H - _REACH_H :])
        if name in view.inputs and name in (variable, "relative_humidity_pct", "temperature_c"):
            error = series[:, 1 : _ERROR_H + 1] - _scaled(name, view.past(name, _ERROR_H))
            yield f"nwp/{name}:error", mean_of_known(error)
        if name in (variable, "relative_humidity_pct"):
            present = mean_of_known(series[:, _ERROR_H - 1 : _ERROR_H + 2])
            yield f"nwp/{name}:from_now", view.at_leads(series[:, _ERROR_H:]) - present[:, None]
    if view.has_nwp("temperature_c") and view.has_nwp("dewpoint_c"):
        yield "nwp/spread", np.arcsinh(view.nwp("temperature_c") - view.nwp("dewpoint_c"))


def _scaled(name: str, values: Floats) -> Floats:
    return logged(name, values) if name in LOGGED else values


def _smoothed(series: Floats) -> Floats:
    """The mean of the known values in each whole window. It is `2 * _REACH_H` hours shorter."""
    known = ~np.isnan(series)
    values, length = np.where(known, series, 0), series.shape[1] - 2 * _REACH_H
    total, count = np.zeros((2, len(series), length), np.float32)
    for start in range(2 * _REACH_H + 1):
        total += values[:, start : start + length]
        count += known[:, start : start + length]
    return ratio(total, count)

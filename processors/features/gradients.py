"""Differences in time, height and place, and daily lags: the features of the BFM paper (section 2.3.1)."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from processors.features import Named
from processors.features.view import View
from processors.variables import Variable, parse

KEY_VARIABLES = ("visibility_m", "pm25_ugm3", "relative_humidity_pct", "temperature_c", "wind_speed_ms")
LAGS_H = (24, 48, 72, 96)
NEAREST = 4


def features(view: View) -> Named:
    for name in KEY_VARIABLES:
        if name in view.inputs:
            yield from _in_time(view, name)
            yield from _at_neighbours(view, name)
    for model in view.models:
        yield from _between_levels(view, model)


def _in_time(view: View, name: str) -> Named:
    back = view.past(name, LAGS_H[-1] + 1)[:, ::-1]
    for hours in range(24):
        yield f"{name}:change_{hours}h_ago", back[:, hours] - back[:, hours + 1]
    for hours in LAGS_H:
        yield f"{name}:lag_{hours}h", back[:, hours]


def _at_neighbours(view: View, name: str) -> Named:
    values = view.nearby(name)
    reporting_first = np.argsort(np.isnan(values), axis=1, kind="stable")[:, :NEAREST]
    for rank, column in enumerate(np.take_along_axis(values, reporting_first, axis=1).T, start=1):
        yield f"{name}:neighbour_{rank}", column


def _between_levels(view: View, model: str) -> Named:
    profiles = defaultdict(list)
    for name in view.model_variables(model):
        if (variable := parse(name)) and variable.quantity != "wind_direction":
            profiles[variable.quantity].append(variable)
    for profile in profiles.values():
        for lower, upper in pairwise(sorted(profile, key=_upwards)):
            difference = view.nwp(upper.name, model) - view.nwp(lower.name, model)
            yield f"{model}/{upper.name}:minus_{lower.level or 'surface'}", difference


def _upwards(variable: Variable) -> tuple[int, int]:
    if variable.level is None:
        return 0, 0
    if variable.level.endswith("hpa"):
        return 2, -int(variable.level.removesuffix("hpa"))
    return 1, int(variable.level.removesuffix("m"))

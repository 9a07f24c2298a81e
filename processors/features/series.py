"""Summaries of hourly series [case, hour] that end at the issue hour. Feature groups share them."""

import numpy as np

from processors.arrays import Floats, Ints, last_known, mean_of_known
from processors.features.view import CURRENT_H, View
from processors.variables import POLLUTANTS

LOGGED = ("visibility_m", "precipitation_mm", *POLLUTANTS)
# Added before taking a logarithm: about the level below which differences stop mattering.
_FLOORS = {"visibility_m": 300, "co_ugm3": 200, "precipitation_mm": 0.2, "aod_550": 0.15}
_USUAL_FLOOR = 10


def logged(name: str, values: Floats) -> Floats:
    return np.log(np.maximum(values, 0) + np.float32(_FLOORS.get(name, _USUAL_FLOOR)))


def ago(series: Floats, hours: int) -> Floats:
    """The value that was current some hours before the issue."""
    stop = series.shape[1] - hours
    return last_known(series[:, max(stop - CURRENT_H, 0) : stop])


def change(series: Floats, hours: int) -> Floats:
    difference: Floats = ago(series, 0) - ago(series, hours)
    return difference


def mean(series: Floats, hours: int) -> Floats:
    return mean_of_known(series[:, -hours:])


def daily_cycle(series: Floats) -> Floats:
    """The mean [case, 24] at each hour of the day, the issue hour last, over the series' whole days."""
    return mean_of_known(series.reshape(len(series), -1, 24), axis=1)


def smoothed_cycle(series: Floats) -> Floats:
    """`daily_cycle`, averaged over three hours."""
    cycle = daily_cycle(series)
    return mean_of_known(np.stack([np.roll(cycle, shift, axis=1) for shift in (-1, 0, 1)]), axis=0)


def at_valid_hour(view: View, cycle: Floats) -> Floats:
    """Picks [case, lead] from a daily cycle."""
    slots: Ints = (view.leads - 1) % 24
    return cycle[:, slots[0]] if len(slots) == 1 else np.take_along_axis(cycle, slots, axis=1)

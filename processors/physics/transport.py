"""What carries dust far: the low-level jet, and the warmth and moisture of the column."""

from typing import NamedTuple

import numpy as np

from processors.arrays import Floats
from processors.physics.air import GRAVITY, beneath

JET_LAYER_M = (200, 1500)
JET_SPEED = 12.0  # Bonner's first criterion: this speed, and this much less above, by 3 km
JET_FALL_OFF = 6.0
JET_SEARCH_TOP_M = 3300  # with room for 700 hPa, which lies on either side of 3 km


class Jet(NamedTuple):
    """Where there is no jet, its speed is 0 and its height missing."""

    height: Floats
    speed: Floats


def low_level_jet(height: Floats, speed: Floats) -> Jet:
    """The fastest wind at 200–1500 m, if it is a peak: all winds below are slower, and those above fall off.

    Levels may come in any order. With no wind in that layer, or none above it, the speed is missing too.
    """
    height = np.where(np.isnan(speed), np.nan, height)
    in_layer = (height >= JET_LAYER_M[0]) & (height <= JET_LAYER_M[1])
    core = np.argmax(np.where(in_layer, speed, -1), axis=0, keepdims=True)
    core_height, core_speed = (np.take_along_axis(each, core, axis=0)[0] for each in (height, speed))
    below, above = height < core_height, height > core_height
    # A model with few levels may have none there, so the next one above always counts.
    top = np.maximum(JET_SEARCH_TOP_M, np.min(height, axis=0, where=above, initial=np.inf))
    faster_from = np.min(height, axis=0, where=above & (speed > core_speed), initial=np.inf)
    falls_off = above & (height <= top) & (height < faster_from) & (speed <= core_speed - JET_FALL_OFF)
    is_jet = (core_speed >= JET_SPEED) & falls_off.any(axis=0) & ~(below & (speed >= core_speed)).any(axis=0)
    seen = in_layer.any(axis=0) & below.any(axis=0) & above.any(axis=0)
    return Jet(np.where(seen & is_jet, core_height, np.nan), np.where(seen, core_speed * is_jet, np.nan))


def thickness(height_1000hpa: Floats, height_500hpa: Floats) -> Floats:
    """In proportion to the mean temperature of the lower half of the atmosphere."""
    return height_500hpa - height_1000hpa


def precipitable_water_mm(pressure_hpa: Floats, specific_humidity: Floats) -> Floats:
    """(1 / g) ∫ q dp by the trapezium rule. Missing with fewer than two levels."""
    usable = ~np.isnan(pressure_hpa + specific_humidity)
    mean = (specific_humidity + beneath(specific_humidity, usable)) / 2
    by_layer = mean * 100 * (beneath(pressure_hpa, usable) - pressure_hpa) / GRAVITY
    return np.where(np.isnan(by_layer).all(axis=0), np.nan, np.nansum(by_layer, axis=0))

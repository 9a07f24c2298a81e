"""Humidity and dew point, by the Magnus formula with the constants of Alduchov and Eskridge (1996)."""

import numpy as np

from processors.arrays import Floats

_A, _B_C, _AT_ZERO_HPA = 17.625, 243.04, 6.1094


def relative_humidity_pct(temperature_c: Floats, dewpoint_c: Floats) -> Floats:
    exponent = _A * dewpoint_c / (_B_C + dewpoint_c) - _A * temperature_c / (_B_C + temperature_c)
    humidity: Floats = 100 * np.exp(exponent)
    return humidity


def dewpoint_c(temperature_c: Floats, relative_humidity_pct: Floats) -> Floats:
    gamma = np.log(np.maximum(relative_humidity_pct, 0.1) / 100) + _A * temperature_c / (_B_C + temperature_c)
    dewpoint: Floats = _B_C * gamma / (_A - gamma)
    return dewpoint


def vapour_pressure_hpa(dewpoint_c: Floats) -> Floats:
    return _AT_ZERO_HPA * np.exp(_A * dewpoint_c / (_B_C + dewpoint_c))

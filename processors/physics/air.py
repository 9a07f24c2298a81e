"""The state of moist air, and walking up a profile with gaps."""

import numpy as np

from processors.arrays import Floats, Mask, fill

GRAVITY = 9.80665
GAS_CONSTANT = 287.047  # of dry air, J / (kg K)
ZERO_C_K = 273.15
VAPOUR_TO_AIR = 0.62196  # the ratio of their molar masses
STANDARD_PRESSURE_HPA = 1013.25
STANDARD_DENSITY = 1.225
_LAPSE_RATE = 0.0065


def density(pressure_hpa: Floats, temperature_k: Floats) -> Floats:
    return 100 * pressure_hpa / (GAS_CONSTANT * temperature_k)


def potential_temperature(pressure_hpa: Floats, temperature_k: Floats) -> Floats:
    return temperature_k * (1000 / pressure_hpa) ** (2 / 7)


def virtual_temperature(temperature_k: Floats, specific_humidity: Floats) -> Floats:
    """Air of unknown humidity counts as dry."""
    return temperature_k * (1 + (1 / VAPOUR_TO_AIR - 1) * fill(specific_humidity, 0))


def specific_humidity(pressure_hpa: Floats, vapour_hpa: Floats) -> Floats:
    return np.asarray(VAPOUR_TO_AIR * vapour_hpa / (pressure_hpa - (1 - VAPOUR_TO_AIR) * vapour_hpa))


def pressure_at(elevation_m: Floats, sea_level_pressure_hpa: Floats) -> Floats:
    """In the standard atmosphere: 15 °C at sea level, and 6.5 K colder with each kilometre."""
    cooling = 1 - _LAPSE_RATE * elevation_m / (ZERO_C_K + 15)
    return np.asarray(sea_level_pressure_hpa * cooling ** (GRAVITY / GAS_CONSTANT / _LAPSE_RATE))


def beneath(profile: Floats, usable: Mask) -> Floats:
    """At each level, the value at the nearest usable level below it."""
    below = np.full_like(profile, np.nan)
    for level in range(1, len(profile)):
        below[level] = np.where(usable[level - 1], profile[level - 1], below[level - 1])
    return below


def heights(pressure_hpa: Floats, virtual_temperature_k: Floats) -> Floats:
    """Heights above a profile's first level, by the hypsometric equation: Δz = (R T̄v / g) ln(p₁ / p₂)."""
    usable = ~np.isnan(pressure_hpa + virtual_temperature_k)
    # Where the first level has no temperature, the lowest layer takes that of its top.
    mean_k = (virtual_temperature_k + fill(beneath(virtual_temperature_k, usable), virtual_temperature_k)) / 2
    bottom_hpa = fill(beneath(pressure_hpa, usable), pressure_hpa[:1])
    depth = GAS_CONSTANT / GRAVITY * mean_k * np.log(bottom_hpa / pressure_hpa)
    depth[0] = 0
    return np.where(np.isnan(depth), np.nan, np.nancumsum(depth, axis=0))

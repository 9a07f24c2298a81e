"""Stability and turbulence. A layer is listed at its top, and reaches down to the nearest level with data."""

import numpy as np

from processors.arrays import Floats, Mask, ratio
from processors.physics.air import GRAVITY, beneath

CRITICAL_RICHARDSON = 0.25
LEAST_SHEAR_SQUARED = 1e-8  # 0.1 m/s over a kilometre: keeps the Richardson number finite
LEAST_WIND_CHANGE_SQUARED = 0.01


def _gradient(profile: Floats, height: Floats, usable: Mask) -> Floats:
    return ratio(profile - beneath(profile, usable), height - beneath(height, usable))


def buoyancy_frequency_squared(height: Floats, potential_temperature: Floats) -> Floats:
    """N² = (g / θ̄) ∂θ/∂z by layer."""
    usable = ~np.isnan(height + potential_temperature)
    mean = (potential_temperature + beneath(potential_temperature, usable)) / 2
    return GRAVITY / mean * _gradient(potential_temperature, height, usable)


def shear_squared(height: Floats, u: Floats, v: Floats) -> Floats:
    """S² = (∂u/∂z)² + (∂v/∂z)² by layer."""
    usable = ~np.isnan(height + u + v)
    return _gradient(u, height, usable) ** 2 + _gradient(v, height, usable) ** 2


def richardson_number(buoyancy_squared: Floats, shear_squared: Floats) -> Floats:
    """Ri = N² / S². Turbulence lasts below about 0.25."""
    return buoyancy_squared / np.maximum(shear_squared, LEAST_SHEAR_SQUARED)


def boundary_layer_height(
    height: Floats, virtual_potential_temperature: Floats, u: Floats, v: Floats
) -> Floats:
    """The lowest height where the bulk Richardson number reaches 0.25, interpolated between levels.

    Ri_b = g (θv − θv₀)(z − z₀) / (θv₀ (Δu² + Δv²)), from the profile's first level. Missing if it never does.
    """
    theta = virtual_potential_temperature
    wind_change = np.maximum((u - u[0]) ** 2 + (v - v[0]) ** 2, LEAST_WIND_CHANGE_SQUARED)
    bulk = GRAVITY * (theta - theta[0]) * (height - height[0]) / (theta[0] * wind_change)
    usable = ~np.isnan(bulk)
    crossing = height - ratio(bulk - CRITICAL_RICHARDSON, _gradient(bulk, height, usable))
    stable = bulk >= CRITICAL_RICHARDSON
    lowest = np.take_along_axis(crossing, np.argmax(stable, axis=0, keepdims=True), axis=0)[0]
    return np.where(stable.any(axis=0), lowest, np.nan)

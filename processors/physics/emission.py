"""When the wind lifts sand, and how much."""

import numpy as np

from processors.arrays import Floats
from processors.physics.air import GRAVITY

VON_KARMAN = 0.4
GRAIN_DENSITY = 2650.0  # quartz
SHAO_LU_A = 0.0123
COHESION = 3e-4  # kg / s²


def friction_velocity(
    wind_speed: Floats, height: float, roughness_length: Floats, displacement_height: Floats
) -> Floats:
    """u* = κ U(z) / ln((z − d) / z₀), the neutral log law. Missing where z is not above d + z₀."""
    with np.errstate(divide="ignore", invalid="ignore"):
        scaled = (height - displacement_height) / roughness_length
    speed: Floats = VON_KARMAN * wind_speed / np.log(np.where(scaled > 1, scaled, np.nan))
    return speed


def threshold_friction_velocity(grain_diameter: Floats, air_density: Floats) -> Floats:
    """u*t = √(A (ρp g D / ρa + γ / (ρa D))) (Shao and Lu, 2000): a grain's weight, then its cohesion."""
    held = GRAIN_DENSITY * GRAVITY * grain_diameter + COHESION / grain_diameter
    return np.sqrt(SHAO_LU_A * held / air_density)


def sand_flux(friction: Floats, threshold: Floats, air_density: Floats) -> Floats:
    """Q = C (ρa / g) u* (u*² − u*t²) above the threshold, else 0, in kg / (m s) with C = 1."""
    flux: Floats = air_density / GRAVITY * friction * np.maximum(friction**2 - threshold**2, 0)
    return flux


def low_level_shear(u_low: Floats, v_low: Floats, u_high: Floats, v_high: Floats) -> Floats:
    """The size of the vector difference between two winds, in m/s."""
    return np.hypot(u_high - u_low, v_high - v_low)

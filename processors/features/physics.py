"""The PGML paper's physics, from the station's own reports and from each NWP model at the valid hour.

A name is `[model/]mechanism:quantity`. A quantity is left out where the model has none of its inputs.
"""

from functools import cached_property

import numpy as np

from processors import moisture
from processors.arrays import Floats, fill, mean_of_known
from processors.features import Named
from processors.features.view import View
from processors.physics import air, emission, mixing, transport
from processors.physics.scavenging import scavenging_index
from processors.variables import Variable, parse

# For a station that does not give its own.
SURFACE = {"roughness_length_m": 0.01, "displacement_height_m": 0.0, "grain_diameter_um": 100.0}
WIND_HEIGHT_M = 10
SHEAR_HEIGHT_M = 100
HIGHEST_LAYER_HPA = 500
RECENT_H = (6, 24)


def features(view: View) -> Named:
    yield from _reported(view)
    for model in view.models:
        column = _Column(view, model)
        for name, values in (*_near_ground(column), *_aloft(column)):
            yield f"{model}/{name}", values


def _reported(view: View) -> Named:
    if "wind_speed_ms" in view.inputs:
        weather = view.own("pressure_hpa")[:, None], view.own("temperature_c")[:, None]
        yield from _emission(view, view.own("wind_speed_ms")[:, None], *weather).items()
        flux = _emission(view, view.past("wind_speed_ms", max(RECENT_H)), *weather)["emission:sand_flux"]
        for hours in RECENT_H:
            yield f"emission:sand_flux_over_{hours}h", mean_of_known(flux[:, -hours:])
    if "precipitation_mm" in view.inputs:
        washout = scavenging_index(view.past("precipitation_mm", max(RECENT_H)))
        for hours in RECENT_H:
            yield f"scavenging:washout_over_{hours}h", mean_of_known(washout[:, -hours:])


def _emission(
    view: View, wind_speed: Floats, pressure_hpa: Floats, temperature_c: Floats
) -> dict[str, Floats]:
    roughness, displacement, grain_um = (
        fill(view.site(name), usual)[:, None] for name, usual in SURFACE.items()
    )
    density = fill(air.density(pressure_hpa, temperature_c + air.ZERO_C_K), air.STANDARD_DENSITY)
    friction = emission.friction_velocity(wind_speed, WIND_HEIGHT_M, roughness, displacement)
    threshold = emission.threshold_friction_velocity(grain_um * 1e-6, density)
    return {
        "emission:friction_velocity": friction,
        "emission:threshold_friction_velocity": threshold,
        "emission:friction_velocity_over_threshold": friction / threshold,
        "emission:sand_flux": emission.sand_flux(friction, threshold, density),
    }


class _Column:
    """One model's air above the stations. Profiles are [level, case, lead]: the ground, then `levels_hpa`."""

    def __init__(self, view: View, model: str) -> None:
        self.view, self.model = view, model
        self.variables = view.model_variables(model)
        self.levels_hpa = sorted({*self.levels("temperature", "hpa"), *self.levels("wind_u", "hpa")})[::-1]

    def levels(self, quantity: str, unit: str) -> list[int]:
        found = (
            each.level or "" for each in map(parse, self.variables) if each and each.quantity == quantity
        )
        return sorted(int(level.removesuffix(unit)) for level in found if level.endswith(unit))

    def read(self, name: str) -> Floats:
        return self.view.nwp(name, self.model)

    def profile(self, quantity: str, unit: str) -> Floats:
        levels = [None, *(f"{level}hpa" for level in self.levels_hpa)]
        values = np.stack([self.read(Variable(quantity, level, unit).name) for level in levels])
        return np.where(np.isnan(self.pressure), np.nan, values)

    @cached_property
    def ground_hpa(self) -> Floats:
        """The model's own surface pressure, else the station's, else that of the station's elevation."""
        sea_level = fill(self.read("sea_level_pressure_hpa"), air.STANDARD_PRESSURE_HPA)
        usual = air.pressure_at(fill(self.view.site("elevation_m"), 0)[:, None], sea_level)
        return fill(self.read("pressure_hpa"), fill(self.view.own("pressure_hpa")[:, None], usual))

    @cached_property
    def pressure(self) -> Floats:
        """Missing below the ground, where models extrapolate."""
        aloft = (np.where(level < self.ground_hpa, np.float32(level), np.nan) for level in self.levels_hpa)
        return np.stack([self.ground_hpa, *aloft])

    @cached_property
    def humidity(self) -> Floats:
        vapour = moisture.vapour_pressure_hpa(self.profile("dewpoint", "c"))
        return fill(self.profile("specific_humidity", "kgkg"), air.specific_humidity(self.pressure, vapour))

    def wind_at(self, height_m: int) -> tuple[Floats, Floats]:
        return self.read(f"wind_u_{height_m}m_ms"), self.read(f"wind_v_{height_m}m_ms")

    @property
    def wind_heights_m(self) -> list[int]:
        return [height for height in self.levels("wind_u", "m") if height > WIND_HEIGHT_M]


def _near_ground(column: _Column) -> Named:
    read = column.read
    if "wind_speed_ms" in column.variables:
        weather = read("wind_speed_ms"), column.ground_hpa, read("temperature_c")
        yield from _emission(column.view, *weather).items()
    if column.wind_heights_m:
        upper = column.wind_at(min(column.wind_heights_m, key=lambda height: abs(height - SHEAR_HEIGHT_M)))
        yield (
            "emission:low_level_shear",
            emission.low_level_shear(read("wind_u_ms"), read("wind_v_ms"), *upper),
        )
    if "precipitation_mm" in column.variables:
        yield "scavenging:washout", scavenging_index(read("precipitation_mm"))
    if {500, 1000} <= {*column.levels("geopotential_height", "hpa")}:
        depth = transport.thickness(
            read("geopotential_height_1000hpa_m"), read("geopotential_height_500hpa_m")
        )
        yield "transport:thickness", np.where(column.ground_hpa >= 1000, depth, np.nan)


def _aloft(column: _Column) -> Named:
    if not column.levels_hpa:
        return
    pressure, temperature = column.pressure, column.profile("temperature", "c") + air.ZERO_C_K
    u, v = column.profile("wind_u", "ms"), column.profile("wind_v", "ms")
    virtual = air.virtual_temperature(temperature, column.humidity)
    height = air.heights(pressure, virtual)

    # N² and S² must span the same layer, so a level counts only if it has both temperature and wind.
    complete = np.where(np.isnan(temperature + u + v), np.nan, height)
    buoyancy = mixing.buoyancy_frequency_squared(complete, air.potential_temperature(pressure, temperature))
    shear = mixing.shear_squared(complete, u, v)
    richardson = mixing.richardson_number(buoyancy, shear)
    for index, level in enumerate(column.levels_hpa, start=1):
        if level >= HIGHEST_LAYER_HPA:
            yield f"mixing:static_stability_to_{level}hpa", buoyancy[index]
            yield f"mixing:squared_shear_to_{level}hpa", shear[index]
            yield f"mixing:richardson_number_to_{level}hpa", richardson[index]
    virtual_theta = air.potential_temperature(pressure, virtual)
    yield "mixing:boundary_layer_height", mixing.boundary_layer_height(height, virtual_theta, u, v)

    masts = column.wind_heights_m
    jet = transport.low_level_jet(
        np.stack([*height, *(np.full_like(height[0], each) for each in masts)]),
        np.stack([*np.hypot(u, v), *(np.hypot(*column.wind_at(each)) for each in masts)]),
    )
    yield "transport:low_level_jet_height", jet.height
    yield "transport:low_level_jet_speed", jet.speed
    yield "transport:precipitable_water", transport.precipitable_water_mm(pressure, column.humidity)

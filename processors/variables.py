"""Variable names and units. A name is `<quantity>[_<level>]_<unit>`, as in `temperature_850hpa_c`."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Kind = Literal["observation", "pollutant", "aod", "nwp"]

WEATHER = (
    "visibility_m",
    "temperature_c",
    "dewpoint_c",
    "relative_humidity_pct",
    "specific_humidity_kgkg",
    "pressure_hpa",
    "sea_level_pressure_hpa",
    "wind_speed_ms",
    "wind_direction_deg",
    "wind_u_ms",
    "wind_v_ms",
    "precipitation_mm",
    "cloud_cover_pct",
    "solar_radiation_wm2",
)
POLLUTANTS = ("pm25_ugm3", "pm10_ugm3", "no2_ugm3", "o3_ugm3", "so2_ugm3", "co_ugm3")
AOD = "aod_550"
FAMILIES: dict[Kind, tuple[str, ...]] = {"observation": WEATHER, "pollutant": POLLUTANTS, "aod": (AOD,)}
KIND_OF = {name: kind for kind, family in FAMILIES.items() for name in family}
REPORTED = (*WEATHER, *POLLUTANTS, AOD)
MODEL_ONLY = ("geopotential_height_m", "boundary_layer_height_m", "friction_velocity_ms", "dust_ugm3")

METRES_IN = {"km": 1000.0, "mi": 1609.344, "ft": 0.3048}
_UNIT_OF = {name.rpartition("_")[0]: name.rpartition("_")[2] for name in (*REPORTED, *MODEL_ONLY)}
_NAME = re.compile(rf"(?P<quantity>{'|'.join(_UNIT_OF)})(?:_(?P<level>\d+(?:hpa|m)))?_(?P<unit>[a-z0-9]+)")

# Canonical unit -> other unit -> (scale, offset).
_LINEAR = {
    "c": {"k": (1.0, -273.15), "f": (5 / 9, -160 / 9)},
    "hpa": {"pa": (0.01, 0.0), "kpa": (10.0, 0.0), "mb": (1.0, 0.0), "inhg": (33.8639, 0.0)},
    "m": {unit: (metres, 0.0) for unit, metres in METRES_IN.items()},
    "ms": {"kt": (1852 / 3600, 0.0), "kmh": (1 / 3.6, 0.0), "mph": (METRES_IN["mi"] / 3600, 0.0)},
    "mm": {"in": (25.4, 0.0)},
    "kgkg": {"gkg": (0.001, 0.0)},
    "ugm3": {"mgm3": (1000.0, 0.0), "kgm3": (1e9, 0.0)},
}
_MOLAR_MASS_G = {"no2": 46.0055, "o3": 47.9982, "so2": 64.066, "co": 28.0101}
_MOLAR_VOLUME_L = 24.45  # at 25 °C and 1 atm, the US EPA's reference conditions
_PARTS_PER_BILLION = {"ppb": 1.0, "ppm": 1000.0}


class Variable(NamedTuple):
    quantity: str
    level: str | None
    unit: str

    @property
    def name(self) -> str:
        return "_".join(part for part in self if part)


class Conversion(NamedTuple):
    """A value in canonical units is `value * scale + offset`."""

    name: str
    scale: float = 1.0
    offset: float = 0.0


@lru_cache(maxsize=4096)
def parse(name: str) -> Variable | None:
    """The parts of a name, or None if it names no quantity that we know."""
    match = _NAME.fullmatch(name)
    return Variable(*match.group("quantity", "level", "unit")) if match else None


@lru_cache(maxsize=4096)
def to_canonical(name: str) -> Conversion | None:
    """How to bring a variable to its canonical unit, or None if its quantity or unit is unknown."""
    variable = parse(name)
    if variable is None:
        return None
    unit = _UNIT_OF[variable.quantity]
    canonical = variable._replace(unit=unit).name
    if variable.unit == unit:
        return Conversion(canonical)
    if variable.unit in _LINEAR.get(unit, {}):
        return Conversion(canonical, *_LINEAR[unit][variable.unit])
    if variable.unit in _PARTS_PER_BILLION and variable.quantity in _MOLAR_MASS_G:
        per_ppb = _MOLAR_MASS_G[variable.quantity] / _MOLAR_VOLUME_L
        return Conversion(canonical, _PARTS_PER_BILLION[variable.unit] * per_ppb)
    return None

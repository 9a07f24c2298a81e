"""Which fields are kept, under what names, and how the units that files spell become canonical."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from processors.physics.air import GRAVITY
from processors.variables import Conversion, Variable, to_canonical

PRESSURE_LEVELS_HPA = (1000, 975, 950, 925, 900, 850, 700, 500)
_HIGHEST_M = 300
_WINDS = ("wind_u", "wind_v", "wind_speed", "wind_direction")
_PROFILED = ("temperature", "dewpoint", "relative_humidity", "specific_humidity", *_WINDS)


class Level(NamedTuple):
    """`whole` is the ground, the sea surface or the whole column; `m` is height above the ground."""

    unit: Literal["whole", "m", "hpa"]
    value: float = 0


WHOLE = Level("whole")

# The names of ecCodes, cfgrib, wgrib2 and common aerosol products. A leading 2 or 10 is a height.
_SHORT_NAMES = {
    "temperature": "t tmp 2t t2m",
    "dewpoint": "dpt 2d d2m",
    "relative_humidity": "r rh 2r r2 rh2m",
    "specific_humidity": "q spfh 2sh sh2 qv2m",
    "wind_u": "u ugrd 10u u10 u10m 100u u100",
    "wind_v": "v vgrd 10v v10 v10m 100v v100",
    "wind_speed": "ws wind 10si si10",
    "wind_direction": "wdir 10wdir wdir10",
    "pressure": "sp pres ps",
    "sea_level_pressure": "msl prmsl slp",
    "geopotential_height": "gh z hgt",
    "visibility": "vis visibility",
    "precipitation": "tp apcp prate",
    "cloud_cover": "tcc tcdc",
    "solar_radiation": "ssrd dswrf sdswrf",
    "boundary_layer_height": "blh hpbl pblh",
    "friction_velocity": "zust fricv ustar",
    "pm25": "pm2p5 pm25 pm2p5_conc",
    "pm10": "pm10 pm10_conc",
    "dust": "dust dusmass",
    "aod": "aod aot aod550 aot550 aot_550 aodana totexttau optical_depth_055",
}
QUANTITY_OF = {name: quantity for quantity, names in _SHORT_NAMES.items() for name in names.split()}

# Units without their spaces, stars and carets -> the suffix of a variable's name, and a factor to it.
_UNITS = {
    spelling: meaning
    for spellings, meaning in {
        "k kelvin degk": ("k", 1.0),
        "c degc celsius degrees_celsius degree_celsius °c": ("c", 1.0),
        "degf": ("f", 1.0),
        "pa": ("pa", 1.0),
        "hpa mb mbar millibar millibars": ("hpa", 1.0),
        "m gpm meter meters metre metres": ("m", 1.0),
        "km": ("km", 1.0),
        "m2s-2 m2/s2": ("m", 1 / GRAVITY),
        "ms-1 m/s": ("ms", 1.0),
        "kt knot knots": ("kt", 1.0),
        "km/h kmh-1": ("kmh", 1.0),
        "deg degree degrees degreetrue degree_true": ("deg", 1.0),
        "% percent": ("pct", 1.0),
        "kgkg-1 kg/kg": ("kgkg", 1.0),
        "gkg-1 g/kg": ("gkg", 1.0),
        "wm-2 w/m2": ("wm2", 1.0),
        "jm-2 j/m2 wm-2s": ("wm2", 1 / 3600),
        "kgm-3 kg/m3": ("kgm3", 1.0),
        "ugm-3 ug/m3 µgm-3 µg/m3 μgm-3 μg/m3": ("ugm3", 1.0),
        "ppb ppbv": ("ppb", 1.0),
        "ppm ppmv": ("ppm", 1.0),
        "mm kgm-2 kg/m2 mm/h mm/hr mmh-1": ("mm", 1.0),
        "kgm-2s-1 kg/m2/s mm/s mms-1": ("mm", 3600.0),
    }.items()
    for spelling in spellings.split()
}
_AMOUNTS = ("m", "mm", "kgm-2", "kg/m2", "jm-2", "j/m2", "wm-2s")
_FRACTIONS = {
    "cloud_cover": ("pct", 100.0),
    "relative_humidity": ("pct", 100.0),
    "specific_humidity": ("kgkg", 1.0),
}


def _squeezed(units: str) -> str:
    return re.sub(r"[ *^.]", "", units.lower())


def height_in(short_name: str) -> Level | None:
    """The height that a name such as `2t` or `u100` states."""
    digits = re.search(r"\d+", short_name)
    return Level("m", int(digits[0])) if digits and QUANTITY_OF.get(short_name) in _PROFILED else None


def is_amount(quantity: str, units: str) -> bool:
    """Whether the values are sums over a period. Converted and divided by its hours, they are means."""
    return quantity in ("precipitation", "solar_radiation") and _squeezed(units) in _AMOUNTS


def level_suffix(quantity: str, level: Level) -> str | None:
    """The level's part of the name: empty at the surface, None where the level is not kept."""
    if level.unit == "hpa":
        kept = quantity in (*_PROFILED, "geopotential_height") and level.value in PRESSURE_LEVELS_HPA
        return f"{level.value:.0f}hpa" if kept else None
    if quantity not in _PROFILED:
        return "" if quantity != "geopotential_height" and level.value <= 10 else None
    if level.unit == "whole" or not 1 <= level.value <= _HIGHEST_M:
        return None  # a temperature at the surface is the ground's, not the air's
    standard = level.value == 10 if quantity in _WINDS else level.value <= 2
    return "" if standard else f"{level.value:.0f}m"


def screen_level(quantity: str) -> Level:
    """Where a quantity is measured when nothing else is said."""
    return Level("m", 10 if quantity in _WINDS else 2)


@lru_cache(maxsize=4096)
def conversion(quantity: str, level: Level, units: str) -> Conversion | None:
    """A field's canonical name and units, or None if its level is not kept or its units are unknown."""
    suffix, spelling = level_suffix(quantity, level), _squeezed(units)
    if quantity == "aod":
        unit, factor = "550", 1.0
    elif quantity == "precipitation" and spelling == "m":
        unit, factor = "mm", 1000.0
    elif spelling in ("1", "(0-1)", "0-1", "fraction"):
        unit, factor = _FRACTIONS.get(quantity, ("", 1.0))
    else:
        unit, factor = _UNITS.get(spelling, (spelling, 1.0))
    found = None if suffix is None or not unit else to_canonical(Variable(quantity, suffix, unit).name)
    return found and found._replace(scale=found.scale * factor)

"""Units as the services spell them."""

import unicodedata

from processors.variables import to_canonical

_SUFFIXES = {
    "°C": "c",
    "°F": "f",
    "%": "pct",
    "°": "deg",
    "hPa": "hpa",
    "m/s": "ms",
    "km/h": "kmh",
    "mp/h": "mph",
    "kn": "kt",
    "inch": "in",
    "W/m2": "wm2",
    "μg/m3": "ugm3",
    "ug/m3": "ugm3",
    "mg/m3": "mgm3",
    "": "550",  # aerosol optical depth, which has a wavelength where others have a unit
}


def column_name(quantity: str, unit: str) -> str | None:
    """The variable for a quantity in a service's unit, or None if it cannot be converted."""
    unit = unicodedata.normalize("NFKC", unit)  # the micro sign becomes Greek mu, and ³ becomes 3
    name = f"{quantity}_{_SUFFIXES.get(unit, unit)}"
    return name if to_canonical(name) else None

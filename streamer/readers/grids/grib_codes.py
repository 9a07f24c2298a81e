"""What a GRIB field is. GRIB 2 goes by the numbers of the code tables, since ecCodes names only some."""

from datetime import UTC, datetime
from typing import Any, Protocol

from streamer.readers.grids.grib_messages import Code
from streamer.readers.grids.quantities import QUANTITY_OF, WHOLE, Level, conversion, height_in, is_amount
from streamer.readers.grids.samples import Field, Run


class Keys(Protocol):
    def __call__(self, key: str, kind: type = int) -> Any:
        """A key of the message, or None if it has none."""


_NCEP, _JMA, _ECMWF = 7, 34, 98
_WMO = {
    (0, 0, 0): ("temperature", "K"),
    (0, 0, 6): ("dewpoint", "K"),
    (0, 1, 0): ("specific_humidity", "kg/kg"),
    (0, 1, 1): ("relative_humidity", "%"),
    (0, 1, 7): ("precipitation", "mm/s"),
    (0, 1, 8): ("precipitation", "mm"),
    (0, 1, 52): ("precipitation", "mm/s"),
    (0, 2, 0): ("wind_direction", "deg"),
    (0, 2, 1): ("wind_speed", "m/s"),
    (0, 2, 2): ("wind_u", "m/s"),
    (0, 2, 3): ("wind_v", "m/s"),
    (0, 2, 30): ("friction_velocity", "m/s"),
    (0, 3, 0): ("pressure", "Pa"),
    (0, 3, 1): ("sea_level_pressure", "Pa"),
    (0, 3, 4): ("geopotential_height", "m2/s2"),
    (0, 3, 5): ("geopotential_height", "gpm"),
    (0, 3, 18): ("boundary_layer_height", "m"),
    (0, 4, 7): ("solar_radiation", "W/m2"),
    (0, 6, 1): ("cloud_cover", "%"),
    (0, 19, 0): ("visibility", "m"),
    (0, 20, 0): ("constituent", "kg/m3"),
    (0, 20, 102): ("aod", "1"),
}
_LOCAL = {  # numbers from 192 mean something else at each centre
    _NCEP: {
        (0, 2, 197): ("friction_velocity", "m/s"),
        (0, 3, 196): ("boundary_layer_height", "m"),
        (0, 3, 198): ("sea_level_pressure", "Pa"),
        (0, 4, 192): ("solar_radiation", "W/m2"),
        (0, 13, 192): ("pm10", "ug/m3"),
        (0, 13, 193): ("pm25", "ug/m3"),
        (0, 14, 193): ("o3", "ppb"),
    },
    _JMA: {(0, 13, 192): ("dust", "kg/m3")},
    _ECMWF: {
        (0, 1, 193): ("precipitation", "m"),
        (0, 6, 192): ("cloud_cover", "1"),
        (10, 0, 17): ("friction_velocity", "m/s"),
        (192, 210, 207): ("aod", "1"),
    },
}
_CODES = {*_WMO, *(code for table in _LOCAL.values() for code in table)}
_CONSTITUENTS = {0: "o3", 4: "co", 5: "no2", 8: "so2", 40008: "pm10", 40009: "pm25", 62001: "dust"}
_ALL_AEROSOL, _DUST = (None, 62000, 62026), 62001
_SUMMED = {"mm/s": "mm", "W/m2": "J/m2"}  # what a rate becomes when it is accumulated
_PLAIN_TEMPLATES = {0, 1, 2, 8, 11, 12, *range(40, 51)}  # no probabilities or percentiles
_NCEP_MODELS = {81: "gfs", 83: "hrrr", 84: "nam", 96: "gfs", 104: "nbm", 105: "rap", 107: "gefs", 211: "aqm"}
_GROUND, _COLUMN, _ISOBARIC, _SEA, _HEIGHT, _SIGMA = 1, (10, 200), 100, 101, 103, 104
_LEVELS_OF_GRIB_1 = {1: _GROUND, 100: _ISOBARIC, 102: _SEA, 105: _HEIGHT, 107: _SIGMA, 200: 200}


def may_be_used(code: Code, product: bytes) -> bool:
    """A quick look at section 4, which spares ecCodes most of the fields of a global model."""
    template = int.from_bytes(product[7:9])
    if code not in _CODES or template not in _PLAIN_TEMPLATES:
        return False
    if template < 40 and product[22] == _ISOBARIC and product[23] == 0:
        return conversion("temperature", Level("hpa", int.from_bytes(product[24:28]) / 100), "K") is not None
    return True


def identify(keys: Keys) -> Field | None:
    """The field that a message holds, or None if it is not used."""
    step_type = keys("stepType", str)
    described = _grib_1(keys) if keys("edition") == 1 else _grib_2(keys)
    if described is None or step_type not in ("instant", "avg", "accum"):
        return None
    quantity, units, level = described
    units = _SUMMED.get(units, units) if step_type == "accum" else units
    variable = conversion(quantity, level, units)
    if variable is None:
        return None
    start_h, end_h = keys("startStep") / 3600, keys("endStep") / 3600
    if is_amount(quantity, units):
        start_h = 0 if step_type == "instant" else start_h  # ECMWF's GRIB 1 gives a total only its end
        if start_h == end_h:
            return None
        variable = variable._replace(scale=variable.scale / (end_h - start_h))
    stamp = f"{keys('dataDate'):08}{keys('dataTime'):04}"
    run = Run(_model(keys), datetime.strptime(stamp, "%Y%m%d%H%M").replace(tzinfo=UTC))
    rank = 2 * (keys("perturbationNumber") or 0) + (units == "mm/s")  # the control run; totals before rates
    # From the flags, because ecCodes has no `uvRelativeToGrid` on a polar stereographic grid.
    along_grid = bool((keys("resolutionAndComponentFlags") or 0) & 0b1000)
    return Field(run, variable, start_h, end_h, along_grid, rank)


def _model(keys: Keys) -> str:
    centre = keys("centre")
    if centre == _NCEP:
        model = _NCEP_MODELS.get(keys("generatingProcessIdentifier"), "ncep")
        return "gefs-aerosols" if model == "gfs" and keys("aerosolType") else model  # it has GFS's number
    return {_JMA: "jma", _ECMWF: "ecmwf"}.get(centre) or str(keys("centre", str))


def _grib_1(keys: Keys) -> tuple[str, str, Level] | None:
    name, surface = keys("shortName", str), _LEVELS_OF_GRIB_1.get(keys("indicatorOfTypeOfLevel"))
    if name not in QUANTITY_OF or surface is None:
        return None
    value = keys("level") * {_ISOBARIC: 100, _SIGMA: 1e-4}.get(surface, 1)
    quantity, level = _placed(QUANTITY_OF[name], surface, value)
    level = height_in(name) or level
    return level and (quantity, keys("units", str), level)


def _grib_2(keys: Keys) -> tuple[str, str, Level] | None:
    code = keys("discipline"), keys("parameterCategory"), keys("parameterNumber")
    quantity, units = _WMO.get(code) or _LOCAL.get(keys("centre"), {}).get(code, ("", ""))
    is_error = keys("typeOfGeneratingProcess") in (6, 7)
    is_spread = keys("derivedForecast") not in (None, 0, 1)
    is_layer = keys("typeOfSecondFixedSurface") not in (8, 255)  # 8 is the top of the atmosphere
    surface = keys("typeOfFirstFixedSurface")
    if is_error or is_spread or (is_layer and surface not in _COLUMN):
        return None
    if quantity in ("constituent", "pm25", "pm10", "aod"):
        quantity = _species(quantity, keys)
    quantity, level = _placed(quantity, surface, _scaled(keys, "FirstFixedSurface") or 0)
    return (quantity, units, level) if quantity and level else None


def _scaled(keys: Keys, what: str) -> float | None:
    value, factor = keys(f"scaledValueOf{what}"), keys(f"scaleFactorOf{what}")
    return None if value is None or factor is None else float(value / 10**factor)


def _placed(quantity: str, surface: int, value: float) -> tuple[str, Level | None]:
    if surface == _ISOBARIC:
        return quantity, Level("hpa", value / 100)
    if surface == _HEIGHT:
        return quantity, Level("m", value)
    if surface == _SEA and quantity.endswith("pressure"):
        return "sea_level_pressure", WHOLE
    lowest_layer = (surface == _SIGMA and value > 0.99) and quantity in ("pm25", "pm10", "o3")
    return quantity, WHOLE if surface in (_GROUND, *_COLUMN) or lowest_layer else None


def _species(quantity: str, keys: Keys) -> str:
    """Aerosol models repeat one code for each species, particle size and wavelength."""
    aerosol = keys("aerosolType")
    if quantity == "aod":
        wavelength_m = _scaled(keys, "FirstWavelength") or 550e-9
        return quantity if aerosol in _ALL_AEROSOL and 540e-9 <= wavelength_m <= 560e-9 else ""
    if quantity == "constituent" and aerosol is None:
        return _CONSTITUENTS.get(keys("constituentType"), "")
    if quantity == "constituent":
        size_um = round((_scaled(keys, "FirstSize") or 0) * 1e6, 1)
        smaller_than = keys("typeOfSizeInterval") in (0, 5)
        quantity = {2.5: "pm25", 10: "pm10"}.get(size_um, "") if smaller_than else ""
    if aerosol == _DUST and quantity == "pm10":
        return "dust"
    return quantity if aerosol in _ALL_AEROSOL else ""

"""What a variable of a CF file is, by its standard name or by the name that its converter gave it."""

import re

from processors.variables import parse, to_canonical
from streamer.readers.grids.netcdf_arrays import Variable, text
from streamer.readers.grids.quantities import QUANTITY_OF, WHOLE, Level, height_in

_STANDARD_NAMES = {
    "temperature": "air_temperature",
    "dewpoint": "dew_point_temperature",
    "relative_humidity": "relative_humidity",
    "specific_humidity": "specific_humidity",
    "wind_u": "eastward_wind x_wind grid_eastward_wind",
    "wind_v": "northward_wind y_wind grid_northward_wind",
    "wind_speed": "wind_speed",
    "wind_direction": "wind_from_direction",
    "pressure": "surface_air_pressure",
    "sea_level_pressure": "air_pressure_at_mean_sea_level air_pressure_at_sea_level",
    "geopotential_height": "geopotential geopotential_height",
    "visibility": "visibility_in_air",
    "precipitation": "precipitation_amount precipitation_flux lwe_thickness_of_precipitation_amount",
    "cloud_cover": "cloud_area_fraction",
    "solar_radiation": "surface_downwelling_shortwave_flux_in_air"
    " integral_of_surface_downwelling_shortwave_flux_in_air_wrt_time",
    "boundary_layer_height": "atmosphere_boundary_layer_thickness",
    "pm25": "mass_concentration_of_pm2p5_ambient_aerosol_particles_in_air"
    " mass_concentration_of_pm2p5_ambient_aerosol_in_air",
    "pm10": "mass_concentration_of_pm10_ambient_aerosol_particles_in_air"
    " mass_concentration_of_pm10_ambient_aerosol_in_air",
    "dust": "mass_concentration_of_dust_dry_aerosol_particles_in_air",
    "o3": "mass_concentration_of_ozone_in_air",
    "no2": "mass_concentration_of_nitrogen_dioxide_in_air",
    "so2": "mass_concentration_of_sulfur_dioxide_in_air",
    "co": "mass_concentration_of_carbon_monoxide_in_air",
    "aod": "atmosphere_optical_thickness_due_to_ambient_aerosol_particles"
    " atmosphere_optical_thickness_due_to_ambient_aerosol",
}
_BY_STANDARD_NAME = {name: quantity for quantity, names in _STANDARD_NAMES.items() for name in names.split()}
_LEVEL_IN_WORDS = re.compile(r"(\d+) ?(m|mb|hpa)(?: ?above ?ground)?")
_WHOLE_IN_WORDS = re.compile(r"surface|mean ?sea( ?level)?|(entire ?)?atmosphere.*")


def describe(variable: Variable) -> tuple[str, Level | None, str] | None:
    """The quantity, the level if the variable itself names one, and the units. None if it is not used."""
    name, units = variable.name.lower(), text(variable, "units")
    if re.search(
        r"max|min|deviation|variance", text(variable, "cell_methods") + text(variable, "GRIB_stepType")
    ):
        return None
    if (ours := parse(name)) and to_canonical(name):
        return ours.quantity, _level_in(ours.level or ""), ours.unit
    name = re.sub(r"_\d{1,2}$", "", name)  # R's terra numbers the layers
    stem, _, suffix = name.partition("_")
    words = (text(variable, "level") or text(variable, "GRIB_typeOfLevel")).lower()
    quantity = _BY_STANDARD_NAME.get(text(variable, "standard_name")) or QUANTITY_OF.get(name)
    if quantity is None and text(variable, "level"):  # wgrib2 writes `TMP_2maboveground`
        quantity = QUANTITY_OF.get(stem)
    wavelengths = re.findall(r"(?<!\d)\d{3,4}(?!\d)", f"{name} {text(variable, 'long_name')}")
    if quantity is None or (quantity == "aod" and wavelengths and not {"550", "055"} & set(wavelengths)):
        return None
    level = height_in(name) or _level_in(words) or _level_in(suffix)
    if level is None and words not in ("", "heightaboveground", "isobaricinhpa"):
        return None  # the tropopause, a cloud layer, the soil
    return quantity, level, units


def _level_in(words: str) -> Level | None:
    if found := _LEVEL_IN_WORDS.fullmatch(words):
        return Level("m" if found[2] == "m" else "hpa", int(found[1]))
    return WHOLE if _WHOLE_IN_WORDS.fullmatch(words) else None


def along_grid(variable: Variable) -> bool | None:
    """Whether a wind component follows the grid's axes. None if the file does not say."""
    if flag := text(variable, "GRIB_uvRelativeToGrid"):  # cfgrib calls such a wind eastward all the same
        return flag == "1"
    standard = text(variable, "standard_name")
    if standard in _BY_STANDARD_NAME and not text(variable, "GRIB_gridType"):
        return standard not in ("eastward_wind", "northward_wind")
    return False if parse(variable.name) else None

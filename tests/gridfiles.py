"""Writes simulated GRIB files with ecCodes."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import eccodes
import numpy as np


class Grid(NamedTuple):
    """A regular grid, from north to south and from west to east. The default is global."""

    north: float = 90
    south: float = -90
    west: float = 0
    east: float = 357.5
    step: float = 2.5

    def points(self):
        rows = round((self.north - self.south) / self.step) + 1
        columns = round((self.east - self.west) / self.step) + 1
        axes = np.linspace(self.north, self.south, rows), np.linspace(self.west, self.east, columns)
        return np.meshgrid(*axes, indexing="ij")

    def keys(self):
        rows, columns = self.points()[0].shape
        return {
            "Ni": columns,
            "Nj": rows,
            "latitudeOfFirstGridPointInDegrees": self.north,
            "latitudeOfLastGridPointInDegrees": self.south,
            "longitudeOfFirstGridPointInDegrees": self.west % 360,
            "longitudeOfLastGridPointInDegrees": self.east % 360,
            "iDirectionIncrementInDegrees": self.step,
            "jDirectionIncrementInDegrees": self.step,
        }


GLOBAL = Grid()


def parameter(code, surface=1, value=0, **more):
    """The GRIB 2 keys of a parameter on a level: 1 is the ground, 100 a pressure in Pa, 103 a height in m."""
    numbers = dict(zip(("discipline", "parameterCategory", "parameterNumber"), code, strict=True))
    level = {"scaleFactorOfFirstFixedSurface": 0, "scaledValueOfFirstFixedSurface": value}
    return more | numbers | {"typeOfFirstFixedSurface": surface} | level


FIELDS = {
    "temperature_k": parameter((0, 0, 0), 103, 2),
    "dewpoint_k": parameter((0, 0, 6), 103, 2),
    "wind_u_ms": parameter((0, 2, 2), 103, 10),
    "wind_v_ms": parameter((0, 2, 3), 103, 10),
    "visibility_m": parameter((0, 19, 0)),
    "pressure_pa": parameter((0, 3, 0)),
}


def simulated_weather(lead, latitude, longitude):
    """Smooth fields with a daily cycle, by the names of `FIELDS`."""
    wave = np.sin(np.radians(longitude + 15 * lead))
    temperature = 270 + 25 * np.cos(np.radians(latitude)) + 4 * wave
    return {
        "temperature_k": temperature,
        "dewpoint_k": temperature - 3 - 2.5 * wave,
        "wind_u_ms": 3 + 2 * wave,
        "wind_v_ms": 1 - wave,
        "visibility_m": 10_000 + 9_000 * wave,
    }


@cache
def _sample(name):
    return eccodes.codes_grib_new_from_samples(name)


def grib_message(run_time, lead, keys, values, sample="GRIB2", packing=None):
    """One message. `lead` is an hour or a range such as "0-6"; NaN among the values makes a bitmap."""
    handle = eccodes.codes_clone(_sample(sample))
    when = {"dataDate": int(f"{run_time:%Y%m%d}"), "dataTime": int(f"{run_time:%H%M}")}
    for key, value in ({"centre": 7, "generatingProcessIdentifier": 96} | when | keys).items():
        eccodes.codes_set(handle, key, value)
    eccodes.codes_set(handle, "stepRange", str(lead))
    eccodes.codes_set(handle, "bitsPerValue", keys.get("bitsPerValue", 24))
    values = np.ravel(values).astype(float)
    if np.isnan(values).any():
        eccodes.codes_set(handle, "bitmapPresent", 1)
        eccodes.codes_set(handle, "missingValue", 1e20)
    eccodes.codes_set_values(handle, np.nan_to_num(values, nan=1e20))
    if packing:
        eccodes.codes_set(handle, "packingType", packing)
    message = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message


def write_grib_run(folder, run_time, leads, grid=GLOBAL, weather=simulated_weather) -> list[Path]:
    """A run of the model `gfs`, a file a lead.

    `weather(lead, latitude, longitude)` gives a number or an array for any of the names of `FIELDS`.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    latitude, longitude = grid.points()
    paths = []
    for lead in leads:
        messages = [
            grib_message(run_time, lead, grid.keys() | FIELDS[name], np.broadcast_to(values, latitude.shape))
            for name, values in weather(lead, latitude, longitude).items()
        ]
        paths.append(Path(folder) / f"gfs_{run_time:%Y%m%d_%H}z_f{lead:03}.grib2")
        paths[-1].write_bytes(b"".join(messages))
    return paths

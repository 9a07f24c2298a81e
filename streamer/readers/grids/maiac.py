"""MODIS MCD19A2 granules: MAIAC's AOD at 0.55 µm, a layer an orbit, on a tile of the sinusoidal grid."""

import re
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pyhdf.error import HDF4Error
from pyhdf.SD import SD

from processors.variables import AOD, Conversion
from streamer.readers.grids.containers import check_hdf4
from streamer.readers.grids.errors import MAX_GRID_POINTS, check_limit, incomplete
from streamer.readers.grids.samples import Field, Run, Samples
from streamer.readers.grids.stencil import Places, Stencil, at_positions

_SPHERE_RADIUS_M = 6_371_007.181
_LAYERS = ("Optical_Depth_055", "AOD_QA")
_CLOUD_MASK, _CLEAR = 0b111, 0b001  # bits 0–2
_AOD_QUALITY, _BEST = 0b1111 << 8, 0  # bits 8–11


def read(path: Path, samples: Samples) -> None:
    check_hdf4(path)
    try:
        with ExitStack() as stack:
            granule = SD(str(path))
            stack.callback(granule.end)
            if not granule.datasets():  # the list is written last
                raise incomplete("it lists no data")
            if set(_LAYERS) <= granule.datasets().keys():
                depth, quality = map(granule.select, _LAYERS)
                stack.callback(depth.endaccess)
                stack.callback(quality.endaccess)
                _read_orbits(granule.attributes(), depth, quality, samples)
    except HDF4Error as error:
        raise incomplete(error) from error


def _read_orbits(about: dict[str, Any], depth: Any, quality: Any, samples: Samples) -> None:
    orbits, height, width = depth.info()[2]
    check_limit(orbits * height * width, MAX_GRID_POINTS, "grid points")
    stamps = re.findall(r"\d{11}", about["Orbit_time_stamp"])  # year, day of the year, hour, minute
    if len(stamps) != orbits or quality.info()[2] != depth.info()[2]:
        raise ValueError("its layers and its orbit times differ in number")
    stencil = _pixels(about["StructMetadata.0"], (height, width), samples.places)
    packing = depth.attributes()
    low, high = packing["valid_range"]  # the fill value lies below it
    scale = packing["scale_factor"]
    variable = Conversion(AOD, scale, -scale * packing.get("add_offset", 0))  # HDF4 subtracts, then scales
    for orbit, stamp in enumerate(stamps):
        stored, flags = (layer[orbit][stencil.rows, stencil.columns] for layer in (depth, quality))
        good = (flags & _CLOUD_MASK == _CLEAR) & (flags & _AOD_QUALITY == _BEST)
        time = datetime.strptime(stamp, "%Y%j%H%M").replace(tzinfo=UTC)
        values = np.where(good & (stored >= low) & (stored <= high), stored, np.nan)
        samples.add(Field(Run(None, time), variable, 0, 0), stencil, values)


def _pixels(structure: str, shape: tuple[int, int], places: Places) -> Stencil:
    """The pixel that holds each station. The 1 km and 5 km grids of a tile share their outer corners."""
    (west, north), (east, south) = (
        map(float, re.findall(rf"{corner}=\(([^,]+),([^)]+)\)", structure)[0])
        for corner in ("UpperLeftPointMtrs", "LowerRightMtrs")
    )
    latitude, longitude = np.radians(places.latitude), np.radians((places.longitude + 180) % 360 - 180)
    x, y = _SPHERE_RADIUS_M * longitude * np.cos(latitude), _SPHERE_RADIUS_M * latitude
    row, column = (north - y) / (north - south) * shape[0], (x - west) / (east - west) * shape[1]
    return at_positions(np.floor(row), np.floor(column), shape)

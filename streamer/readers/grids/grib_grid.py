"""Places stations on the grid of a GRIB message."""

from dataclasses import replace

import eccodes
import numpy as np

from model_store.errors import HazecastError
from processors.arrays import Ints
from streamer.readers.grids.errors import MAX_GRID_POINTS, check_limit, incomplete
from streamer.readers.grids.grib_codes import Keys
from streamer.readers.grids.stencil import Places, Stencil, at_positions, rectilinear

_PROJECTED = ("lambert", "polar_stereographic", "mercator")


def locate(keys: Keys, places: Places) -> tuple[Stencil, Ints]:
    """The stencil, and where its points stand among the message's values."""
    kind = keys("gridType", str)
    # Checked first: for some other grids, ecCodes would download the coordinates.
    if kind not in ("regular_ll", "regular_gg", "rotated_ll", *_PROJECTED):
        raise HazecastError(f"grids of type {kind} are not read; regrid it to latitude and longitude")
    height, width = keys("Nj") or 0, keys("Ni") or 0
    check_limit(height * width, MAX_GRID_POINTS, "grid points")
    if not 0 < height * width == keys("numberOfDataPoints"):
        raise incomplete("the grid's rows and columns do not make up its points")
    if kind in _PROJECTED:
        stencil = _projected(keys, (height, width), places)
    elif kind == "rotated_ll":
        stencil = _rotated(keys, (height, width), places)
    else:
        latitudes, longitudes = _axes(keys, (height, width))
        if kind == "regular_gg":
            check_limit(keys("N"), 8000, "Gaussian latitudes")
            gaussian = np.array(list(eccodes.codes_get_gaussian_latitudes(keys("N"))))
            first, last = np.abs(gaussian - latitudes[[0, -1], None]).argmin(axis=1)
            latitudes = gaussian[np.linspace(first, last, height).round().astype(int)]
        stencil = rectilinear(latitudes, longitudes, places)
    line, along, length = stencil.rows, stencil.columns, width
    if keys("jPointsAreConsecutive"):
        line, along, length = along, line, height
    if keys("alternativeRowScanning"):
        along = np.where(line % 2, length - 1 - along, along)
    return stencil, line * length + along


def _corner(keys: Keys, which: str) -> tuple[float, float]:
    x, y = (keys(f"{axis}Of{which}GridPointInDegrees", float) for axis in ("longitude", "latitude"))
    return x, y


def _axes(keys: Keys, shape: tuple[int, int]) -> Places:
    (first_x, first_y), (last_x, last_y) = _corner(keys, "First"), _corner(keys, "Last")
    sign = -1 if keys("iScansNegatively") else 1
    span = sign * ((sign * (last_x - first_x)) % 360 or 360)
    return Places(np.linspace(first_y, last_y, shape[0]), np.linspace(first_x, first_x + span, shape[1]))


def _rotated(keys: Keys, shape: tuple[int, int], places: Places) -> Stencil:
    from pyproj import Proj

    if keys("angleOfRotationInDegrees", float):
        raise HazecastError("a rotated grid that is also turned about its pole is not read; regrid it")
    south, meridian = (keys(f"{axis}OfSouthernPoleInDegrees", float) for axis in ("latitude", "longitude"))
    rotation = Proj(proj="ob_tran", o_proj="longlat", o_lat_p=-south, o_lon_p=0, lon_0=meridian, R=1)
    x, y = np.degrees(rotation(places.longitude, places.latitude))
    east_x, east_y = np.degrees(rotation(places.longitude + 1e-4, places.latitude))
    turn = -np.arctan2(east_y - y, ((east_x - x + 180) % 360 - 180) * np.cos(np.radians(y)))
    return replace(rectilinear(*_axes(keys, shape), Places(y, x)), turn=turn)


def _projected(keys: Keys, shape: tuple[int, int], places: Places) -> Stencil:
    from pyproj import Proj

    first, mercator = _corner(keys, "First"), keys("gridType", str) == "mercator"
    steps = [keys(f"D{axis}InMetres", float) for axis in ("ij" if mercator else "xy")]
    definition = keys("projString", str)  # made by ecCodes from numbers alone
    if mercator:  # centred on the grid, which may cross the date line
        centre = _axes(keys, (1, 3)).longitude[1]
        definition = " ".join([f"+lon_0={centre}", *(p for p in definition.split() if "lon_0" not in p)])
    projection = Proj(definition)
    (x0, y0), (x, y) = projection(*first), projection(places.longitude, places.latitude)
    with np.errstate(all="ignore"):  # the far pole projects to infinity
        column = (x - x0) / steps[0] * (-1 if keys("iScansNegatively") else 1)
        row = (y - y0) / steps[1] * (1 if keys("jScansPositively") else -1)
        east_x, east_y = projection(places.longitude + 1e-4, places.latitude)
        return at_positions(row, column, shape, None if mercator else -np.arctan2(east_y - y, east_x - x))

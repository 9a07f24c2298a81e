"""Simulated files of each format, and short ways to read them."""

from datetime import UTC, datetime, timedelta

import netCDF4
import numpy as np
from pyhdf.SD import SD, SDC
from pyproj import Proj

from processors.stations import Station
from streamer.readers.grids import read_grids
from tests.gridfiles import Grid, grib_message

RUN = datetime(2026, 1, 10, 6, tzinfo=UTC)
SMALL = Grid(north=54, south=50, west=-2, east=3, step=1)
HERE = Station("007", 51.25, 0.5)
TILE_M = 1_111_950.519667
CLEAR = 0b001


def at(paths, station=HERE):
    """The model's values at one station, by lead."""
    paths = paths if isinstance(paths, list) else [paths]
    return read_grids(paths, [station]).tables["nwp"].set_index("lead_h")


def causes(reading):
    return [refusal.cause for refusal in reading.refused]


def message(keys, values, lead=0, **options):
    """A GRIB message on the small grid."""
    values = np.broadcast_to(values, SMALL.points()[0].shape)
    return grib_message(RUN, lead, SMALL.keys() | keys, values, **options)


def write(path, *messages):
    path.write_bytes(b"".join(messages))
    return path


def write_netcdf(path, variables, about=None, form="NETCDF4"):
    """`variables` maps each name to its dimensions (in one string), values and attributes."""
    with netCDF4.Dataset(path, "w", format=form) as dataset:
        dataset.setncatts(about or {})
        for name, (dimensions, values, attributes) in variables.items():
            values = np.asarray(values)
            for dimension, size in zip(dimensions.split(), values.shape, strict=True):
                if dimension not in dataset.dimensions:
                    dataset.createDimension(dimension, None if dimension == "Time" else size)
            kind = "f8" if values.dtype == np.int64 else values.dtype
            attributes = dict(attributes)
            fill = attributes.pop("_FillValue", None)
            variable = dataset.createVariable(name, kind, dimensions.split(), fill_value=fill)
            variable[...] = values
            variable.setncatts(attributes)
    return path


def cf_axes(hours=(0,), run=True):
    latitude, longitude = SMALL.points()
    since = {"units": f"hours since {RUN:%Y-%m-%d %H:%M}"}
    axes = {
        "time": ("time", hours, since),
        "lat": ("lat", latitude[:, 0], {"units": "degrees_north"}),
        "lon": ("lon", longitude[0], {"units": "degrees_east"}),
    }
    return axes | ({"start": ("", 0, since | {"standard_name": "forecast_reference_time"})} if run else {})


def cf_field(by_time, **attributes):
    return "time lat lon", np.multiply.outer(by_time, np.ones(SMALL.points()[0].shape)), attributes


WRF_PROJECTION = Proj(proj="lcc", lat_1=45, lat_2=45, lat_0=45, lon_0=-20, R=6_370_000)
WRF_FACES_M = np.array([200, 260, 420, 800, 1500, 3000, 5000, 8000.0])


def write_wrf(path, hours=(3, 6), shifts=(0, 0), nest=1, form="NETCDF3_64BIT_OFFSET", **fields):
    """A Lambert grid of 10 km around `HERE`, moved `shifts` cells east at each time, in isothermal air.

    `T2` rises 1 K a degree of latitude and of longitude, from 280 K at `HERE`.
    """
    x0, y0 = WRF_PROJECTION(HERE.longitude, HERE.latitude)
    x, y = np.meshgrid(np.arange(-3.3, 3) * 1e4 + x0, np.arange(-2.4, 3) * 1e4 + y0)
    longitude, latitude = np.stack([WRF_PROJECTION(x + s * 1e4, y, inverse=True) for s in shifts], axis=1)
    pressure = 1e5 * np.exp(-(WRF_FACES_M[1:] + WRF_FACES_M[:-1]) / 2 / 8000)
    surface = {"XLAT": latitude, "XLONG": longitude, "PSFC": 1e5 * np.exp(-200 / 8000), "U10": 10, "V10": 0}
    surface["T2"] = 280 + latitude - HERE.latitude + longitude - HERE.longitude
    aloft = {"P": 0, "PB": pressure, "T": 270 * (1e5 / pressure) ** (2 / 7) - 300, "QVAPOR": 0}
    aloft |= {"PH": 0, "PHB": WRF_FACES_M * 9.80665, "U": 0, "V": 0}
    stamps = [list(f"{RUN + timedelta(hours=hour):%Y-%m-%d_%H:%M:%S}") for hour in hours]
    variables = {"Times": ("Time DateStrLen", np.array(stamps, "S1"), {})}
    for name, values in (surface | aloft | fields).items():
        sizes = {"Time": len(hours)}
        if name in aloft or name.startswith(("PM", "DUST", "EXT", "o3", "CLD")):
            sizes |= {"bottom_top_stag": 8} if name in ("PH", "PHB") else {"bottom_top": 7}
        sizes |= {"south_north_stag": 7} if name == "V" else {"south_north": 6}
        sizes |= {"west_east_stag": 8} if name == "U" else {"west_east": 7}
        values = np.reshape(values, (-1, 1, 1)) if np.ndim(values) == 1 else values
        variables[name] = " ".join(sizes), np.broadcast_to(values, tuple(sizes.values())).astype("f4"), {}
    about = {"SIMULATION_START_DATE": f"{RUN:%Y-%m-%d_%H:%M:%S}", "START_DATE": "".join(stamps[0])}
    stale = {"WEST-EAST_GRID_DIMENSION": 200, "CEN_LAT": 10.0, "CEN_LON": 99.0, "DX": 30_000.0}
    return write_netcdf(path, variables, about | stale | {"GRID_ID": nest, "BUCKET_MM": 100.0}, form)


def write_granule(path, stored, flags, tile=(26, 5), external=None):
    """An MCD19A2 granule with two orbits, on 10 January 2026 at 03:05 and 05:40."""
    west, north = (tile[0] - 18) * TILE_M, (9 - tile[1]) * TILE_M
    granule = SD(str(path), SDC.WRITE | SDC.CREATE)
    granule.Orbit_amount = 2
    granule.Orbit_time_stamp = "20260100305T  20260100540A  "
    granule.attr("StructMetadata.0").set(
        SDC.CHAR8,
        f'GROUP=GRID_1\n\tGridName="grid1km"\n\tUpperLeftPointMtrs=({west:f},{north:f})\n'
        f"\tLowerRightMtrs=({west + TILE_M:f},{north - TILE_M:f})\n\tProjection=GCTP_SNSOID\n",
    )
    depth = granule.create("Optical_Depth_055", SDC.INT16, stored.shape)
    depth.setfillvalue(-28672)
    depth.setrange(-100, 6000)
    depth.scale_factor, depth.add_offset = 0.001, 0.0
    if external:
        depth.setexternalfile(str(external))
    else:
        depth.setcompress(SDC.COMP_DEFLATE, 1)
    depth[:] = stored.astype(np.int16)
    quality = granule.create("AOD_QA", SDC.UINT16, stored.shape)
    quality[:] = np.broadcast_to(flags, stored.shape).astype(np.uint16)
    depth.endaccess()
    quality.endaccess()
    granule.end()
    return path

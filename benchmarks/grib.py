"""A GRIB run brought to 1,000 stations, against cfgrib with xarray's `interp`.

The run is simulated in the form of GFS at 0.25°: a file a step, complex packing, and among the fields that
both sides read, about twice as many that neither wants. (The real files have ten times as many.)
"""

import struct
import tempfile
import timeit
from datetime import UTC, datetime
from pathlib import Path

import eccodes
import numpy as np
import pandas as pd
import xarray as xr

from processors.stations import Station
from streamer.readers.grids import read_grids
from streamer.readers.grids.quantities import PRESSURE_LEVELS_HPA
from tests.gridfiles import FIELDS, Grid, grib_message, parameter

STATIONS, LEADS = 1000, (0, 3, 6)
GRID = Grid(east=359.75, step=0.25)
LEVELS_HPA = (*range(1000, 899, -25), *range(850, 49, -50))
# cfgrib's name -> our name, the GRIB keys, a typical value in the file, and the offset to our unit.
SURFACE = {
    "t2m": ("temperature_c", FIELDS["temperature_k"], 285, -273.15),
    "d2m": ("dewpoint_c", FIELDS["dewpoint_k"], 280, -273.15),
    "u10": ("wind_u_ms", FIELDS["wind_u_ms"], 0, 0),
    "v10": ("wind_v_ms", FIELDS["wind_v_ms"], 0, 0),
    "vis": ("visibility_m", FIELDS["visibility_m"], 9000, 0),
}
ALOFT = {
    "t": ("temperature_{}hpa_c", (0, 0, 0), 270, -273.15),
    "r": ("relative_humidity_{}hpa_pct", (0, 1, 1), 50, 0),
    "u": ("wind_u_{}hpa_ms", (0, 2, 2), 5, 0),
    "v": ("wind_v_{}hpa_ms", (0, 2, 3), 0, 0),
    "gh": ("geopotential_height_{}hpa_m", (0, 3, 5), 3000, 0),
}
UNUSED_ALOFT = (0, 2, 8)  # vertical velocity


def measure() -> dict[str, float]:
    """The peer's time over ours, each the best of three. The aim is 2 or more."""
    random = np.random.default_rng(0)
    latitude, longitude = random.uniform(-70, 70, STATIONS), random.uniform(0, 359.75, STATIONS)
    stations = [Station(f"{i:04}", *place) for i, place in enumerate(zip(latitude, longitude, strict=True))]
    with tempfile.TemporaryDirectory() as folder:
        paths = simulate(Path(folder))

        def peer() -> dict[str, np.ndarray]:
            return with_xarray(paths, latitude, longitude)

        def ours() -> pd.DataFrame:
            return read_grids(paths, stations).tables["nwp"]

        _check_same(peer(), ours())
        times = np.array([[timeit.timeit(read, number=1) for read in (peer, ours)] for _ in range(3)])
    peer_s, ours_s = times.min(axis=0)
    return {"grib_vs_xarray": float(peer_s / ours_s)}


def simulate(folder: Path) -> list[Path]:
    fields = [(keys, typical) for _, keys, typical, _ in SURFACE.values()]
    for hpa in LEVELS_HPA:
        fields += [(parameter(code, 100, hpa * 100), typical) for _, code, typical, _ in ALOFT.values()]
        fields.append((parameter(UNUSED_ALOFT, 100, hpa * 100), 0))
    latitude, longitude = np.radians(GRID.points())
    noise = np.random.default_rng(1).normal(0, 0.1, latitude.shape)
    pattern = 15 * np.sin(5 * longitude) * np.cos(7 * latitude) + noise
    run_time, packing = datetime(2026, 1, 1, tzinfo=UTC), "grid_complex_spatial_differencing"
    keys = GRID.keys() | {"bitsPerValue": 12}
    packed = eccodes.codes_new_from_message(grib_message(run_time, 0, keys, pattern, packing=packing))
    paths = [folder / f"f{lead:03}.grib2" for lead in LEADS]
    for lead, path in zip(LEADS, paths, strict=True):
        with path.open("wb") as file:
            for number, (keys, typical) in enumerate(fields):
                for key, value in (keys | {"forecastTime": lead}).items():
                    eccodes.codes_set(packed, key, value)
                # Packing is slow, so the fields share their packed numbers and differ in the reference value.
                message = bytearray(eccodes.codes_get_message(packed))
                reference = typical - 15 + lead / 3 + number / 50
                struct.pack_into(">f", message, eccodes.codes_get(packed, "offsetSection5") + 11, reference)
                file.write(message)
    eccodes.codes_release(packed)
    return paths


def with_xarray(paths: list[Path], latitude: np.ndarray, longitude: np.ndarray) -> dict[str, np.ndarray]:
    """As cfgrib's README opens a mixed file, a filter for each kind of level, and as xarray's guide
    interpolates to points. The filters of a file share its index, which a new run does not have yet."""
    points = {"latitude": ("station", latitude), "longitude": ("station", longitude)}
    filters = [
        {"typeOfLevel": "heightAboveGround", "level": 2},
        {"typeOfLevel": "heightAboveGround", "level": 10},
        {"typeOfLevel": "surface"},
        {"typeOfLevel": "isobaricInhPa"},
    ]
    steps = []
    for path in paths:
        parts = []
        for keys in filters:
            with xr.open_dataset(path, engine="cfgrib", filter_by_keys=keys, decode_timedelta=True) as grid:
                wanted = grid[[name for name in grid if name in SURFACE | ALOFT]]
                if "isobaricInhPa" in wanted.dims:
                    wanted = wanted.sel(isobaricInhPa=list(PRESSURE_LEVELS_HPA))
                parts.append(wanted.interp(points).reset_coords(drop=True))
        steps.append(xr.merge(parts))
        for index in path.parent.glob("*.idx"):
            index.unlink()
    run = xr.concat(steps, pd.Index(LEADS, name="lead")).interp(lead=np.arange(LEADS[-1] + 1))
    found = {name: run[short].to_numpy() + offset for short, (name, _, _, offset) in SURFACE.items()}
    for short, (name, _, _, offset) in ALOFT.items():
        for hpa in PRESSURE_LEVELS_HPA:
            found[name.format(hpa)] = run[short].sel(isobaricInhPa=hpa).to_numpy() + offset
    return found


def _check_same(peer: dict[str, np.ndarray], ours: pd.DataFrame) -> None:
    ours = ours.set_index(["model", "run_time", "lead_h", "station"]).sort_index()
    assert set(ours.columns) == set(peer)
    for name, values in peer.items():
        np.testing.assert_allclose(ours[name], values.ravel(), atol=0.005, err_msg=name)

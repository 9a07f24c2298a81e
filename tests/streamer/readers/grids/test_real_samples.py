import netCDF4
import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from processors.stations import Station
from streamer.readers.grids import is_gridded, read_grids
from tests.streamer.readers.grids.made import at, causes
from tests.support import shared

LONDON, OAKLAND = Station("LHR", 51.47, -0.45), Station("OAK", 37.84703, -122.22774)
TUCSON, TIBET, GULF = Station("TUS", 32.07, -110.43), Station("TIB", 30, 87), Station("GULF", 24, -90)
SAMPLES = {
    "grib/gfs_20110110_12z_f120_2p5deg.grib2": (LONDON, "gfs", range(115, 121), "precipitation_mm"),
    "grib/nam_20180917_00z_f00_lambert.grib2": (OAKLAND, "nam", [0], "boundary_layer_height_m"),
    **{f"grib/rap_20200513_00z_f0{h}.grib2": (OAKLAND, "rap", [h], "cloud_cover_pct") for h in range(4)},
    "grib/hrrr_20201214_00z_f12_apcp.grib2": (OAKLAND, "hrrr", [12], "precipitation_mm"),
    "grib/ecmwf_pl_4steps.grib1": (LONDON, "ecmwf", [0, 12, 24, 36], "geopotential_height_500hpa_m"),
    "grib/aqm_20240516_12z_pm25.grib2": (OAKLAND, "aqm", [1], "pm25_ugm3"),
    "grib/jma_dust_20170221_12z_8steps.grib2": (Station("PEK", 40, 116.4), "jma", range(3, 25), "dust_ugm3"),
    "aod/gefs_aerosol_20240309_00z_f000.grib2": (Station("CAI", 30, 31), "gefs-aerosols", [0], "aod_550"),
    "wrf/wrfout_lambert_tibet_allvars.nc": (TIBET, "wrf", range(12, 22), "temperature_500hpa_c"),
    "wrf/wrfout_mercator_2005-08-28.nc": (GULF, "wrf-d02", range(12, 22), "wind_u_850hpa_ms"),
    "cf-netcdf/hrrr_hourly_20190515_00z.nc": (TUCSON, "hrrr", range(37), "wind_speed_ms"),
    "cf-netcdf/gfs_0p25_20190715_00z.nc": (
        TUCSON,
        "gfs",
        [*range(240), *range(240, 385, 12)],
        "temperature_c",
    ),
    "cf-netcdf/ecmwf_t_z_levels.nc": (LONDON, "ecmwf", [0, 0, 0], "temperature_850hpa_c"),
    "cf-netcdf/ecmwf_t2m_cfgrib_style.nc": (LONDON, "ecmwf", [0], "temperature_c"),
}
RASTER = "aod/merra2_aodana_20180101.nc4"


def sample(start):
    return shared(f"formats/{next(name for name in SAMPLES if name.startswith(start))}")


def test_no_sample_is_left_out():
    folders = [shared(f"formats/{name}") for name in ("grib", "aod", "wrf", "cf-netcdf")]
    found = {f"{f.name}/{path.name}" for f in folders for path in f.iterdir() if path.suffix != ".idx"}
    assert found == {*SAMPLES, RASTER}  # cfgrib leaves an index beside each file that it opens


@pytest.mark.parametrize("name", SAMPLES)
def test_every_sample_is_read(name):
    station, model, leads, variable = SAMPLES[name]
    reading = read_grids([sample(name)], [station])
    table = reading.tables["nwp"]
    assert is_gridded(sample(name))
    assert (reading.refused, reading.dropped) == ([], {})
    assert set(table["model"]) == {model}
    assert list(table["lead_h"]) == list(leads)
    assert table[variable].notna().all()


def test_an_aod_analysis_is_no_forecast():
    (row,) = read_grids([shared(f"formats/{RASTER}")], [Station("A", 36, -78.75)]).tables["aod"].itertuples()
    assert (row.time, row.aod_550) == (pd.Timestamp("2018-01-01T00Z"), approx(0.1447306))


def test_gfs_across_the_seam():
    row = at(sample("grib/gfs"), LONDON).loc[120]
    assert row["temperature_c"] == approx(10.48, abs=0.005)
    assert row["temperature_850hpa_c"] == approx(5.79, abs=0.005)
    assert row["geopotential_height_500hpa_m"] == approx(5572.2, abs=0.05)
    assert row[["wind_u_ms", "wind_v_ms", "boundary_layer_height_m"]].notna().all()


def test_nam_winds_are_turned_to_true_north():
    row = at(sample("grib/nam"), OAKLAND).loc[0]
    assert list(row[["wind_u_ms", "wind_v_ms"]]) == approx([4.46, 1.51], abs=0.005)


def test_aqm_masked_points_are_missing():
    reading = read_grids([sample("grib/aqm")], [OAKLAND, Station("MASKED", 14.74, -131.81)])
    assert (reading.refused, reading.dropped) == ([], {})
    assert list(reading.tables["nwp"]["station"]) == ["OAK"]


def test_rap_run_spread_over_files():
    paths = [sample(f"grib/rap_20200513_00z_f0{hour}") for hour in (3, 0)]
    temperature = at(paths, OAKLAND)["temperature_c"]
    assert list(temperature) == approx(np.linspace(temperature[0], temperature[3], 4))


@pytest.mark.parametrize("time", range(4))
def test_wrf_moving_nest_uses_the_coordinates_of_each_time(time):
    with netCDF4.Dataset(sample("wrf/wrfout_mercator")) as file:
        latitude, longitude, kelvin = (float(file[name][time, 20, 22]) for name in ("XLAT", "XLONG", "T2"))
    table = at(sample("wrf/wrfout_mercator"), Station("A", latitude, longitude))
    assert table.loc[12 + 3 * time, "temperature_c"] == approx(kelvin - 273.15, abs=1e-3)


def test_wrf_cropped_grid_and_its_own_rotation():
    path = sample("wrf/wrfout_lambert")
    with netCDF4.Dataset(path) as file:
        names = "XLAT", "XLONG", "U10", "V10", "SINALPHA", "COSALPHA"
        latitude, longitude, u, v, sin, cos = (float(file[n][..., 1, 8].flat[-1]) for n in names)
    row = at(path, Station("A", latitude, longitude)).loc[21]
    assert list(row[["wind_u_ms", "wind_v_ms"]]) == approx([u * cos - v * sin, v * cos + u * sin], abs=0.01)
    assert causes(read_grids([path], [TIBET, Station("B", 33, 87)])) == ["stations outside the grid: B"]

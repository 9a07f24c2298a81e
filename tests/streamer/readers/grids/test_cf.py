from datetime import timedelta

import numpy as np
import pytest
from pyproj import Proj
from pytest import approx  # noqa: PT013

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.readers.grids import read_grids
from tests.streamer.readers.grids.made import HERE, RUN, SMALL, at, causes, cf_axes, cf_field, write_netcdf


@pytest.fixture
def path(tmp_path):
    return tmp_path / "meps_2026.nc"


@pytest.mark.parametrize(
    ("name", "attributes", "stored", "expected"),
    [
        ("x", {"standard_name": "air_temperature", "units": "degC"}, 5, {"temperature_c": 5}),
        ("x", {"standard_name": "air_temperature", "units": "K", "cell_methods": "time: maximum"}, 280, {}),
        ("x", {"standard_name": "relative_humidity", "units": "1"}, 0.9, {"relative_humidity_pct": 90}),
        (
            "x",
            {"standard_name": "precipitation_flux", "units": "kg m-2 s-1"},
            1e-3,
            {"precipitation_mm": 3.6},
        ),
        ("t", {"standard_name": "air_temperature", "units": "K", "GRIB_typeOfLevel": "surface"}, 280, {}),
        ("u100", {"units": "m s**-1"}, 4, {"wind_u_100m_ms": 4}),
        ("pm2p5", {"units": "kg m**-3"}, 2e-8, {"pm25_ugm3": 20}),
        ("VIS_surface", {"units": "m", "level": "surface"}, 700, {"visibility_m": 700}),
        ("TMP_850mb", {"units": "K", "level": "850 mb"}, 273.15, {"temperature_850hpa_c": 0}),
        ("TMP_tropopause", {"units": "K", "level": "tropopause"}, 220, {}),
        ("visibility_km", {}, 2, {"visibility_m": 2000}),
        ("precipitation_mm", {}, 2, {"precipitation_mm": 2}),
        ("aod_550", {}, 0.3, {"aod_550": 0.3}),
        ("aod", {"long_name": "AOD at 865 nm"}, 0.3, {}),
    ],
)
def test_variables_are_known_by_name(path, name, attributes, stored, expected):
    reading = read_grids([write_netcdf(path, cf_axes() | {name: cf_field([stored], **attributes)})], [HERE])
    found = reading.tables["nwp"].iloc[0, 4:].to_dict() if reading.tables else {}
    assert found == approx(expected, abs=1e-3)
    assert causes(reading) == ([] if expected else ["holds no variable that hazecast uses"])


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_DATA", "NETCDF4"])
def test_levels_and_any_order_of_dimensions(path, form):
    latitude, longitude = SMALL.points()
    kelvin = (200 + latitude + longitude).T[:, None, :, None] + np.array([[[20]], [[0]]]) + np.array([0, 3])
    variables = {
        "p": ("p", [85_000, 20_000], {"units": "Pa"}),
        "t": ("lon p lat time", kelvin, {"units": "K"}),
    }
    table = at(write_netcdf(path, cf_axes([0, 3]) | variables, form=form))
    assert list(table.columns) == ["model", "station", "run_time", "temperature_850hpa_c"]
    assert list(table["temperature_850hpa_c"]) == approx([-1.4, -0.4, 0.6, 1.6], abs=1e-4)
    assert set(table["model"]) == {"meps"}


def test_times_with_no_stated_run_are_analyses(path):
    table = at(write_netcdf(path, cf_axes([0, 6], run=False) | {"vis": cf_field([1, 2], units="km")}))
    assert list(table.index) == [0, 0]
    assert list(table["run_time"]) == [RUN, RUN + timedelta(hours=6)]


def test_totals_need_their_period(path):
    axes, rain = cf_axes([2, 4]), cf_field([2, 6], standard_name="precipitation_amount", units="kg m-2")
    assert list(at(write_netcdf(path, axes | {"rain_acc": rain}))["precipitation_mm"]) == approx([1, 1, 2, 2])
    assert "needs time bounds" in causes(read_grids([write_netcdf(path, axes | {"rain": rain})], [HERE]))[0]
    axes["time"][2]["bounds"] = "bounds"
    write_netcdf(path, axes | {"rain": rain, "bounds": ("time two", [[0, 2], [2, 4]], {})})
    assert list(at(path)["precipitation_mm"]) == approx([1, 1, 3, 3])


def test_unknown_units_are_named(path):
    reading = read_grids([write_netcdf(path, cf_axes() | {"vis": cf_field([3], units="cables")})], [HERE])
    assert "its units, 'cables', are not known" in causes(reading)[0]


def test_a_field_from_an_unstated_pressure_level_is_not_taken_for_the_surface(path):
    write_netcdf(path, cf_axes() | {"t": cf_field([270], units="K", standard_name="air_temperature")})
    assert "on which level" in causes(read_grids([path], [HERE]))[0]


def test_a_grid_needs_coordinates(path):
    write_netcdf(path, {"vis": cf_field([3], units="m")})
    with pytest.raises(HazecastError, match="no grid of latitudes and longitudes"):
        at(path)


@pytest.mark.parametrize(
    ("names", "expected"),
    [(("x_wind", "y_wind"), -10j), (("eastward_wind", "northward_wind"), 10), (("unknown", "unknown"), None)],
)
def test_winds_on_a_grid_over_the_pole(path, names, expected):
    x, y = np.meshgrid(*[np.arange(-300.5, 300) * 5e3] * 2)
    longitude, latitude = Proj(proj="stere", lat_0=90, lon_0=90, R=6_371_000)(x, y, inverse=True)
    variables = cf_axes() | {"lat": ("y x", latitude, {}), "lon": ("y x", longitude, {})}
    for name, standard, speed in zip(("u10", "v10"), names, (10, 0), strict=True):
        variables[name] = (
            "time y x",
            np.full((1, *x.shape), speed),
            {"standard_name": standard, "units": "m/s"},
        )
    reading = read_grids([write_netcdf(path, variables)], [Station("A", 85, -180)])
    if expected is None:
        assert "true or a grid-relative wind" in causes(reading)[0]
    else:
        assert complex(*reading.tables["nwp"].loc[0, ["wind_u_ms", "wind_v_ms"]]) == approx(
            expected, abs=0.01
        )


def test_a_packed_aod_raster_with_clouds(path):
    stored = np.where(SMALL.points()[1] > 1, -1, 420).astype(np.int16)
    variables = {name: axis for name, axis in cf_axes(run=False).items() if name != "time"}
    variables["AOD550"] = "lat lon", stored, {"scale_factor": 0.001, "_FillValue": -1}
    write_netcdf(path, variables, {"time_coverage_start": "2026-01-10T14:00:00+08:00"})
    reading = read_grids([path], [HERE, Station("CLOUDY", 52, 2.5)])
    assert reading.tables["aod"].to_numpy().tolist() == [["007", RUN, approx(0.42)]]
    assert (list(reading.tables), reading.refused) == (["aod"], [])

import tracemalloc

import eccodes
import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.readers.grids import read_grids
from tests.gridfiles import FIELDS, Grid, grib_message, parameter, simulated_weather, write_grib_run
from tests.streamer.readers.grids.made import HERE, RUN, SMALL, at, causes, message, write

T2, U10, V10, VISIBILITY = (FIELDS[n] for n in ("temperature_k", "wind_u_ms", "wind_v_ms", "visibility_m"))
RAIN = parameter((0, 1, 8), stepType="accum")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.grib2"


def test_a_run_over_files_comes_by_the_hour(tmp_path):
    paths = write_grib_run(tmp_path, RUN, [9, 0, 3, 21])
    table = at(paths, Station("A", 50, 10))
    weather = {lead: simulated_weather(lead, 50, 10) for lead in (3, 9)}
    assert list(table.index) == [*range(10), 21]  # no line is drawn across twelve hours
    assert table.loc[3, "wind_u_ms"] == approx(weather[3]["wind_u_ms"])
    assert table.loc[3, "dewpoint_c"] == approx(weather[3]["dewpoint_k"] - 273.15, abs=1e-4)
    assert table.loc[5, "visibility_m"] == approx(
        (2 * weather[3]["visibility_m"] + weather[9]["visibility_m"]) / 3
    )
    assert set(zip(table["model"], table["run_time"], strict=True)) == {("gfs", RUN)}
    assert set(read_grids(paths, [HERE], "mine").tables["nwp"]["model"]) == {"mine"}


def test_the_seam_of_a_global_grid(tmp_path):
    paths = write_grib_run(tmp_path, RUN, [0], weather=lambda _, __, longitude: {"visibility_m": longitude})
    assert at(paths, Station("A", 51, -0.5)).loc[0, "visibility_m"] == approx(357.5 * 0.2)


def test_a_station_outside_is_named_and_has_no_row(path):
    stations = [HERE, Station("EDGE", 54, -2), Station("EAST", 52, 3.01), Station("NORTH", 54.01, 0)]
    reading = read_grids([write(path, message(T2, 280))], stations)
    assert list(reading.tables["nwp"]["station"]) == ["007", "EDGE"]
    assert causes(reading) == ["stations outside the grid: EAST, NORTH"]


@pytest.mark.parametrize("totals", [{"0-3": 2, "0-6": 5, "6-9": 1}, {"0-6": 5, "3-6": 3, "0-9": 6}])
def test_rain_totals_become_hourly(path, totals):
    rain = at(write(path, *(message(RAIN, mm, period) for period, mm in totals.items())))["precipitation_mm"]
    assert rain.to_dict() == approx(dict(enumerate(np.repeat([2, 3, 1], 3) / 3, 1)))


def test_a_long_total_alone_gives_no_hours_and_says_so(path):
    reading = read_grids([write(path, message(RAIN, 9, "0-12"))], [HERE])
    assert not reading.tables
    assert "precipitation_mm is not used" in reading.notes[0]


def test_no_stations_or_no_files(path):
    assert not read_grids([write(path, message(T2, 280))], []).tables
    assert not read_grids([], [HERE]).tables


def test_a_falling_total_is_zero_and_flagged(path):
    write(path, message(RAIN, 40, "0-1"), message(RAIN, 37, "0-2"), message(RAIN, 36.99, "0-3"))
    reading = read_grids([path], [HERE])
    assert list(reading.tables["nwp"]["precipitation_mm"]) == [40, 0, 0]
    assert reading.dropped == {("precipitation_mm", "falling_total"): 1}


def test_running_means_and_summed_radiation(path):
    cloud, sun = parameter((0, 6, 1), 10, stepType="avg"), parameter((0, 4, 7), stepType="accum")
    table = at(
        write(path, message(cloud, 20, "0-1"), message(cloud, 50, "0-2"), message(sun, 720_000, "0-2"))
    )
    assert list(table["cloud_cover_pct"]) == approx([20, 80])
    assert list(table["solar_radiation_wm2"]) == approx([100, 100])


def test_grib_1_totals_in_metres_count_from_the_start(path):
    def grib_1(short_name, value, lead):
        return message({"centre": 98, "shortName": short_name}, value, lead, sample="regular_ll_sfc_grib1")

    table = at(write(path, grib_1("tp", 0.002, 1), grib_1("tp", 0.005, 2), grib_1("2t", 283.15, 2)))
    assert list(table["precipitation_mm"]) == approx([2, 3])
    assert table.loc[2, "temperature_c"] == approx(10, abs=1e-3)


def test_grib_1_longer_than_three_bytes_can_count(path):
    grid = Grid(north=60, south=40, west=0, east=30, step=0.01)
    keys = grid.keys() | {"centre": 98, "shortName": "2t"}
    write(path, grib_message(RUN, 0, keys, grid.points()[0] + 230, "regular_ll_sfc_grib1"))
    assert path.stat().st_size > 2**24
    assert at(path).loc[0, "temperature_c"] == approx(8.1, abs=1e-3)


def test_masked_points_are_missing_but_9999_is_a_visibility(path):
    values = np.where(SMALL.points()[1] > 1, np.nan, 9999)
    reading = read_grids([write(path, message(VISIBILITY, values))], [HERE, Station("SEA", 52, 1.8)])
    assert reading.tables["nwp"][["station", "visibility_m"]].to_numpy().tolist() == [["007", 9999]]
    assert (reading.refused, reading.dropped) == ([], {})


def test_an_impossible_value_is_dropped_before_it_is_blended(path):
    latitude, longitude = SMALL.points()
    spoilt = np.where((latitude == 52) & (longitude == 0), 0, 290)
    write(path, message(T2, 290), message(T2, spoilt, 3), message(U10, 1, 3))
    reading = read_grids([path], [HERE])
    assert list(reading.tables["nwp"]["temperature_c"].notna()) == [True, False]
    assert reading.dropped == {("temperature_c", "out_of_range"): 1}


def aerosol(code, kind, **sizes):
    keys = {"tablesVersion": 30, "productDefinitionTemplateNumber": 48, "aerosolType": kind}
    for what, (factor, value) in sizes.items():
        keys |= {f"scaleFactorOf{what}": factor, f"scaledValueOf{what}": value}
    return parameter(code, **keys, typeOfSizeInterval=0)


@pytest.mark.parametrize(
    ("keys", "stored", "expected"),
    [
        (parameter((0, 3, 196)), 800, {"boundary_layer_height_m": 800}),  # "unknown" to ecCodes
        (parameter((0, 3, 196), centre=78), 800, {}),
        (parameter((0, 13, 192)), 40, {"pm10_ugm3": 40}),
        (parameter((0, 13, 192), centre=34), 4e-8, {"dust_ugm3": 40}),
        (parameter((0, 0, 0)), 290, {}),  # the ground's temperature
        (parameter((0, 0, 0), 103, 2, stepType="max"), 290, {}),
        (parameter((0, 0, 0), 100, 92500), 273.15, {"temperature_925hpa_c": 0}),
        (parameter((0, 0, 0), 100, 20000), 220, {}),
        (parameter((0, 2, 2), 103, 100), 7, {"wind_u_100m_ms": 7}),
        (parameter((0, 3, 0), 101, centre=98), 101_300, {"sea_level_pressure_hpa": 1013}),
        (parameter((0, 3, 4), 100, 50000), 9806.65, {"geopotential_height_500hpa_m": 1000}),
        (parameter((0, 6, 1), 214), 30, {}),  # low cloud
        (parameter((0, 19, 0), productDefinitionTemplateNumber=5), 30, {}),  # a probability
        (parameter((0, 19, 0), typeOfGeneratingProcess=7), 30, {}),  # the error of an analysis
        (aerosol((0, 20, 102), 62000, FirstWavelength=(9, 545)), 0.4, {"aod_550": 0.4}),
        (aerosol((0, 20, 102), 62000, FirstWavelength=(9, 841)), 0.4, {}),
        (aerosol((0, 20, 102), 62001, FirstWavelength=(9, 545)), 0.4, {}),
        (aerosol((0, 13, 193), 62008), 5, {}),  # sea salt
        (aerosol((0, 20, 0), 62000, FirstSize=(7, 25)), 3e-8, {"pm25_ugm3": 30}),
        ({"centre": 98, "paramId": 210073}, 3e-8, {"pm25_ugm3": 30}),
        ({"centre": 98, "paramId": 210074}, 3e-8, {"pm10_ugm3": 30}),
        ({"centre": 98, "paramId": 210207}, 0.4, {"aod_550": 0.4}),
        ({"centre": 98, "paramId": 164}, 0.4, {"cloud_cover_pct": 40}),
        (
            parameter((0, 20, 0), productDefinitionTemplateNumber=40, constituentType=5),
            2e-8,
            {"no2_ugm3": 20},
        ),
    ],
)
def test_fields_are_known_by_their_codes(path, keys, stored, expected):
    reading = read_grids([write(path, message(keys, stored))], [HERE])
    found = reading.tables["nwp"].iloc[0, 4:].to_dict() if reading.tables else {}
    assert found == approx(expected, abs=1e-3)
    assert causes(reading) == ([] if expected else ["holds no variable that hazecast uses"])


def test_levels_under_the_ground_are_missing(path):
    levels = [message(parameter((0, 0, 0), 100, hpa * 100), 280) for hpa in (925, 850)]
    heights = [message(parameter((0, 3, 5), 100, hpa * 100), m) for hpa, m in ((925, 750), (850, 1450))]
    by_pressure = at(write(path, *levels, message(FIELDS["pressure_pa"], 90_000)))
    by_elevation = at(write(path, *levels, *heights), Station("A", 52, 1, elevation_m=1000))
    for table in (by_pressure, by_elevation):
        assert list(table.loc[0, ["temperature_925hpa_c", "temperature_850hpa_c"]].isna()) == [True, False]


def test_directions_are_blended_through_north(path):
    direction = parameter((0, 2, 0), 103, 10)
    write(path, message(direction, np.where(SMALL.points()[1] > 0.5, 350, 30)), message(direction, 330, 2))
    assert list(at(path)["wind_direction_deg"]) == approx([10, 350, 330], abs=1)


def test_an_ensemble_gives_its_control_run(path):
    members = [
        message({"productDefinitionTemplateNumber": 1, "perturbationNumber": n} | VISIBILITY, 1000 + n)
        for n in (2, 0, 1)
    ]
    assert at(write(path, *members)).loc[0, "visibility_m"] == 1000


def test_steps_in_minutes(path):
    quarters = [VISIBILITY | {"indicatorOfUnitOfTimeRange": 0, "stepUnits": "m"}] * 3
    write(path, *(message(keys, m, f"{m}m") for keys, m in zip(quarters, (45, 60, 75), strict=True)))
    assert at(path)["visibility_m"].to_dict() == {1: 60}


def test_fields_that_share_a_message_and_its_bitmap(path):
    mask = np.where(SMALL.points()[1] > 2, np.nan, SMALL.points()[0])
    first, second = message(U10, mask / 10), message(V10, mask / 5)
    handle = eccodes.codes_new_from_message(second)
    product, bitmap, data = (eccodes.codes_get(handle, f"offsetSection{n}") for n in (4, 6, 7))
    body = first[16:-4] + second[product:bitmap] + b"\0\0\0\x06\x06\xfe" + second[data:]
    write(path, b"YTPA98 KWBC 100600\r\r\n", first[:8], (len(body) + 16).to_bytes(8), body, bytes(100))
    assert list(at(path).loc[0, ["wind_u_ms", "wind_v_ms"]]) == approx([5.125, 10.25])


FIRST = {"latitudeOfFirstGridPointInDegrees": 45.0, "longitudeOfFirstGridPointInDegrees": 170.0}
PLANE = FIRST | {"Nx": 12, "Ny": 9, "jScansPositively": 1, "DxInMetres": 2e5, "DyInMetres": 2e5}
GRIDS = {
    "lambert": PLANE
    | {"LaDInDegrees": 35, "Latin1InDegrees": 35, "Latin2InDegrees": 55, "LoVInDegrees": 140},
    "polar_stereographic": PLANE | {"LaDInDegrees": 60, "orientationOfTheGridInDegrees": 140},
    "mercator": FIRST
    | {"Ni": 12, "Nj": 9, "jScansPositively": 1, "DiInMetres": 2e5, "DjInMetres": 2e5, "LaDInDegrees": 20}
    | {"latitudeOfLastGridPointInDegrees": 54.83, "longitudeOfLastGridPointInDegrees": 191.05}
    | {"orientationOfTheGridInDegrees": 0},
    "rotated_ll": Grid(8, 0, -20, -9, 1).keys()
    | {"latitudeOfSouthernPoleInDegrees": -40, "longitudeOfSouthernPoleInDegrees": 10},
}


@pytest.mark.parametrize("kind", GRIDS)
def test_projected_grids_agree_with_the_points_that_eccodes_computes(path, kind):
    keys = {"gridType": kind, "shapeOfTheEarth": 6} | GRIDS[kind] | {"resolutionAndComponentFlags": 0b111000}
    fields = (VISIBILITY, np.arange(108)), (U10, np.full(108, 10)), (V10, np.zeros(108))
    messages = [grib_message(RUN, 0, keys | field, values) for field, values in fields]
    handle = eccodes.codes_new_from_message(messages[0])
    latitude, longitude = (eccodes.codes_get_array(handle, key) for key in ("latitudes", "longitudes"))
    stations = [Station(f"{i:03}", *place) for i, place in enumerate(zip(latitude, longitude, strict=True))]
    table = read_grids([write(path, *messages)], stations).tables["nwp"]
    assert list(table["visibility_m"]) == approx(range(108), abs=0.01)
    east = ((longitude[51] - longitude[49] + 180) % 360 - 180) * np.cos(np.radians(latitude[50]))
    along_row = complex(east, latitude[51] - latitude[49])
    wind = complex(*table.loc[50, ["wind_u_ms", "wind_v_ms"]])
    assert wind == approx(10 * along_row / abs(along_row), abs=0.02)


def test_a_lone_component_cannot_be_turned(path):
    keys = {"gridType": "lambert"} | GRIDS["lambert"] | {"resolutionAndComponentFlags": 0b111000} | U10
    reading = read_grids([write(path, grib_message(RUN, 0, keys, np.ones(108)))], [Station("A", 48, 178)])
    assert not reading.tables
    assert "takes both wind components" in causes(reading)[0]


@pytest.mark.parametrize(
    "mode", ["iScansNegatively", "jScansPositively", "jPointsAreConsecutive", "alternativeRowScanning"]
)
def test_scanning_modes(path, mode):
    latitude, longitude = SMALL.points()
    values, keys = latitude * 100 + longitude, SMALL.keys() | VISIBILITY | {mode: 1}
    if mode == "jPointsAreConsecutive":
        values = values.T
    elif mode == "alternativeRowScanning":
        values[1::2] = values[1::2, ::-1]
    else:
        axis = ["jScansPositively", "iScansNegatively"].index(mode)
        first, last = (
            f"{('latitude', 'longitude')[axis]}Of{end}GridPointInDegrees" for end in ("First", "Last")
        )
        values, keys[first], keys[last] = np.flip(values, axis), keys[last], keys[first]
    write(path, grib_message(RUN, 0, keys, values))
    assert at(path, Station("A", 51.25, -0.7)).loc[0, "visibility_m"] == approx(5124.3)


def test_gaussian_grids(path):
    latitudes = eccodes.codes_get_array(
        eccodes.codes_grib_new_from_samples("regular_gg_sfc_grib2"), "latitudes"
    )
    write(path, grib_message(RUN, 0, VISIBILITY, latitudes + 100, "regular_gg_sfc_grib2"))
    assert at(path).loc[0, "visibility_m"] == approx(151.25, abs=1e-3)
    write(path, grib_message(RUN, 0, VISIBILITY, np.ones(6114), "reduced_gg_pl_32_grib2"))
    with pytest.raises(HazecastError, match="reduced_gg are not read; regrid"):
        at(path)


def test_memory_does_not_grow_with_the_file(path):
    grid = Grid(east=359, step=1)
    messages = [grib_message(RUN, lead, grid.keys() | T2, grid.points()[0] / 9 + 280) for lead in range(40)]
    peaks = []
    for count in (2, 2, 40):
        write(path, *messages[:count])
        tracemalloc.start()
        at(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]

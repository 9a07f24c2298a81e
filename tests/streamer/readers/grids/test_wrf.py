import numpy as np
import pytest
from pytest import approx  # noqa: PT013

from processors.stations import Station
from streamer.readers.grids import read_grids
from tests.streamer.readers.grids.made import HERE, RUN, WRF_FACES_M, at, causes, write_wrf

TURN = np.radians((HERE.longitude + 20) * np.sin(np.radians(45)))  # the cone's constant times the longitude


@pytest.fixture
def path(tmp_path):
    return tmp_path / "wrfout_d01_2026-01-10_09:00:00"


def test_each_time_has_its_own_grid_and_leads_count_from_the_simulation(path):
    table = at(write_wrf(path, shifts=(0, 2)))
    assert table["temperature_c"].to_dict() == approx(dict.fromkeys(range(3, 7), 6.85), abs=1e-3)
    assert set(table["run_time"]) == {RUN}


def test_stations_that_the_nest_misses_or_leaves_are_named(path):
    antipode = Station("FAR", -HERE.latitude, HERE.longitude + 180)
    reading = read_grids([write_wrf(path, shifts=(0, 4))], [HERE, Station("NEAR", 51.25, -0.2), antipode])
    assert reading.tables["nwp"][["station", "lead_h"]].to_numpy().tolist() == [["007", 3]]
    assert causes(reading) == [
        "stations outside the grid at some times, as the nest moves: 007",
        "stations outside the grid: NEAR, FAR",
    ]


def test_winds_are_unstaggered_and_turned(path):
    row = at(write_wrf(path, U=np.arange(8.0).reshape(1, 1, 1, 8))).loc[3]
    for level, speed in (("", 10), ("_100m", 3.8), ("_850hpa", 3.8)):
        wind = complex(row[f"wind_u{level}_ms"], row[f"wind_v{level}_ms"])
        assert wind == approx(speed * np.exp(-1j * TURN), abs=0.02)


def test_pressure_levels(path):
    row = at(write_wrf(path, QVAPOR=0.002)).loc[3]
    assert row["temperature_850hpa_c"] == approx(-3.15, abs=1e-3)
    assert row["geopotential_height_500hpa_m"] == approx(8000 * np.log(2), abs=0.01)
    assert row["specific_humidity_700hpa_kgkg"] == approx(0.002 / 1.002)
    assert row["relative_humidity_850hpa_pct"] == approx(100 * 272.4 / 484.9, abs=0.2)
    assert row.filter(like="1000hpa").isna().all()


def test_rain_adds_its_kinds_and_buckets_across_files(tmp_path):
    early = write_wrf(tmp_path / "a", [3], [0], RAINNC=98, RAINC=1, I_RAINNC=0)
    late = write_wrf(tmp_path / "b", [6], [0], RAINNC=2, RAINC=3, I_RAINNC=1)
    assert list(at([late, early])["precipitation_mm"]) == approx([33, 33, 33, 2, 2, 2])


def test_chemistry_and_visibility(path):
    dust = {f"DUST_{size}": 10 for size in range(1, 6)}
    chemistry = {"PM2_5_DRY": np.arange(35, 42), "EXTCOF55": 0.1, "o3": 0.04, **dust}
    table = at(write_wrf(path, [0, 3, 6], [0] * 3, AFWA_VIS=np.array([0, 600, 999_999]), **chemistry))
    density = 1e5 * np.exp(-230 / 8000) / (287 * 270)
    expected = [35, 0.1 * np.ptp(WRF_FACES_M) / 1000, 78.5, 50 * density]
    assert list(table.loc[3, ["pm25_ugm3", "aod_550", "o3_ugm3", "dust_ugm3"]]) == approx(expected, rel=1e-3)
    assert list(table.loc[[0, 3, 6], "visibility_m"]) == approx([np.nan, 600, 200_000], nan_ok=True)


def test_a_nest_is_a_model_of_its_own_or_wins_over_its_parent(tmp_path):
    paths = [write_wrf(tmp_path / f"wrfout_d0{nest}", nest=nest, PBLH=100 * nest) for nest in (2, 1)]
    assert set(at(paths)["model"]) == {"wrf", "wrf-d02"}
    merged = read_grids(paths, [HERE], "wrf").tables["nwp"]
    assert list(merged["boundary_layer_height_m"]) == approx([200] * 4)

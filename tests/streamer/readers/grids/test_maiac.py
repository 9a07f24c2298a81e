import numpy as np
import pandas as pd
import pytest
from pyproj import Proj

from processors.stations import Station
from streamer.readers.grids import read_grids
from tests.streamer.readers.grids.made import CLEAR, HERE, TILE_M, causes, write_granule

BEIJING = Station("PEK", 39.93, 116.39)


def test_the_pixel_that_holds_the_station_at_each_orbit(tmp_path):
    x, y = Proj(proj="sinu", R=6_371_007.181)(BEIJING.longitude, BEIJING.latitude)
    stored = np.zeros((2, 1200, 1200))
    stored[:, int((4 - y / TILE_M) * 1200), int((x / TILE_M - 8) * 1200)] = 1234, -50
    reading = read_grids([write_granule(tmp_path / "a.hdf", stored, CLEAR)], [BEIJING, HERE])
    assert reading.tables["aod"].to_numpy().tolist() == [
        ["PEK", pd.Timestamp("2026-01-10T03:05Z"), pytest.approx(1.234)],
        ["PEK", pd.Timestamp("2026-01-10T05:40Z"), pytest.approx(-0.05)],
    ]
    assert causes(reading) == ["stations outside the grid: 007"]


@pytest.mark.parametrize(
    ("stored", "flags", "kept"),
    [
        (500, CLEAR | 0b10 << 13, True),  # the dust model
        (500, CLEAR | 0b01 << 3, True),  # over water
        (500, 0b010, False),  # possibly cloudy
        (500, CLEAR | 0b0011 << 8, False),  # beside a cloud
        (500, CLEAR | 0b0111 << 8, False),  # climatology
        (500, 0, False),
        (-28672, CLEAR, False),
    ],
)
def test_only_clear_retrievals_of_the_best_quality(tmp_path, stored, flags, kept):
    reading = read_grids([write_granule(tmp_path / "a.hdf", np.full((2, 4, 4), stored), flags)], [BEIJING])
    assert ("aod" in reading.tables, reading.refused, reading.dropped) == (kept, [], {})


def test_tiles_cover_the_stations_together(tmp_path):
    tiles = {300: (26, 5), 100: (18, 3)}
    paths = [write_granule(tmp_path / f"{n}.hdf", np.full((2, 4, 4), n), CLEAR, t) for n, t in tiles.items()]
    reading = read_grids(paths, [BEIJING, HERE])
    assert list(reading.tables["aod"]["aod_550"]) == pytest.approx([0.3, 0.1] * 2)
    assert not reading.refused

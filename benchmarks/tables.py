"""An archive CSV read, checked and converted, against a bare `pandas.read_csv` with its dates parsed."""

import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd

from processors.stations import Station
from streamer.readers.archive import read_archive, write_stations

STATIONS, HOURS = 60, 8760


def measure() -> dict[str, float]:
    """The time of bare pandas over ours, each the best of five. The aim is 0.5 or more."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _simulate(folder)

        def bare() -> pd.DataFrame:
            return pd.read_csv(folder / "observations.csv", parse_dates=["time"])

        def ours() -> pd.DataFrame:
            return read_archive(folder).reading.tables["observation"]

        _check_same(bare(), ours())
        times = np.array([[timeit.timeit(read, number=1) for read in (bare, ours)] for _ in range(5)])
    bare_s, ours_s = times.min(axis=0)
    return {"csv_vs_pandas": float(bare_s / ours_s)}


def _simulate(folder: Path) -> None:
    random = np.random.default_rng(0)
    ids, size = [f"S{number:03}" for number in range(STATIONS)], STATIONS * HOURS
    write_stations(folder / "stations.csv", [Station(station, 40.0, 116.0) for station in ids])
    hours = pd.date_range("2023-01-01", periods=HOURS, freq="h").strftime("%Y-%m-%dT%H:%M:%SZ")
    values = {
        "visibility_m": random.integers(1, 300, size) * 100,
        "temperature_k": random.normal(285, 8, size).round(2),
        "relative_humidity_pct": random.integers(10, 100, size),
        "pressure_hpa": random.normal(1010, 8, size).round(1),
        "wind_speed_kt": random.gamma(2, 3, size).round(1),
        "wind_direction_deg": random.integers(0, 36, size) * 10,
    }
    table = pd.DataFrame(values).mask(random.random((size, len(values))) < 0.05)
    table.insert(0, "time", hours.repeat(STATIONS))
    table.insert(0, "station", ids * HOURS)
    table.to_csv(folder / "observations.csv", index=False)


def _check_same(bare: pd.DataFrame, ours: pd.DataFrame) -> None:
    converted = bare.assign(
        temperature_k=bare["temperature_k"] - 273.15, wind_speed_kt=bare["wind_speed_kt"] * 1852 / 3600
    )
    names = {"temperature_k": "temperature_c", "wind_speed_kt": "wind_speed_ms"}
    pd.testing.assert_frame_equal(ours, converted.rename(columns=names), check_dtype=False)

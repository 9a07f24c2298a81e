"""Damaged files give records or refusals, never a crash."""

import json
import os
import random
from contextlib import suppress
from datetime import UTC, datetime

import numpy as np
import pytest

from model_store.errors import HazecastError
from streamer.readers.metar import MetarError, decode_metar
from streamer.readers.stations import read_stations
from tests.streamer.readers.reading import read, records
from tests.streamer.readers.test_tables import SAVED

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "25"))
METAR = "METAR KSFO 081356Z COR 28015G20KT 1 1/2SM R28/0600 BR OVC004 12/M11 A2992 RMK P0001 T01221111"
SEEDS = {
    **{name: SAVED[name] for name in ("clean", "thousands point", "month first", "date and time apart")},
    **{name: SAVED[name] for name in ("json lines", "json array", "gzip", "parquet", "xlsx")},
    "autumn": "station,time,aod_550\nA,2026-11-01 00:00,1\nA,2026-11-01 01:00,1\nA,2026-11-01 01:00,1\n",
    "runs": "model,station,run_time,lead_h,available_time,temperature_k,flag\nm,A,2024-03-01,1,,280,1\n",
    "json cells": '{"station": 7, "time": 1709251200, "corrected": 1, "visibility_m": 5, "metar": null}\n'
    * 2,
    "iem": f"#DEBUG: Time Zone -> UTC\nstation,valid,vsby,metar\nSFO,2024-03-08 13:56,1.5,{METAR}\n",
    "bulletin": f"2024/03/08 14:00\nSAUS70 KWBC 081400\n{METAR}=\nEGLL 081350Z\n 0400=\n",
}
PIECES = [*'"\n,;\t -/.:=09MTZ[]{}\0', "٣", "²", "\xff", "1e999", "9" * 30, "\\ud800", "[1]", "true", "0000"]


def damaged(data, rng):
    data = bytearray(data.encode() if isinstance(data, str) else data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        piece = rng.choice(PIECES).encode()
        data[start : start + rng.choice([0, len(piece), len(piece), 12])] = piece
    return bytes(data)


@pytest.mark.parametrize("name", SEEDS)
def test_tables(tmp_path, name):
    rng = random.Random(name)
    for _ in range(ROUNDS):
        reading = read(tmp_path, damaged(SEEDS[name], rng), timezone="America/Denver")
        found = records(reading)
        json.dumps(found, allow_nan=False)
        assert all(row["station"] and row.get("time", row.get("run_time")) for row in found)


def test_stations(tmp_path):
    rng = random.Random(0)
    for _ in range(ROUNDS):
        (tmp_path / "s.csv").write_bytes(damaged("station,name,lat,lon\n007,A,51.5,-0.5\nB,B,1,359\n", rng))
        with suppress(HazecastError):
            assert all(
                abs(s.latitude) <= 90 and abs(s.longitude) <= 180 for s in read_stations(tmp_path / "s.csv")
            )


def test_metars():
    rng = random.Random(0)
    for _ in range(100 * ROUNDS):
        with suppress(MetarError):
            report = decode_metar(
                damaged(METAR, rng).decode(errors="replace"), datetime(2024, 3, 9, tzinfo=UTC)
            )
            assert np.isfinite(list(report.values.values())).all()

import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from processors.stations import Station
from streamer.readers.files import read_files
from streamer.readers.metar import MetarError, decode_metar
from streamer.settings.reading import DEFAULTS
from tests.streamer.readers.reading import column, read, records, refusals

NEAR = datetime(2024, 3, 8, 14, tzinfo=UTC)


def values(groups):
    return decode_metar(f"KSFO 081356Z {groups}", NEAR).values


@pytest.mark.parametrize(
    ("groups", "metres", "bound"),
    [
        ("1 1/2SM", 2414, None),
        ("11/2SM", 2414, None),
        ("3/16SM", 302, None),
        ("10SM", 16093, None),
        ("P6SM", 9656, "at_least"),
        ("M1/4SM", 402, "below"),
        ("CAVOK", 10_000, "at_least"),
        ("9999", 10_000, "at_least"),
        ("9999NDV", 10_000, "at_least"),
        ("25KM", 25_000, None),
        ("////", None, None),
        ("//// 1200SW", None, None),
        ("0000 FG", 50, "below"),
        ("0800 R28/1100U FG", 800, None),
        ("6000 1200SW", 6000, None),
        ("3/0SM", None, None),
        ("1 1/2", None, None),
        ("", None, None),
    ],
)
def test_visibility_and_the_groups_around_it(groups, metres, bound):
    report = decode_metar(f"KSFO 081356Z 28010KT {groups} 12/11 Q1013 TEMPO 0500 FG OVC001", NEAR)
    assert (report.values.get("visibility_m"), report.visibility_bound) == (metres, bound)
    assert (report.values["wind_speed_ms"], report.values["temperature_c"]) == (5.14, 12)
    assert report.values["sea_level_pressure_hpa"] == 1013


@pytest.mark.parametrize("trend", ["TEMPO 0500 FG", "BECMG 0500", "FM1400 0500", "RMK VIS 1/2SM", "0500"])
def test_what_follows_the_observation_is_not_its_visibility(trend):
    assert values(f"8000 12/11 Q1013 {trend}")["visibility_m"] == 8000
    assert "visibility_m" not in values(f"12/11 Q1013 {trend}")


def test_a_whole_report():
    assert values("AUTO 28015G25KT 250V310 2SM -RA FEW004 BKN010 M01/M03 A2992 RMK AO2 P0010 T10061028") == {
        "wind_speed_ms": 7.72,
        "wind_direction_deg": 280,
        "visibility_m": 3219,
        "cloud_cover_pct": 75,
        "temperature_c": -0.6,
        "dewpoint_c": -2.8,
        "relative_humidity_pct": 85.1,
        "sea_level_pressure_hpa": 1013.2,
        "precipitation_mm": 2.54,
    }


@pytest.mark.parametrize(
    ("wind", "speed", "direction"),
    [
        ("00000KT", 0, None),
        ("VRB02MPS", 2, None),
        ("09036KMH", 10, 90),
        ("/////KT", None, None),
        ("27010", None, None),
    ],
)
def test_wind(wind, speed, direction):
    found = values(f"{wind} 0800")
    assert (found.get("wind_speed_ms"), found.get("wind_direction_deg")) == (speed, direction)
    assert found["visibility_m"] == 800


@pytest.mark.parametrize(
    ("stamp", "received", "time"),
    [
        ("312350Z", "2024-09-01T00:05Z", "2024-08-31T23:50Z"),
        ("312350Z", "2025-01-01T00:05Z", "2024-12-31T23:50Z"),
        ("010000Z", "2024-12-31T23:58Z", "2025-01-01T00:00Z"),
        ("301200Z", "2023-03-02T00:00Z", "2023-01-30T12:00Z"),
        ("312350Z", "2024-09-01T09:05+09:00", "2024-08-31T23:50Z"),
    ],
)
def test_month_and_year_come_from_the_receipt(stamp, received, time):
    report = decode_metar(f"EGLL {stamp} 9999", datetime.fromisoformat(received))
    assert report.time == datetime.fromisoformat(time)


@pytest.mark.parametrize("start", ["METAR COR EGLL 080650Z", "EGLL 080650Z COR", "speci egll 080650z cca"])
def test_corrections(start):
    assert decode_metar(f"{start} 0400=", NEAR)[:3] == ("EGLL", datetime(2024, 3, 8, 6, 50, tzinfo=UTC), True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fog all day", "does not start with a station and time"),
        ("EGLL 082560Z 9999", "does not start with a station and time"),
        ("EGLL 320650Z 9999", "day 32"),
        ("EGLL 080650Z NIL=", "holds no observation"),
        ("EGLL 080500Z 0806/0912 24010KT 9999", "forecast"),
        ("EGLL 080650Z " + "FG " * 1000, "2000 characters"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(MetarError, match=cause):
        decode_metar(text, NEAR)


def test_the_decoder_needs_no_pandas():
    code = "import sys, streamer.readers.metar; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_a_correction_and_a_repeat_are_all_kept_for_the_state_to_settle(tmp_path):
    text = "EGLL 080650Z 9999\nEGLL 080650Z COR 0400\nEGLL 080650Z 9999\n"
    reading = read(tmp_path, text, "metars.txt", received=NEAR)
    assert column(reading, "visibility_m") == [10_000, 400, 10_000]
    assert column(reading, "corrected") == [None, True, None]


def test_bulletins(tmp_path):
    text = (
        "\x01\n123 \nSAUK31 EGGY 081350\nMETAR\nEGLL 081350Z 24005KT\n  0400 FG 01/01\n"
        "Q1020= EGKK 081350Z 9999=\n"
        "EGSS 081350Z NIL=\n\x03\x01\n124\nSAUK31 EGGY 081350 CCA\nMETAR EGLL 081350Z 0300=\nNNNN\n"
    ).replace("\n", "\r\r\n")
    reading = read(tmp_path, text, "bulletin.txt", received=NEAR)
    assert column(reading, "visibility_m") == [400, 10_000, 300]
    assert column(reading, "sea_level_pressure_hpa") == [1020, None, None]
    assert column(reading, "corrected") == [None, None, True]
    assert refusals(reading) == ["8: the report 'EGSS 081350Z NIL' holds no observation"]


def test_lines_are_dated_by_their_stamps_or_else_by_the_file(tmp_path):
    text = "EGLL 081350Z 9999\n2019/09/01 00:05\nEGLL 312350Z 9999\n\n202001020050 METAR EGLL 020050Z 9999=\n"
    reading = read(tmp_path, text, "metars.txt", received=NEAR)
    assert column(reading, "time") == ["2024-03-08T13:50:00Z", "2019-08-31T23:50:00Z", "2020-01-02T00:50:00Z"]

    os.utime(tmp_path / "metars.txt", (NEAR.timestamp(),) * 2)
    assert records(read_files([tmp_path / "metars.txt"], None, DEFAULTS)) == records(reading)


def test_a_metar_column(tmp_path):
    reading = read(
        tmp_path,
        "station,time,metar,pm25_ugm3\n"
        "heathrow,2024-09-01T00:05Z,EGLL 312350Z 0400 Q0101,\n"
        "heathrow,2024-09-01T01:00Z,garbled,12\n"
        "heathrow,2024-09-20T02:00Z,EGLL 010150Z 9999,\n",
    )
    assert records(reading) == [
        {"kind": "observation", "station": "heathrow", "time": "2024-08-31T23:50:00Z", "visibility_m": 400},
        {"kind": "pollutant", "station": "heathrow", "time": "2024-09-01T01:00:00Z", "pm25_ugm3": 12},
    ]
    assert [refusal.line for refusal in reading.refused] == [3, 4]
    assert reading.dropped == {("sea_level_pressure_hpa", "out_of_range"): 1}


def test_iem_downloads_prefer_the_report_and_restore_icao_ids(tmp_path):
    text = (
        "#DEBUG: Time Zone     -> America/Anchorage\nstation,valid,tmpf,vsby,metar\n"
        "ANC,2024-03-08 04:53,50.0,0.19,PANC 081353Z 3/16SM 10/09\nANC,2024-03-08 05:53,32.0,1.00,M\n"
        "SFO,2024-03-08 05:56,M,M,KSFO 081456Z 2SM\nOAK,2024-03-08 05:56,M,1,M\n"
    )
    reading = read(tmp_path, text, stations=[Station("KOAK", 37.7, -122.2), Station("SFO", 37.6, -122.4)])
    assert not reading.refused
    assert column(reading, "station") == ["PANC", "PANC", "SFO", "KOAK"]
    assert column(reading, "time")[:2] == ["2024-03-08T13:53:00Z", "2024-03-08T14:53:00Z"]
    assert column(reading, "visibility_m") == [302, 1609.344, 3219, 1609.344]
    assert column(reading, "temperature_c") == [10, 0, None, None]

import json

import pytest

from processors.stations import Station
from streamer.feeds.saved import read_saved_reply
from streamer.readers.records import rows
from tests.support import shared

TORONTO, BEIJING = Station("CYYZ", 43.68, -79.63), Station("ZBAA", 40.07, 116.6)


@pytest.fixture
def read(tmp_path):
    def read(reply, stations=None):
        path = tmp_path / "reply.json"
        path.write_text(json.dumps(reply))
        return read_saved_reply(path, stations)

    return read


def records(reading):
    assert reading.refused == []
    return [row for kind, table in reading.tables.items() for row in rows(kind, table)]


def cause(reading):
    assert reading.tables == {}
    return reading.refused[0].cause


def report(text, visib):
    return {"icaoId": "KSFO", "obsTime": 1767268560, "reportTime": "2026-01-01T12:00:00Z", "visib": visib} | (
        {"rawOb": f"METAR KSFO 011156Z 27005KT {text} 10/09"} if text else {}
    )


def openaq(value=12.0, name="pm25", units="µg/m³", start="2026-01-01T23:00:00Z", end="2026-01-02T00:00:00Z"):
    period = {"datetimeFrom": {"utc": start}, "datetimeTo": {"utc": end}}
    result = {"value": value, "parameter": {"name": name, "units": units}, "period": period}
    return {"meta": {"name": "openaq-api", "found": ">1000"}, "results": [result]}


def open_meteo(offset=0, **variables):
    units = {name: unit for name, (_, unit) in variables.items()}
    hourly = {name: [value] for name, (value, _) in variables.items()}
    place = {"latitude": 43.7, "longitude": -79.4, "utc_offset_seconds": offset}
    return place | {
        "hourly_units": {"time": "iso8601", **units},
        "hourly": {"time": ["2026-03-04T00:00"], **hourly},
    }


@pytest.mark.parametrize(
    ("text", "visib", "metres", "bound"),
    [
        ("10SM", "10+", 16_093, "at_least"),
        (None, "10+", 16_093, "at_least"),
        ("9999", "6+", 10_000, "at_least"),
        ("15SM", "10+", 24_140, None),
        ("3/16SM", 0.19, 302, None),
        ("M1/4SM", 0.25, 402, "below"),
        ("////", "6+", None, None),
    ],
)
def test_aviationweather_visibility_and_time(read, text, visib, metres, bound):
    [row] = records(read([report(text, visib)]))
    assert row["time"] == "2026-01-01T11:56:00Z"
    assert (row.get("visibility_m"), row.get("visibility_bound")) == (pytest.approx(metres, abs=0.5), bound)


@pytest.mark.parametrize(
    ("name", "units", "value", "expected"),
    [
        ("pm25", "\u00b5g/m³", 12, 12),
        ("pm25", "\u03bcg/m³", 12, 12),
        ("pm25", "ug/m3", -2, -2),
        ("pm25", "ug/m3", "7.5", 7.5),
        ("pm25", "µg/m³", -999, None),
        ("co", "mg/m³", 0.8, 800),
        ("o3", "ppm", 0.05, 98.16),
    ],
)
def test_openaq_units(read, name, units, value, expected):
    [row] = records(read(openaq(value, name, units)))
    assert row.get(f"{name}_ugm3") == pytest.approx(expected, abs=0.01)


def test_a_mean_is_stamped_with_the_end_of_its_period(read):
    [row] = records(read(openaq(), [TORONTO]))
    assert row == {"kind": "pollutant", "station": "CYYZ", "time": "2026-01-02T00:00:00Z", "pm25_ugm3": 12}


def test_open_meteo_units_block_decides(read):
    reply = open_meteo(
        -18_000,
        visibility=(3281, "ft"),
        temperature_2m=(50, "°F"),
        wind_speed_10m=(36, "km/h"),
        wind_direction_10m=(270, "°"),
        carbon_monoxide=(800, "\u03bcg/m³"),
        ozone=(60, "\u00b5g/m³"),
        aerosol_optical_depth=(0.3, ""),
        temperature_850hPa=(None, "undefined"),
    )
    [row] = records(read(reply, [BEIJING, TORONTO]))
    keys = [row.pop(key) for key in ("kind", "model", "station", "run_time", "available_time")]
    assert keys[:4] == ["nwp", "open-meteo", "CYYZ", "2026-03-04T05:00:00Z"]
    values = {"visibility_m": 1000, "temperature_c": 10, "wind_u_ms": 10, "wind_v_ms": 0, "co_ugm3": 800}
    assert row == pytest.approx(values | {"o3_ugm3": 60, "aod_550": 0.3, "lead_h": 0}, abs=0.05)


@pytest.mark.parametrize(
    ("reply", "stations", "words"),
    [
        (openaq(start="2026-01-01T00:00:00Z"), None, "more than an hour"),
        (openaq(name="nox"), None, "no variable and unit that we use, only nox"),
        (openaq(units="particles/cm³"), None, "no variable and unit that we use"),
        (openaq(), [TORONTO, BEIJING], "names no station"),
        (openaq() | {"results": []}, None, "no measurements"),
        (openaq("high"), None, "Expected `float | null`"),
        (open_meteo(visibility=(1, "m")), [BEIJING], "50 km from every station"),
        (open_meteo(visibility=(1, "furlong")), None, "unknown unit 'furlong'"),
        (open_meteo(19_800, visibility=(1, "m")), None, "timezone=GMT"),
        (open_meteo(visibility=(1, "m")) | {"latitude": float("nan")}, [BEIJING], "latitude"),
        (open_meteo() | {"hourly": {"time": ["01/02/2026 06:00"]}}, None, "'01/02/2026 06:00' is not as in"),
        (open_meteo(uv_index=(1, "")), None, "no value of a variable that we use"),
        ({"error": True, "reason": "Latitude must be in range"}, None, "Latitude must be"),
    ],
)
def test_refusals_name_their_cause(read, reply, stations, words):
    assert words in cause(read(reply, stations))


@pytest.mark.parametrize("other", [[], {}, 3, [{"station": "KSFO", "time": "2026-01-01"}], {"results": []}])
def test_other_json_is_left_to_other_readers(read, other):
    assert read(other) is None


@pytest.mark.parametrize(
    ("name", "count", "expected"),
    [
        ("aviationweather/metar_20260729", 3, {"time": "2026-07-29T13:53:00Z", "visibility_m": 14_484}),
        ("openaq/v3_measurements_30min_pm25", 48, {"time": "2023-03-07T05:30:00Z", "pm25_ugm3": 7}),
        ("openaq/v3_measurements_hourly", 2, {"time": "2023-10-16T13:00:00Z", "pm25_ugm3": 6}),
        ("open-meteo/air_quality_beijing_co", 48, {"run_time": "2022-12-31T16:00:00Z", "co_ugm3": 4048}),
        (
            "open-meteo/forecast_toronto_imperial",
            192,
            {"available_time": "2026-03-12T04:00:00Z", "temperature_c": 0},
        ),
    ],
)
def test_real_replies(name, count, expected):
    found = records(read_saved_reply(shared(f"formats/{name}.json"), None))
    assert len(found) == count
    assert {key: found[0][key] for key in expected} == expected


def test_a_real_list_of_locations_is_refused():
    assert "list of locations" in cause(read_saved_reply(shared("formats/openaq/v3_locations.json"), None))

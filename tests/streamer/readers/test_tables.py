import gzip
import io
import json
import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pandas as pd
import pytest

from streamer.readers import sheet
from streamer.readers.canonical import canonical
from tests.streamer.readers.reading import column, read, records, refusals

CLEAN = """station,time,visibility_m,temperature_c
007,2024-03-01T00:00:00Z,16100,-1.5
Zürich,2024-03-14T13:30:00Z,800,
"""
FIRST = {"station": "007", "time": "2024-03-01T00:00:00Z", "visibility_m": 16100, "temperature_c": -1.5}
SECOND = {"station": "Zürich", "time": "2024-03-14T13:30:00Z", "visibility_m": 800}
RECORDS = [{"kind": "observation"} | row for row in (FIRST, SECOND)]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def dated(first, second):
    return CLEAN.replace(FIRST["time"], first).replace(SECOND["time"], second)


def workbook(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes"])
    page = book.create_sheet()
    for row in rows:
        page.append(row)
    book.save(file)
    return file.getvalue()


SAVED = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "decimal comma": EUROPEAN,
    "thousands point": EUROPEAN.replace("16100", "16.100"),
    "thousands space": EUROPEAN.replace("16100", "16\xa0100"),
    "thousands comma": CLEAN.replace("16100", '"16,100"'),
    "quoted decimal comma": CLEAN.replace("-1.5", '"-1,5"'),
    "title": "sep=,\nFog study, winter\nStation,all\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace("_c,", "_c"),
    "spaces and quotes": CLEAN.replace(",", ", ").replace("16100", '"16100"'),
    "words": CLEAN.replace("visibility_m,temperature_c", "Visibility (m),TEMPERATURE [°C] ").replace(
        "station", "Station ID"
    ),
    "decomposed accent": CLEAN.replace("ü", "u\u0308"),
    "minus sign": CLEAN.replace("-1.5", "−1.5"),
    "NA": CLEAN.replace("800,", "800,NA"),
    "dashes": CLEAN.replace("800,", "800,--"),
    "offsets": dated("2024-03-01T05:30+05:30", "2024-03-14 09:30:00-0400"),
    "some offsets": dated("2024-03-01", "2024-03-14T14:30+01"),
    "day first": dated("01.03.2024 00:00", "14.03.2024 13:30"),
    "month first": dated("3/1/24 12:00 AM", "3/14/24 1:30 pm"),
    "month names": dated("1-Mar-2024 0:00", '"March 14, 2024 13:30 UTC"'),
    "compact": dated("2024030100", "202403141330"),
    "unix": dated("1709251200", "1710423000"),
    "date and time apart": dated("2024-02-29,24:00", "2024-03-14,13:30").replace("time", "date,time"),
    "json lines": "\n".join(map(json.dumps, RECORDS)),
    "json array": json.dumps(RECORDS, indent=2),
    "parquet": pd.DataFrame([FIRST, SECOND])
    .astype({"time": "datetime64[ns, UTC]"})
    .set_index("time")
    .to_parquet(),
    "xlsx": workbook(
        ["Fog study"],
        [],
        list(FIRST),
        ["007", datetime.fromisoformat("2024-03-01"), 16100, "-1,5"],
        [],
        ["Zürich", datetime.fromisoformat("2024-03-14 13:30:00.004"), 800],
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    reading = read(tmp_path, SAVED[way])
    assert (records(reading), refusals(reading)) == (RECORDS, [])


@pytest.mark.parametrize(
    ("content", "cause", "setting"),
    [
        (dated("03/01/2024", "03/04/2024"), "2: time '03/01/2024' is ambiguous", {"day_first": False}),
        (dated("01/03/24", "14/03/24"), "2: time '01/03/24' is ambiguous", {"day_first": True}),
        (
            EUROPEAN.replace("16100", "16.100").replace(",5", ""),
            "2: visibility_m '16.100' is",
            {"decimal": ","},
        ),
        (
            CLEAN.replace("16100", '"16,100"').replace(".5", ""),
            "2: visibility_m '16,100' is",
            {"decimal": "."},
        ),
        (CLEAN.encode("cp1252"), "3: is not utf-8 text", {"encoding": "cp1252"}),
        (
            CLEAN.replace("station,time", "Ort,Zeit"),
            "no column is named station",
            {"columns": {"ort": "station", "Zeit": "time"}},
        ),
    ],
)
def test_doubt_is_named_and_a_setting_ends_it(tmp_path, content, cause, setting):
    doubted = read(tmp_path, content)
    assert not doubted.tables
    assert cause in refusals(doubted)[0]
    assert records(read(tmp_path, content, **setting))[0].items() >= (
        FIRST.items() - {("temperature_c", -1.5)}
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (dated("13/03/2024", "03/14/2024"), "another order"),
        (CLEAN.replace("temperature_c", "Visibility (m)"), "two columns are named visibility_m"),
        (CLEAN.replace("_m,", ",").replace("_c", ""), "no column is a variable"),
        ("dear diary\n", "no header"),
        ("\n", "is empty"),
        (gzip.compress(CLEAN.encode())[:-9], "not a whole gzip"),
        (SAVED["parquet"][:-9], "not a whole Parquet"),
        (SAVED["xlsx"][:-30], "not a whole xlsx"),
        ('{"a":' * 100_000, "not JSON"),
        (CLEAN + "9" * 200_000, "4: the line is longer"),
        ("station,time" + ",x" * 2000, "2,000 columns"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_unreadable_files(tmp_path, content, cause):
    reading = read(tmp_path, content)
    assert not reading.tables
    assert cause in refusals(reading)[0]


def test_size_limits_hold_after_decompression(tmp_path, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_BYTES", 100_000)
    monkeypatch.setattr(sheet, "MAX_CELLS", 100_000)
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet.xml", " " * 200_000)
    tall = pd.DataFrame({"station": np.zeros(200_000)}).to_parquet()
    for content in (
        CLEAN * 1000,
        gzip.compress(CLEAN.encode() * 1000),
        zipped.getvalue(),
        tall,
        CLEAN + "\n" * 50_000,
    ):
        assert "more than 100,000" in refusals(read(tmp_path, content))[0]


def test_a_workbook_with_one_far_cell_is_refused_before_it_fills_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ1000000"] = "station", 1
    book.save(tmp_path / "far.xlsx")
    assert "the limit" in refusals(read(tmp_path, (tmp_path / "far.xlsx").read_bytes()))[0]


def test_bad_rows_are_refused_by_line_and_the_rest_is_kept(tmp_path):
    lines = [
        "A title",
        "station,time,visibility_m,temperature_c,note",
        'A,2024-03-01,1,1,"two',
        'lines"',
        "A,2024-03-01,2,1,5,",
        "",
        'A,2024-03-01,3,1,"never closed',
        "A,yesterday,4,1,",
        ",2024-03-01,5,1,",
        "A,2024-03-01,6,about 1,",
        "4.71E+04,2024-03-01,7,1,",
        'A,2024-03-01,8,1,"fine"',
        "A,2024-03-01,9",
    ]
    reading = read(tmp_path, "\n".join(lines))
    assert column(reading, "visibility_m") == [1, 6, 8]
    assert refusals(reading) == [
        "5: the row has 6 cells, and the header 5",
        "7: a quote is opened and never closed",
        "8: time 'yesterday' is not a date and time, such as 2024-03-01T06:00Z",
        "9: station is empty",
        "10: temperature_c 'about 1' is not a number; the rest of the row is kept",
        "11: station '4.71E+04' was formatted as a number; save ids as text",
        "13: the row has 3 cells, and the header 5",
    ]
    assert reading.notes == [f"{tmp_path / 'table.csv'}: columns not used: note"]


@pytest.mark.parametrize("stray", ["A,03/04/2024,1", 'A,2024-03-01,"1,200"'])
def test_one_ambiguous_row_does_not_stop_a_long_table(tmp_path, stray):
    reading = read(tmp_path, "station,time,visibility_m\n" + "A,2024-03-01,500\n" * 200 + stray)
    assert column(reading, "visibility_m") == [500] * 200
    assert [(refusal.line, "ambiguous" in refusal.cause) for refusal in reading.refused] == [(202, True)]


def test_a_quantity_without_a_known_unit_is_not_passed_over_in_silence(tmp_path):
    reading = read(tmp_path, CLEAN.replace("visibility_m", "visibility"))
    assert refusals(reading) == [
        "None: column visibility names no unit that we know; name it with one, as in visibility_m"
    ]


def series(header, *cells):
    return f"station,time,{header}\n" + "".join(f"A,2024-03-01T{h:02}:00Z,{c}\n" for h, c in enumerate(cells))


def test_a_sentinel_is_missing_and_drift_is_valid(tmp_path):
    reading = read(tmp_path, series("pm25_ugm3", 12, -999, -2, 8))
    assert column(reading, "pm25_ugm3") == [12, None, -2, 8]
    assert reading.dropped == {("pm25_ugm3", "sentinel"): 1}


def test_an_impossible_value_goes_and_its_row_stays(tmp_path):
    reading = read(tmp_path, series("visibility_km,wind_speed_ms,temperature_c", "6436,3,5", "0.1,468,6"))
    assert column(reading, "visibility_m") == [None, 100]
    assert column(reading, "wind_speed_ms") == [3, None]
    assert column(reading, "temperature_c") == [5, 6]
    assert reading.dropped == {("visibility_m", "out_of_range"): 1, ("wind_speed_ms", "out_of_range"): 1}


@pytest.mark.parametrize(
    ("header", "given", "name", "value"),
    [
        ("CO (mg/m³)", 0.8, "co_ugm3", 800),
        ("PM2.5 (\u00b5g/m³)", 12, "pm25_ugm3", 12),
        ("PM2.5 (\u03bcg/m3)", 12, "pm25_ugm3", 12),
        ("pm10_ugm3", 6900, "pm10_ugm3", 6900),
        ("temperature_k", 275.3, "temperature_c", 2.15),
        ("Dew point °F", 32, "dewpoint_c", 0),
        ("Wind speed (km/h)", 36, "wind_speed_ms", 10),
        ("Relative humidity %", 80, "relative_humidity_pct", 80),
        ("precipitation_in", "T", "precipitation_mm", 0),
    ],
)
def test_units(tmp_path, header, given, name, value):
    assert column(read(tmp_path, series(header, given)), name) == [value]


def times(tmp_path, *stamps, **settings):
    return read(tmp_path, "station,time,visibility_m\n" + "".join(f"A,{s},1\n" for s in stamps), **settings)


def test_midnight_ends_the_day(tmp_path):
    assert (
        column(times(tmp_path, "2024-01-01 24:00", "2024-01-02 00:00"), "time")
        == ["2024-01-02T00:00:00Z"] * 2
    )


def test_local_times_follow_daylight_saving(tmp_path):
    stamps = ("2026-03-07 12:00", "2026-03-08 02:30", "2026-03-09 12:00", "2026-03-09 12:00Z")
    reading = times(tmp_path, *stamps, timezone="America/Denver")
    assert column(reading, "time") == ["2026-03-07T19:00:00Z", "2026-03-09T18:00:00Z", "2026-03-09T12:00:00Z"]
    assert refusals(reading) == [
        "3: time '2026-03-08 02:30' does not exist in America/Denver: the clocks went forward"
    ]


@pytest.mark.parametrize(
    ("local", "utc", "refused"),
    [
        ("00:00 01:00 01:00 02:00", "06:00 07:00 08:00 09:00", 0),
        ("02:00 01:00 01:00 00:00", "09:00 08:00 07:00 06:00", 0),
        ("01:00 01:30 01:00 01:30", "07:00 07:30 08:00 08:30", 0),
        ("00:00 01:00 02:00", "06:00 09:00", 1),
        ("01:00 01:00 01:30 01:30", "", 4),
    ],
)
def test_the_repeated_hour_is_settled_by_order_or_refused(tmp_path, local, utc, refused):
    reading = times(tmp_path, *(f"2026-11-01 {clock}" for clock in local.split()), timezone="America/Denver")
    assert [time[11:16] for time in column(reading, "time")] == utc.split()
    assert ["occurs twice" in refusal.cause for refusal in reading.refused] == [True] * refused


def test_runs_keep_unknown_numbers_and_refuse_odd_leads(tmp_path):
    head = "model,station,run_time,lead_h,pressure_pa,fog_flag,remark\n"
    reading = read(tmp_path, head + "wrf,A,2024-03-01,12,99999,1,ok\nwrf,A,2024-03-01,1.5,1e5,,ok\n")
    keys = {"kind": "nwp", "model": "wrf", "station": "A", "run_time": "2024-03-01T00:00:00Z", "lead_h": 12}
    assert records(reading) == [keys | {"pressure_hpa": 999.99, "fog_flag": 1}]
    assert "3: lead_h '1.5' is not a whole number" in refusals(reading)[0]


def test_what_read_prints_reads_back_the_same(tmp_path):
    time = "2024-03-01T00:00:00Z"
    report = {"station": "A", "time": time}
    printed = [
        {"kind": "observation", **report, "visibility_m": 50, "visibility_bound": "below", "corrected": True},
        {"kind": "pollutant", **report, "pm25_ugm3": 0.1, "available_time": time},
        {"kind": "aod", **report, "aod_550": 0.3},
        {"kind": "nwp", "model": "gfs", "station": "A", "run_time": time, "lead_h": 3, "cape": 1.5},
    ]
    reading = read(tmp_path, "\n".join(map(json.dumps, printed)) + "\n{oops\n", "all.jsonl")
    assert records(reading) == printed
    assert [refusal.line for refusal in reading.refused] == [5]


def test_a_frame_is_made_canonical_without_float32_noise():
    frame = pd.DataFrame({"station": [47108, 47108], "time": ["2024-03-01", "never"]})
    reading = canonical(frame.assign(temperature_k=np.float32(275.3), aod_550=np.float32(0.1)), "feed")
    assert column(reading, "temperature_c") == [2.15, None]
    assert column(reading, "aod_550") == [None, 0.1]
    assert column(reading, "station") == ["47108"] * 2
    assert str(reading.refused[0]).startswith("feed:2: time 'never'")

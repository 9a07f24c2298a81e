import json
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from model_store.learner import Blend
from processors.fusion import WINDOW, Ledger, weigh
from processors.state.window import REPORT_HOURS, Window
from processors.stations import Network, Station
from processors.variables import REPORTED
from streamer.log.interface import Batch
from streamer.messages import tables
from streamer.messages.decoding import Decoded
from streamer.messages.schemas import schemas
from streamer.messages.types import MAX_BYTES, Report
from streamer.times import hour_of
from tests import simulated

NETWORK = Network([Station("KSFO", 37.6, -122.4), Station("47108", 37.6, 127)])
LOGGED = datetime(2024, 9, 1, 0, 5, tzinfo=UTC)
REPORT = {"station": "KSFO", "time": "2024-09-01T00:00:00Z", "visibility_m": 800}
RUN = {
    "model": "gfs",
    "run_time": "2024-08-31T18:00:00Z",
    "stations": {"KSFO": {"lead_h": [6, 7], "temperature_k": [280, None]}},
}


def decode(topic, *messages, network=NETWORK):
    values = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in messages]
    decoded = Decoded(network)
    count = len(values)
    decoded.add(
        Batch(f"{topic}:2", list(range(count)), [int(LOGGED.timestamp()) * 1000] * count, values, count)
    )
    return decoded


def test_a_report_has_a_field_for_every_variable():
    assert set(REPORTED) <= set(Report.__struct_fields__)


def test_the_schemas_in_the_docs_are_current():
    folder = Path(__file__).parents[3] / "docs" / "schemas"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == schemas()


@pytest.mark.parametrize(
    "message",
    [
        REPORT,
        {"station": "KSFO", "time": "2024-09-01T02:00:00+02:00", "visibility_km": 0.8, "colour": "grey"},
        {"Station": "KSFO", "Time": "2024-09-01T00:00:00", "Visibility_m": 800, "temperature_c": None},
        {"metar": "KSFO 010000Z 00000KT 0800 FG"},
        REPORT | {"wind_speed_ms": 468, "pm25_ugm3": -999},
    ],
)
def test_ways_to_say_the_same(message):
    (reports,) = decode("observations", message).reports
    assert (reports.station[0], reports.seconds[0]) == (0, LOGGED.timestamp() - 300)
    assert reports.values["visibility_m"][0] == 800
    assert not any(values[0] > 0 for name, values in reports.values.items() if name != "visibility_m")


def test_a_metar_is_dated_by_its_receipt_and_keeps_its_marks():
    (reports,) = decode("observations", {"metar": "METAR COR KSFO 312350Z P6SM"}).reports
    assert (reports.seconds[0], reports.corrected[0]) == (LOGGED.timestamp() - 900, True)
    assert reports.visibility_bound == ["at_least"]


@pytest.mark.parametrize(
    ("topic", "message", "cause"),
    [
        ("observations", b"\xff\x00", "malformed"),
        ("observations", b"", "truncated"),
        ("observations", b'{"a":' + b"[" * 200_000, "recursion"),
        ("observations", b" " * (MAX_BYTES + 1), "may have 1000000 bytes"),
        ("observations", [REPORT], "Expected `object`"),
        ("observations", REPORT | {"visibility_m": "fog"}, "visibility_m"),
        ("observations", REPORT | {"station": "KXYZ"}, "not in the station list"),
        ("observations", REPORT | {"time": "2034-09-01T00:00:00Z"}, "in the future"),
        ("observations", REPORT | {"time": "0001-01-01T00:00:00Z"}, "before 1900"),
        ("observations", REPORT | {"version": 2}, "version"),
        ("observations", {"station": "KSFO", "time": REPORT["time"], "vis": 1}, "none of station, time, vis"),
        ("nwp-runs", {"model": "gfs", "run_time": RUN["run_time"]}, "either `files` or `stations`"),
        ("nwp-runs", RUN | {"run_time": "2024-08-31T18:30:00Z"}, "whole hour"),
        ("nwp-runs", RUN | {"run_time": "2024-09-01T06:00:00Z"}, "in the future"),
        ("nwp-runs", RUN | {"model": "a/b"}, "model"),
        ("nwp-runs", RUN | {"stations": {"KSFO": {"lead_h": [1], "x": [1, 2]}}}, "differ in length"),
        ("nwp-runs", RUN | {"stations": {"KSFO": {"lead_h": [0.5], "x": [1]}}}, "whole hours"),
        ("nwp-runs", RUN | {"stations": {"KSFO": {"lead_h": [1] * 1001}}}, "<= 1000"),
        ("nwp-runs", RUN | {"stations": {"KSFO": {f"x{i}": [] for i in range(300)}}}, "200 variables"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_message_is_rejected_and_its_neighbours_are_not(topic, message, cause):
    good = RUN if topic == "nwp-runs" else REPORT
    decoded = decode(topic, good, message, good)
    (rejected,) = (json.loads(each.value) for each in decoded.rejected)
    assert cause in rejected["cause"]
    assert (rejected["topic"], rejected["partition"], rejected["offset"]) == (topic, 2, 1)
    assert len(decoded.runs) + sum(len(each.station) for each in decoded.reports) == 2


def test_run_values_are_converted():
    (run,) = decode("nwp-runs", RUN).runs
    np.testing.assert_allclose(run.values["temperature_c"], [6.85, np.nan], rtol=1e-6)
    assert run.available_s == LOGGED.timestamp()


scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8)
scalars |= st.sampled_from(["KSFO", 47108, REPORT["time"], "9999-12-31T23:59:59-23:00", "KSFO 312350Z 1/0SM"])
names = st.sampled_from(
    [*REPORT, *RUN, "metar", "available_time", "lead_h", "co_ppm", "files", "KSFO", "run_hour"]
)
anything = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=150)
@given(
    st.sampled_from([("observations", REPORT), ("nwp-runs", RUN)]),
    st.dictionaries(names, anything, max_size=2),
    st.binary(max_size=20),
)
def test_every_message_is_either_taken_or_rejected(base, changes, noise):
    decoded = decode(base[0], base[1] | changes, noise)
    taken = sum(len(each.station) for each in decoded.reports) + len(decoded.runs) + len(decoded.notices)
    assert taken + len(decoded.rejected) == 2
    assert all(len(each.records().hour) for each in (*decoded.reports, *decoded.runs))
    assert sum(map(len, tables.reading(decoded, 600).tables.values())) >= len(decoded.runs)


def test_a_large_run_is_split_and_only_its_last_part_triggers(monkeypatch):
    monkeypatch.setattr(tables, "_PART_BYTES", 12_000)
    archive = simulated.archive()
    table = archive.reading.tables["nwp"]
    run = table[table["run_time"] == table["run_time"].max()]
    parts = [each.value for each in tables.run_messages(run, trigger=True)]
    assert [json.loads(each)["trigger"] for each in parts] == [False] * (len(parts) - 1) + [True]
    assert len(parts) > 1
    again = tables.reading(decode("nwp-runs", *parts, network=archive.network), 0).tables["nwp"]
    np.testing.assert_allclose(again["visibility_m"], run["visibility_m"], rtol=1e-6)


def test_a_corrected_metar_counts_once_in_the_weights():
    first, correction = {"metar": "KSFO 312350Z 9999"}, {"metar": "COR KSFO 312350Z 0400 FG"}
    window, hour = Window(REPORT_HOURS), hour_of(LOGGED)
    for message in (first, correction, first):
        window.apply(decode("observations", message).reports[0].records(), 1)
    ledger = Ledger.empty(range(hour - 1, hour + 1), horizon=1, members=1, stations=1)
    ledger.add(hour - 1, np.array([[[500.0]]]))
    observed = window.values("visibility_m", range(hour + WINDOW.start, hour + 1), 1)
    assert weigh(ledger.recent(hour), observed, Blend(min_hours=1)).nmb.item() == pytest.approx(0.25)

import csv
import io
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from streamer.storage.layout import pack
from streamer.storage.results import Digest
from streamer.times import time_of
from streamer.web import overview
from streamer.web.answers import as_csv
from tests.servers.process import wait_until
from tests.streamer.web.served import FORMULA, IDS, MARKUP, MODELS, SLASHED, follower


@pytest.mark.parametrize("station", IDS.values())
def test_forecasts_are_those_published_whatever_the_id(daemon, station):
    published = daemon.published(station)
    assert daemon.ask("forecast", station=station) == published[0]
    assert daemon.ask("forecasts", station=station) == published[:2]
    assert [each["station"] for each in daemon.ask("stations", station=station)] == [station]


def test_a_forecast_as_csv_has_the_same_numbers_and_no_formula(daemon):
    answer = daemon.worker.get("/api/forecast", params={"station": FORMULA, "format": "csv"})
    rows, forecast = list(csv.DictReader(io.StringIO(answer.text))), daemon.published(FORMULA)[0]
    assert {row["station"] for row in rows} == {"'=1+1"}
    assert [float(row["q10"]) for row in rows] == forecast["q10"]
    assert [float(row["p_below_1000"]) for row in rows] == forecast["probabilities"]["p_below_1000"]
    assert rows[0]["issue_time"] == forecast["issue_time"] < rows[0]["valid_time"]
    observed = daemon.worker.get("/api/observations", params={"station": MARKUP, "format": "csv", "hours": 3})
    assert [row["station"] for row in csv.DictReader(io.StringIO(observed.text))] == [MARKUP] * 3


def test_csv_disarms_text_and_leaves_numbers():
    cells = ["=A1", "+1", "-1", "@SUM(1)", "\t=A1", " =A1", 'a,"b"\n=c', -1.5, None]
    rows = list(csv.reader(io.StringIO(as_csv("any", {"cell": cells}).text)))
    assert [cell for (cell,) in rows[1:]] == [*(f"'{cell}" for cell in cells[:6]), cells[6], "-1.5", ""]


def test_observations_are_those_sent(daemon):
    found, table = daemon.ask("observations", station=SLASHED, hours=60), daemon.reading.tables["observation"]
    own = table[table["station"] == SLASHED]
    sent = dict(zip(own["time"].dt.strftime("%Y-%m-%dT%H:%M:%SZ"), own["temperature_c"], strict=True))
    expected = [sent.get(time, np.nan) for time in found["time"]]
    assert np.isfinite(expected).sum() > 50
    np.testing.assert_allclose(np.array(found["variables"]["temperature_c"], float), expected, atol=1e-3)


def test_a_dry_observation_gets_its_dust_class_and_a_wet_one_does_not(daemon):
    weather = {"visibility_m": 4000, "wind_speed_ms": 11, "precipitation_mm": 0}
    daemon.report("SIM05", relative_humidity_pct=20, **weather)
    daemon.report("SIM01", relative_humidity_pct=95, **weather)
    dry, wet = (daemon.ask("observations", station=station, hours=1) for station in ("SIM05", "SIM01"))
    assert (dry["dust_event"], dry["targets"]["dust"]) == (["blowing_sand"], [1])
    assert (wet["dust_event"], wet["targets"]["dust"]) == ([None], [None])


def test_weights_are_the_forecasts_own_until_an_observation_moves_them(daemon):
    daemon.cycle()
    before, used = daemon.ask("weights", station=SLASHED)["members"], daemon.published(SLASHED)[0]["members"]
    for name, member in used.items():
        for part in ("nmb", "me", "weight"):
            assert before[name][part] == pytest.approx(member[part], rel=1e-4, abs=1e-4)
    daemon.report(SLASHED, visibility_m=6543)
    after = daemon.ask("weights", station=SLASHED)["members"]
    assert all(after[name]["me"] != before[name]["me"] for name in used)


@pytest.mark.parametrize("target", MODELS)
def test_why_names_the_largest_drivers_of_the_hour_asked(daemon, target):
    early, late = (daemon.ask("why", station="SIM01", target=target, lead_h=lead) for lead in (1, 12))
    sizes = [abs(driver["contribution"]) for driver in early["drivers"]]
    assert sizes == sorted(sizes, reverse=True)
    assert sum(early["groups"].values()) == pytest.approx(1)
    assert early["forecast"] == daemon.published("SIM01", target)[0]["id"]
    assert early["drivers"] != late["drivers"]


def test_the_overview_is_worst_first_and_agrees_with_the_forecasts(daemon):
    found = daemon.ask("overview")
    peaks = [max(row["chance"]) for row in found["rows"]]
    assert peaks == sorted(peaks, reverse=True) == found["positions"]["chance"]
    assert found["positions"]["station"] == [row["station"] for row in found["rows"]]
    assert set(found["positions"]["station"]) == set(IDS.values())
    for row in found["rows"]:
        forecast, count = daemon.published(row["station"])[0], len(found["time"])
        assert row["value"] == pytest.approx(forecast["value"][-count:], abs=0.06)
        assert row["chance"] == pytest.approx(forecast["probabilities"]["p_below_1000"][-count:], abs=0.0051)
    assert daemon.ask("overview", offset=3, limit=1)["rows"] == found["rows"][3:4]
    assert [row["station"] for row in daemon.ask("overview", search="hARBour")["rows"]] == ["SIM01"]


@pytest.mark.parametrize(
    ("now", "count", "hours"),
    [(100, 96, (101, 148)), (103, 12, (104, 115)), (147, 12, (148, 148)), (9000, 24, (101, 124))],
)
def test_the_overview_leaves_out_hours_gone_by_unless_all_have(now, count, hours):
    shown = overview.hours_to_show(100, 48, now, count)
    assert (shown[0], shown[-1]) == hours


def test_shards_of_different_issues_line_up_by_valid_hour():
    def digest(issue, place):
        valid_hours = np.tile(np.arange(issue + 1, issue + 4, dtype=np.float32)[:, None], (2, 1, 1))
        return Digest(time_of(issue), time_of(issue), "v", False, [place], [0], pack(valid_hours), {})

    table = overview._table([digest(9, 0), digest(10, 1), digest(2, 2)], 96)
    np.testing.assert_array_equal(table.value, [[11, 12, np.nan], [11, 12, 13], [np.nan] * 3])


def test_scores_follow_the_observations(daemon):
    scores = {(each["band"], each["system"]): each for each in daemon.ask("scores")}
    assert scores["1-6 h", "model"]["n"] == scores["1-6 h", "persistence"]["n"] > 300


def test_an_observed_fog_is_listed_with_its_cap(daemon):
    daemon.report(FORMULA, visibility_m=200, relative_humidity_pct=100)
    alerts = daemon.ask("alerts", station=FORMULA, target="visibility")["alerts"]
    assert (alerts[0]["event"], alerts[0]["observed"], alerts[0]["station"]) == ("fog", True, FORMULA)
    sent = [each for each in daemon.messages("alerts") if each["station"] == FORMULA]
    assert FORMULA in daemon.worker.get(f"/api/alerts/{sent[-1]['id']}/cap").raise_for_status().text


def test_a_worker_that_made_nothing_answers_the_same(daemon):
    station = {"station": SLASHED}
    questions = dict.fromkeys(("forecast", "observations", "weights", "why"), station) | {"stations": {}}
    with follower(daemon.settings) as other:
        for route, query in questions.items():
            assert other.get(f"/api/{route}", params=query).json() == daemon.ask(route, **query)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/api/forecast", 400, "missing required field `station`"),
        ("/api/forecast?station=SIM01&target=fog", 400, "target"),
        ("/api/forecast?station=SIM01&formt=csv", 400, "unknown field `formt`"),
        ("/api/forecast?station=nowhere", 404, "no station 'nowhere'"),
        ("/api/observations?station=SIM01&hours=241", 400, "<= 240"),
        ("/api/overview?limit=many", 400, "limit"),
        ("/api/why?station=SIM01&lead_h=13", 400, "last lead_h is 12"),
        ("/api/alerts/none/cap", 404, "no alert"),
        ("/page/%2E%2E/server.py", 404, "openapi.json"),
    ],
)
def test_a_bad_question_gets_its_cause(daemon, path, status, cause):
    answer = daemon.worker.get(path)
    assert answer.status_code == status
    assert cause in answer.json()["error"]


def test_every_answer_fits_its_description(daemon):
    daemon.report(FORMULA, visibility_m=200, relative_humidity_pct=100)
    described = daemon.ask("openapi.json")
    checked = []
    for path, item in described["paths"].items():
        if content := item["get"]["responses"]["200"]["content"].get("application/json"):
            query = {each["name"]: "SIM01" for each in item["get"]["parameters"] if each["required"]}
            answer = daemon.worker.get(path, params=query).raise_for_status().json()
            jsonschema.validate(answer, content["schema"] | {"components": described["components"]})
            checked.append(path)
    assert {"/api/forecast", "/api/why", "/api/alerts"} < set(checked)
    manual = (Path(__file__).parents[3] / "docs/api.md").read_text()
    assert set(re.findall(r"^\| `(/[^`]+)`", manual, re.MULTILINE)) == described["paths"].keys()


def test_a_new_station_is_found_and_a_retired_one_goes(daemon):
    listed = daemon.settings.stations.read_text()
    columns = listed.partition("\n")[0].split(",")
    row = ",".join({"station": "NEW", "latitude": "38", "longitude": "5"}.get(name, "") for name in columns)
    try:
        daemon.settings.stations.write_text(listed.replace("SIM05", "OTHER") + row + "\n")
        wait_until(lambda: daemon.worker.status("/api/forecasts?station=NEW") == 200)
        assert daemon.ask("forecasts", station="NEW") == []
        assert daemon.worker.status("/api/forecast?station=NEW") == 404
        assert "SIM05" not in daemon.ask("overview")["positions"]["station"]
    finally:
        daemon.settings.stations.write_text(listed)
        wait_until(lambda: len(daemon.ask("stations")) == len(IDS))

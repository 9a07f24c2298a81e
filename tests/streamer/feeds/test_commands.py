"""`hazecast init` and `hazecast fetch`."""

import re
from datetime import timedelta
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from streamer.commands import main
from streamer.feeds.live import live_feeds
from streamer.readers.archive import read_archive
from streamer.readers.records import merged
from streamer.readers.stations import read_stations
from streamer.settings import load
from tests.servers.weather_services import KEY, Reply


def hazecast(*arguments, status=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def archived():
    reading = read_archive(Path("archive")).reading
    assert reading.refused == []
    return reading.tables


@pytest.fixture
def project(services, monkeypatch):
    def start(*ids, only):
        hazecast("init", *ids)
        for feed in {"iem", "openaq", "open_meteo"} - set(only.split()):
            monkeypatch.setenv(f"HAZECAST_FEEDS__{feed.upper()}__ENABLED", "false")

    return start


def test_init_writes_a_working_project(services):
    output = hazecast("init", "ksfo,EGLL", "PANC", "KSFO")
    assert all(f"hazecast {step}" in output for step in ("fetch", "train archive", "run"))
    settings = load()
    ceilings = [(station.station, station.visibility_max_m) for station in read_stations(settings.stations)]
    assert ceilings == [("KSFO", 16_093), ("EGLL", 10_000), ("PANC", 16_093)]
    assert settings.data == Path("hazecast-data").absolute()
    assert [feed.name for feed in live_feeds(settings.feeds)] == ["aviationweather", "openaq", "open_meteo"]
    assert KEY not in Path("hazecast.toml").read_text() + output


def test_init_without_a_key_leaves_openaq_off_and_says_so(services, monkeypatch):
    monkeypatch.delenv("HAZECAST_FEEDS__OPENAQ__API_KEY")
    assert "HAZECAST_FEEDS__OPENAQ__API_KEY" in hazecast("init", "KSFO")
    assert not load().feeds.openaq.enabled


@pytest.mark.parametrize("name", ["hazecast.toml", "stations.csv"])
def test_init_overwrites_only_when_forced(services, name):
    Path(name).write_text("# mine")
    assert f"already has {name}" in hazecast("init", "KSFO", status=1)
    assert [path.read_text() for path in Path().iterdir()] == ["# mine"]
    hazecast("init", "KSFO", "--force")
    assert "KSFO" in Path(name).read_text()


@pytest.mark.parametrize(
    ("station", "words"),
    [("SFO", "not an ICAO id"), ('K"\n[x]', "not an ICAO id"), ("ZZZZ", "knows no station ZZZZ")],
)
def test_init_writes_nothing_for_a_bad_station(services, station, words):
    assert words in hazecast("init", "KSFO", station, status=1)
    assert list(Path().iterdir()) == []


def test_a_station_name_stays_text(services):
    services.sites["KSFO"] = (37.6, -122.4, None, None, '=1+1, "Zürich"')
    hazecast("init", "KSFO")
    assert read_stations(Path("stations.csv"))[0].name == '=1+1, "Zürich"'
    assert not pd.read_csv("stations.csv")["name"][0].startswith("=")


def test_history_equals_what_the_live_feeds_give(project, services, monkeypatch):
    monkeypatch.setenv("HAZECAST_FEEDS__OPEN_METEO__RUN_HOURS", "[0]")
    project("KSFO", "EGLL", only="iem openaq open_meteo")
    for service in ("iem", "openaq", "open_meteo"):
        services.fail(service)
    assert "EGLL: no working PM2.5 sensor within 25 km" in hazecast("fetch", "--days", "4")
    history, stations = archived(), read_stations(Path("stations.csv"))
    polls = (feed.poll(stations, None, services.now) for feed in live_feeds(load().feeds))
    live = merged(reading for poll in polls for reading, _ in poll).tables
    assert set(history) == set(live) == {"observation", "pollutant", "nwp"}
    for kind in history:
        keys = ["model", "station", "run_time", "lead_h"] if kind == "nwp" else ["station", "time"]
        past = (
            history[kind]
            .drop(columns=["available_time", "visibility_bound"], errors="ignore")
            .set_index(keys)
        )
        present = live[kind].drop(columns="visibility_bound", errors="ignore").set_index(keys)
        both = past.index.intersection(present.index)
        assert len(both) >= 72
        pd.testing.assert_frame_equal(past.loc[both], present.loc[both], check_like=True)
    assert set(history["nwp"]["available_time"] - history["nwp"]["run_time"]) == {timedelta(hours=7)}
    assert set(history["pollutant"]["available_time"] - history["pollutant"]["time"]) == {timedelta(hours=2)}


def test_200_days_asked_and_92_served(project, services):
    project("KSFO", only="iem openaq")
    services.history_days = 92
    services.extra_metars.append(
        ("KSFO", midnight(services), f"KSFO {services.now:%d}0000Z 00000KT 5SM 10/09")
    )
    gap = [services.now.date() - timedelta(days=back) for back in (199, 92)]
    line = f"KSFO: 200 days asked, 92 served, 108 missing ({gap[0]} to {gap[1]})"
    assert hazecast("fetch", "--days", "200").count(line) == 2

    services.history_days = None
    assert hazecast("fetch", "--days", "200").count(line) == 2
    assert hazecast("fetch", "--days", "200", "--again").count("200 days asked, 200 served\n") == 2
    assert set(archived()["pollutant"]["time"].sort_values().diff().dropna()) == {timedelta(hours=1)}


def midnight(services):
    return services.now.replace(hour=0, minute=0, second=0, microsecond=0)


def test_fetch_resumes_where_a_quota_stopped_it(project, services, monkeypatch):
    monkeypatch.setenv("HAZECAST_FEEDS__OPEN_METEO__MODELS", '["ecmwf_ifs"]')
    monkeypatch.setenv("HAZECAST_FEEDS__OPEN_METEO__HISTORY_RUN_HOURS", "[0]")
    project("KSFO", only="open_meteo")
    services.fail("open_meteo", Reply(429, "", (("Retry-After", "9000"),)), after=12)
    output = hazecast("fetch", "--days", "17", status=1)
    assert "still to fetch" in output
    assert "again to resume" in output
    services.requests.clear()
    with Path("archive/fetched.jsonl").open("a") as ledger:
        ledger.write('\n{"source":"ecm')  # as a crash would leave it
    assert "missing" not in hazecast("fetch", "--days", "17")
    assert len(services.requests) == 3 + 7
    runs = archived()["nwp"]
    assert runs["run_time"].min() == midnight(services) - timedelta(days=16)
    assert not runs.duplicated(["run_time", "lead_h"]).any()


def test_fetch_extends_to_more_days_and_stations_and_replaces_a_deleted_part(project, services):
    project("KSFO", only="iem")
    hazecast("fetch", "--days", "6")
    hazecast("init", "KOAK", "--force")
    hazecast("fetch", "--days", "5")
    hazecast("fetch", "--days", "8")
    reports = archived()["observation"]
    past = reports[reports["time"] < midnight(services)]
    assert past["station"].value_counts().to_dict() == {"KOAK": 7 * 24, "KSFO": 5 * 24}

    min(Path("archive/observations").iterdir()).unlink()
    hazecast("fetch", "--days", "8")
    assert archived()["observation"]["time"].min() == past["time"].min()


def test_a_failing_source_stops_no_other(project, services):
    project("KSFO", only="iem openaq")
    services.fail("iem", times=5)
    assert "IEM answered 503: ERROR: server over capacity" in hazecast("fetch", "--days", "5", status=1)
    assert set(archived()) == {"pollutant"}


def test_a_failing_part_stops_no_other_and_is_not_recorded_as_missing(project, services):
    project("KSFO", only="iem")
    services.fail("iem", Reply(422, "no"), after=1)
    assert re.search("9[23] still to fetch", hazecast("fetch", "--days", "100", status=1))  # and maybe today
    assert "missing" not in hazecast("fetch", "--days", "100")


def test_fetch_without_a_project_says_how_to_start(services):
    assert "hazecast init" in hazecast("fetch", status=1)
    assert services.requests == []

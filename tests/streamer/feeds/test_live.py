from datetime import UTC, datetime, timedelta

import pytest

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.feeds.live import live_feeds
from streamer.readers.records import merged, rows
from streamer.settings import load
from tests.servers.weather_services import SITES, Reply

START = datetime(2026, 9, 1, 0, 5, tzinfo=UTC)


class Leader:
    """Polls one feed as the daemon does, on a clock that the test moves."""

    def __init__(self, services, ids):
        self.services, self.cursor = services, None
        self.stations = [Station(i, *SITES.get(i, (0, 0))[:2]) for i in ids]
        services.frozen_now = START
        self.restart()

    def restart(self):
        [self.feed] = live_feeds(load().feeds)

    def pieces(self, **later):
        self.services.frozen_now += timedelta(**later)
        self.published = []
        for reading, self.cursor in self.feed.poll(self.stations, self.cursor, self.services.now):  # noqa: B020
            self.published.append(reading)
        return self.published

    def poll(self, **later):
        return [
            row for kind, table in merged(self.pieces(**later)).tables.items() for row in rows(kind, table)
        ]

    def runs(self, **later):
        tables = [piece.tables["nwp"] for piece in self.pieces(**later) if piece.tables]
        assert all(table["run_time"].nunique() == 1 for table in tables)
        return {f"{table['model'][0]} {table['run_time'][0]:%d %H}": table for table in tables}


@pytest.fixture
def leader(services, monkeypatch):
    def start(feed, *ids, **settings):
        for name, value in {"enabled": "true", **settings}.items():
            monkeypatch.setenv(f"HAZECAST_FEEDS__{feed}__{name}".upper(), value)
        return Leader(services, ids)

    return start


def test_no_feed_is_on_by_default(services):
    assert live_feeds(load().feeds) == []


def test_metars_fill_the_lags_despite_cut_replies_then_come_once(leader, services):
    daemon = leader("aviationweather", *SITES, "not an airport")
    first = daemon.poll()
    assert len(first) == len({(row["station"], row["time"]) for row in first}) == 5 * 96
    assert max(row["time"] for row in first) == "2026-08-31T23:56:00Z"
    assert daemon.poll(minutes=2) == []
    assert [row["time"] for row in daemon.poll(minutes=50)] == ["2026-09-01T00:56:00Z"] * 5
    assert daemon.poll(minutes=10) == daemon.poll(minutes=2) == []
    assert all("not" not in call.query["ids"] for call in services.requests)


def test_late_and_corrected_metars_are_not_missed(leader, services):
    daemon = leader("aviationweather", "KSFO")
    daemon.poll()
    services.extra_metars += [
        ("KSFO", START - timedelta(minutes=9), "COR KSFO 312356Z 00000KT 1/4SM FG 10/10"),
        ("KSFO", START - timedelta(hours=23), "KSFO 310105Z 00000KT 2SM BR 10/10"),
    ]
    assert [(row["visibility_m"], row["corrected"]) for row in daemon.poll(minutes=2)] == [(402, True)]
    assert "2026-08-31T01:05:00Z" in [row["time"] for row in daemon.poll(hours=1)]


def test_a_faulty_metar_is_refused_once(leader, services):
    daemon = leader("aviationweather", "KSFO")
    services.extra_metars.append(("KSFO", START - timedelta(minutes=20), "KSFO 312345Z NIL"))
    assert len(merged(daemon.pieces()).refused) == 1
    assert merged(daemon.pieces(minutes=2)).refused == []


def test_what_was_not_published_comes_again(leader):
    daemon = leader("aviationweather", "KSFO")
    daemon.poll()
    stored = daemon.cursor
    lost = daemon.poll(hours=1)
    daemon.cursor = stored
    assert daemon.poll(minutes=2) == lost != []


@pytest.mark.parametrize(("days", "hours"), [(20, 20 * 24 + 25), (60, 29 * 24)])
def test_an_outage_is_filled_as_far_back_as_the_service_goes(leader, days, hours):
    daemon = leader("aviationweather", "KSFO")
    daemon.poll()
    daemon.restart()
    assert len({row["time"] for row in daemon.poll(days=days)}) == hours


def test_a_new_station_gets_its_lags_and_a_retired_one_nothing(leader):
    daemon = leader("aviationweather", "KSFO", "KSJC")
    daemon.poll()
    daemon.stations[1:] = [Station("KOAK", 37.7, -122.2), Station("KSJC", 37.4, -121.9, retired=True)]
    stations = [row["station"] for row in daemon.poll(hours=1)]
    assert (stations.count("KOAK"), stations.count("KSJC")) == (96, 0)


def test_no_content_is_no_error(leader):
    assert leader("aviationweather", "ZZZZ").poll() == []


def test_pollutants_come_from_the_nearest_working_monitor(leader, services):
    daemon = leader("openaq", "KSFO", "EGLL")
    first = daemon.poll()
    assert len(first) == 96
    assert set(first[-1]) == {"kind", "station", "time", "pm25_ugm3", "pm10_ugm3", "no2_ugm3"}
    assert (first[-1]["station"], first[-1]["time"]) == ("KSFO", "2026-09-01T00:00:00Z")
    assert {call.path for call in services.requests[1:4]} == {f"/v3/sensors/12{i}/hours" for i in range(3)}
    assert daemon.poll(minutes=15) == []


def test_a_pinned_location_wins(leader, services):
    leader("openaq", "KSFO", locations__ksfo="21", pollutants='["pm25"]').poll()
    assert [call.path for call in services.requests] == ["/v3/locations/21", "/v3/sensors/210/hours"]


def test_a_late_or_revised_hour_comes_whole_and_marked(leader, services):
    daemon = leader("openaq", "KSFO")
    hour = datetime(2026, 8, 31, 23, tzinfo=UTC)
    services.revised[120, hour] = None
    assert "pm25_ugm3" not in daemon.poll()[-2]
    services.revised[120, hour] = 77.0
    [row] = daemon.poll(minutes=15)
    assert (row["pm25_ugm3"], row["corrected"], "pm10_ugm3" in row) == (77, True, True)


def test_pages_are_followed_to_an_empty_one(leader, services):
    daemon = leader("openaq", "KSFO", pollutants='["pm25"]')
    daemon.poll()
    daemon.restart()
    assert len(daemon.poll(hours=2000 - 25)) == 2000
    assert [call.query["page"] for call in services.requests[-3:]] == ["1", "2", "3"]


def test_one_failing_station_holds_up_no_other_and_catches_up(leader, services):
    daemon = leader("openaq", "KSFO", "KOAK")
    services.fail("openaq", Reply(500, "Internal Server Error"), times=3)
    with pytest.raises(HazecastError, match="KSFO: OpenAQ answered 500"):
        daemon.poll()
    assert set(merged(daemon.published).tables["pollutant"]["station"]) == {"KOAK"}
    assert [row["station"] for row in daemon.poll(minutes=15)] == ["KSFO"] * 96


def test_openaq_without_a_key_says_where_it_goes(leader):
    with pytest.raises(HazecastError, match="HAZECAST_FEEDS__OPENAQ__API_KEY"):
        leader("openaq", "KSFO", api_key="")


def test_a_run_comes_once_whole_and_only_when_finished(leader):
    daemon = leader("open_meteo", "KSFO", "KOAK", run_hours="[0]")
    assert list(daemon.runs())[:3] == ["ecmwf_ifs 31 00", "gfs_global 31 00", "ecmwf_ifs 30 00"]
    assert daemon.runs(hours=4) == {}
    assert list(daemon.runs(hours=1)) == ["ecmwf_ifs 01 00"]  # GFS is there too, but not yet its levels
    daemon.restart()
    [(name, table)] = daemon.runs(hours=1).items()
    assert name == "gfs_global 01 00"
    assert table.groupby("station")["temperature_850hpa_c"].count().to_dict() == {"KOAK": 121, "KSFO": 121}
    assert daemon.runs(hours=1) == {}


def test_a_run_that_stays_short_is_taken_after_twelve_hours(leader, services):
    daemon = leader("open_meteo", "KSFO", run_hours="[0]", models='["gfs_global"]')
    daemon.runs()
    services.levels_delay_h = 20
    assert daemon.runs(hours=11) == {}
    assert "temperature_850hpa_c" not in daemon.runs(hours=1)["gfs_global 01 00"]


def test_runs_missed_in_an_outage_follow_and_a_lost_one_is_given_up(leader, services):
    daemon = leader("open_meteo", "KSFO", run_hours="[0]", models='["ecmwf_ifs"]')
    daemon.runs()
    services.missing_runs.add(datetime(2026, 9, 5, tzinfo=UTC))
    assert [name[-5:-3] for name in daemon.runs(days=7)] == ["07", "06", "04", "03", "02", "01"]
    services.requests.clear()
    assert daemon.runs(minutes=10) == {}
    assert [call.query["run"] for call in services.requests] == ["2026-09-08T00:00"]
    assert daemon.cursor.count("ecmwf_ifs") == 3


def test_a_run_is_not_published_in_part(leader, services):
    ids = [f"S{i}" for i in range(21)]  # two requests
    daemon = leader("open_meteo", *ids, run_hours="[0]", models='["ecmwf_ifs"]')
    services.history_days = 2
    services.fail("open_meteo", times=3, after=2)
    with pytest.raises(HazecastError, match="timeoutReached"):
        daemon.runs()
    assert daemon.published == []
    assert daemon.runs(minutes=10)["ecmwf_ifs 31 00"]["station"].nunique() == 21


def test_a_wrong_model_is_named_and_the_other_goes_on(leader):
    daemon = leader("open_meteo", "KSFO", run_hours="[0]", models='["gsf", "ecmwf_ifs"]')
    with pytest.raises(HazecastError, match="gsf: Open-Meteo answered 400"):
        daemon.runs()
    assert set(merged(daemon.published).tables["nwp"]["model"]) == {"ecmwf_ifs"}

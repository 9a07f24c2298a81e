import gzip
import logging
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from model_store.errors import HazecastError
from processors.stations import Station
from streamer.feeds.aviationweather import AviationWeather
from streamer.feeds.client import MAX_REPLY_BYTES, OutageError, Patience, RequestError
from streamer.feeds.iem import Iem
from streamer.feeds.open_meteo import OpenMeteo
from streamer.feeds.openaq import OpenAq
from streamer.settings import load
from tests.servers.weather_services import DAILY_LIMIT, KEY, Reply, WeatherServices

SFO = Station("KSFO", 37.6196, -122.3656)
RUN = datetime(2026, 5, 1, tzinfo=UTC)


class Waits(threading.Event):
    """Notes each wait instead of sleeping."""

    def __init__(self):
        super().__init__()
        self.seconds = []

    def wait(self, timeout):
        self.seconds += [round(timeout)] if timeout > 0.5 else []
        return False


def aviationweather(**patience):
    return AviationWeather(load().feeds.aviationweather, Patience(**patience))


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_waited_for(services, as_date):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=100), usegmt=True)
    services.fail("aviationweather", Reply(429, "", (("Retry-After", later if as_date else "100"),)))
    waits = Waits()
    assert list(aviationweather(stop=waits, longest_wait_s=200).locate(["KSFO"])) == ["KSFO"]
    assert waits.seconds == [pytest.approx(100, abs=5)]


def test_openaq_says_in_its_own_header_how_long_to_wait(services):
    services.fail("openaq", Reply(429, "", (("X-RateLimit-Reset", "7"),)))
    waits = Waits()
    assert OpenAq(load().feeds.openaq, Patience(stop=waits)).location(SFO, services.now).id == 12
    assert waits.seconds == [7]


def test_a_long_wait_fails_at_once_and_holds_for_later_calls(services):
    services.fail("open_meteo", DAILY_LIMIT)
    service = OpenMeteo(load().feeds.open_meteo, Patience(longest_wait_s=5))
    for _ in range(2):
        with pytest.raises(OutageError, match="Open-Meteo asks for no more requests"):
            service.runs("ecmwf_ifs", [RUN], [SFO])
    assert len(services.requests) == 1


def test_calls_are_paced_by_what_open_meteo_counts(services, monkeypatch):
    monkeypatch.setenv("HAZECAST_FEEDS__OPEN_METEO__CALLS_PER_MINUTE", "6")
    waits = Waits()
    OpenMeteo(load().feeds.open_meteo, Patience(stop=waits)).runs("gfs_global", [RUN, RUN], [SFO, SFO])
    assert waits.seconds == [pytest.approx(2 * 39 / 10 * 10, abs=3)]  # 2 places, 39 variables, 10 s a call


def test_stopping_ends_a_wait(services):
    services.fail("aviationweather", Reply(429, "", (("Retry-After", "200"),)))
    stop = threading.Event()
    with pytest.raises(OutageError, match="stopped"):
        aviationweather(stop=stop, longest_wait_s=250, announce=lambda _: stop.set()).locate(["KSFO"])


@pytest.mark.parametrize(
    "fault",
    [Reply(503), Reply(504), Reply(408), Reply(200, "[", (("Content-Length", "500"),))],
    ids=["503", "504", "408", "cut short"],
)
def test_passing_faults_are_retried(services, fault):
    services.fail("aviationweather", fault, times=2)
    assert aviationweather().locate(["KSFO"])["KSFO"].latitude == 37.6196


@pytest.mark.parametrize(
    ("fault", "message", "calls"),
    [
        (Reply(503, "over\n\x1b capacity"), "answered 503: over  capacity", 3),
        (Reply(400, "bad id"), "answered 400: bad id", 1),
        (Reply(302, "", (("Location", "/elsewhere"),)), "answered 302", 1),
        (Reply(200, "<html>Sign in</html>"), "not its usual JSON.*Sign in", 1),
        (Reply(200, [{"icaoId": "KSFO"}]), "missing required field", 1),
    ],
)
def test_a_lasting_fault_is_named(services, fault, message, calls):
    services.fail("aviationweather", fault, times=9)
    with pytest.raises(HazecastError, match=message):
        aviationweather().locate(["KSFO"])
    assert len(services.requests) == calls


def test_a_page_that_is_no_table_is_not_taken_for_an_empty_one(services):
    services.fail("iem", Reply(200, "<html>Maintenance</html>"))
    with pytest.raises(RequestError, match="Maintenance"):
        Iem(load().feeds.iem, Patience()).observations([SFO], RUN, RUN + timedelta(days=1))


def test_a_service_that_is_down_is_named(services, monkeypatch):
    with WeatherServices() as gone:
        monkeypatch.setenv("HAZECAST_FEEDS__AVIATIONWEATHER__URL", gone.url)
    with pytest.raises(OutageError, match="no reply from AviationWeather"):
        aviationweather().locate(["KSFO"])


def test_the_size_limit_counts_after_decompression(services):
    body = gzip.compress(bytes(MAX_REPLY_BYTES + 1), compresslevel=1)
    services.fail("aviationweather", Reply(200, body, (("Content-Encoding", "gzip"),)))
    with pytest.raises(RequestError, match="more than 64 MB"):
        aviationweather().locate(["KSFO"])


def test_keys_reach_the_service_but_no_log_or_error(services, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("HAZECAST_FEEDS__OPEN_METEO__API_KEY", f"{KEY}\n")
    feeds = load().feeds
    for service in ("openaq", "open_meteo"):
        services.fail(service, Reply(401, {"detail": f"{KEY} is not valid"}))
    with pytest.raises(OutageError, match="check api_key") as openaq:
        OpenAq(feeds.openaq, Patience()).location(SFO, services.now)
    with pytest.raises(OutageError, match="check api_key") as open_meteo:
        OpenMeteo(feeds.open_meteo, Patience()).runs("ecmwf_ifs", [RUN], [SFO])
    assert services.calls("open_meteo")[0].query["apikey"] == KEY
    assert KEY not in f"{openaq.value} {open_meteo.value} {caplog.text} {feeds!r} {feeds.model_dump_json()}"


def test_a_key_unfit_for_a_header_is_refused_unquoted(services, monkeypatch):
    monkeypatch.setenv("HAZECAST_FEEDS__OPENAQ__API_KEY", "first\nsecond")
    with pytest.raises(HazecastError, match=r"feeds\.openaq\.api_key") as error:
        load()
    assert "second" not in str(error.value)

import socket
from contextlib import ExitStack

import pytest
from pydantic import ValidationError

from model_store.errors import HazecastError
from streamer.settings import Settings
from streamer.settings.http import HttpSettings
from tests.servers.process import wait_until
from tests.streamer.web.served import TOKEN, follower
from tests.support import free_port

ROUTES = ["/", "/page/main.js", "/metrics", "/api/status", "/api/openapi.json", "/api/stations"]


@pytest.fixture
def empty(redis):
    """The settings of a daemon that has no state yet."""
    return Settings(prefix="guards", redis={"url": redis.url})


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.1", "forecasts.example"])
def test_it_refuses_to_start_off_loopback_without_a_token(empty, host, monkeypatch):
    monkeypatch.delattr("aiohttp.web.TCPSite")  # so that a fault here could bind nothing
    with pytest.raises(HazecastError, match=r"needs http\.token"), follower(empty, host=host):
        pass


@pytest.mark.parametrize("token", ["", "short", "sixteen and more, with spaces"])
def test_a_weak_token_is_refused_and_not_shown(token):
    with pytest.raises(ValidationError, match="16 to 512") as refusal:
        HttpSettings(token=token)
    assert not token or token not in str(refusal.value)


def test_a_port_in_use_is_one_line_that_names_the_setting(empty):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refusal = pytest.raises(HazecastError, match=r"^[^\n]*in use; change http\.port[^\n]*$")
        with refusal, follower(empty, port=taken.getsockname()[1]):
            pass


def test_a_token_guards_all_but_the_health_checks(empty):
    with follower(empty, token=TOKEN) as client:
        for path in [*ROUTES, "/api/alerts/stream", "/api/alerts/any/cap", "/nowhere"]:
            assert client.get(path).status_code == 401
        for wrong in (f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", "Bearer", "Basic !", TOKEN, "Bearer é"):
            assert client.get("/", headers={"Authorization": wrong.encode()}).status_code == 401
        assert client.get("/", auth=(TOKEN, "")).status_code == 401
        for path in ROUTES:
            assert client.get(path, headers={"Authorization": f"bearer {TOKEN}"}).status_code == 200
            assert (
                client.get(path, auth=("anyone", TOKEN), headers={"Host": "proxy.example"}).status_code == 200
            )
        assert [client.get(path).text for path in ("/healthz", "/readyz")] == ["ok\n"] * 2


def test_without_a_token_only_loopback_names_are_served(empty):
    with follower(empty) as client:
        for host in ("localhost", "LocalHost:8642", "127.0.0.1:1", "[::1]:8642"):
            assert client.get("/api/stations", headers={"Host": host}).status_code == 200
        for host in ("site.example", "localhost.site.example", "127.0.0.1.site.example:80", "[::1", "a:b"):
            assert client.get("/api/stations", headers={"Host": host}).status_code == 403


def test_it_is_read_only_and_every_answer_has_the_policy(empty):
    with follower(empty) as client:
        assert client.post("/api/stations").status_code == 405
        for path in ("/", "/api/status", "/nowhere"):
            policy = client.get(path).headers["Content-Security-Policy"]
            assert policy.startswith("default-src 'none'; script-src 'self';")
            assert "unsafe" not in policy


def test_streams_past_the_limit_are_refused_until_one_leaves(empty):
    with follower(empty, max_streams=1) as client:

        def status():
            with client.stream("GET", "/api/alerts/stream") as stream:
                return stream.status_code

        with client.stream("GET", "/api/alerts/stream") as first:
            assert (first.status_code, status()) == (200, 503)
            assert client.get("/api/stations").status_code == 200
        wait_until(lambda: status() == 200, 10)


def test_a_crowd_is_refused_but_health_checks_pass(empty):
    with follower(empty, max_clients=3) as client:
        with ExitStack() as crowd:
            for _ in range(3):
                crowd.enter_context(socket.create_connection(("127.0.0.1", client.base_url.port)))
            refusal = client.get("/api/stations")
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
            assert "http.max_clients is 3" in refusal.json()["error"]
            assert client.get("/healthz").status_code == 200
        wait_until(lambda: client.get("/api/stations").status_code == 200, 10)


def test_before_any_forecast_the_answers_are_empty_and_not_well(empty):
    with follower(empty) as client:
        assert client.get("/api/overview").json()["rows"] == []
        problems = client.get("/api/status").json()["problems"]
        assert [problem.partition(",")[0] for problem in problems] == [
            "no worker leads",
            "no forecast has been issued yet",
        ]


def test_without_redis_the_api_says_so_and_metrics_go_on():
    settings = Settings(redis={"url": f"redis://:{TOKEN}@127.0.0.1:{free_port()}"})
    with follower(settings) as client:
        answer = client.get("/api/status")
        assert (answer.status_code, answer.json()["error"][:16]) == (503, "cannot use Redis")
        assert TOKEN not in answer.text
        assert "hazecast_state_readable 0.0" in client.get("/metrics").text

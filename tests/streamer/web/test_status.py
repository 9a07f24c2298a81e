import json

import pytest
from click.testing import CliRunner

from streamer.commands import main
from streamer.monitoring.assessment import forecast_limit_s
from streamer.settings import Settings
from tests.streamer.web.served import TOKEN, follower
from tests.support import free_port


def status(port, *options, **variables):
    return CliRunner().invoke(main, ["status", *options], env={"HAZECAST_HTTP__PORT": str(port)} | variables)


def test_a_healthy_daemon_fits_one_screen(daemon):
    done = status(daemon.worker.port)
    lines = done.output.splitlines()
    assert (done.exit_code, lines[0]) == (0, "All is well"), done.output
    assert len(lines) <= 24
    assert daemon.store.serving("pm25") in done.output
    assert json.loads(status(daemon.worker.port, "--json").output)["stations"] == 5


@pytest.mark.usefixtures("a_month_on")
def test_old_data_are_not_well(daemon):
    with follower(daemon.settings) as other:
        done = status(other.base_url.port)
    assert (done.exit_code, done.output.splitlines()[0]) == (1, "NOT WELL")
    for cause in ("forecasts (visibility, pm25, dust) are 30 days old", "observation feed is 30 days old"):
        assert cause in done.output
    assert "the nwp/simulated feed is" in done.output


def test_it_gives_the_token_and_shows_no_secret(daemon):
    with follower(daemon.settings, token=TOKEN) as other:
        right, wrong = (status(other.base_url.port, HAZECAST_HTTP__TOKEN=each) for each in (TOKEN, TOKEN * 2))
    absent = status(0, "--url", f"http://user:{TOKEN}@127.0.0.1:{free_port()}")
    assert [done.exit_code for done in (right, wrong, absent)] == [0, 1, 1]
    assert "http.token" in wrong.output
    assert "no daemon answers at 127.0.0.1" in absent.output
    assert TOKEN not in right.output + wrong.output + absent.output


def test_a_wrong_address_is_named():
    assert "http://HOST:PORT" in status(0, "--url", "localhost:8642").output


@pytest.mark.parametrize(("hours", "limit_h"), [(range(24), 2), ([0, 6, 12, 18], 7), ([6, 9], 22), ([], 25)])
def test_forecasts_are_stale_an_hour_after_the_schedules_longest_gap(hours, limit_h):
    settings = Settings(forecast={"issue_hours": list(hours), "wait_minutes": 10})
    assert forecast_limit_s(settings) == limit_h * 3600 + 600

"""Whole journeys, by the commands alone."""

import json
import os

import psutil
import pytest

from streamer.readers.archive import write_part, write_stations
from streamer.times import stamp, time_of
from tests import simulated
from tests.deployment import environment
from tests.servers.process import wait_until
from tests.servers.weather_services import WeatherServices
from tests.support import shared

QUICK = environment({"model": simulated.QUICK})


def test_from_station_ids_to_a_live_forecast(deploy):
    daemon = deploy()
    with WeatherServices() as services:
        daemon.environment |= (
            services.environment | QUICK | {"HAZECAST_FEEDS__OPEN_METEO__MODELS": '["gfs_global"]'}
        )
        daemon.command("init", "KSFO", "KOAK")
        daemon.command("fetch", "--days", 15)
        daemon.command("train", "archive", "--horizon", 12)
        worker = daemon.start()
        forecast = daemon.wait_for("forecasts", 2)[-1]
        assert forecast["station"] in ("KSFO", "KOAK")
        assert None not in forecast["value"]
        assert not {"no_report", "no_nwp"} & set(forecast["flags"])  # the state was warmed from the archive
        wait_until(lambda: worker.metric('hazecast_messages_total{topic="observations"}'), what=daemon.logs)
        assert worker.stop() == 0


def test_send_tail_and_scheduled_retraining(deploy, tmp_path):
    daemon = deploy(worker={"archive_minutes": 0.01, "retrain_days": 3e-5}, model=simulated.QUICK)
    source, start = tmp_path / "source", stamp(time_of(simulated.SPLIT - 20 * 24))
    write_part(source, "all", simulated.archive().reading)
    write_stations(source / "stations.csv", simulated.archive().network.stations)
    assert "no station list" in daemon.command("run", check=False).stderr
    # A model that has seen only three days, which one trained on the daemon's own archive should beat.
    daemon.command("train", source, "--until", "2024-01-14", "--horizon", 6)
    first = daemon.store.serving("visibility")
    assert "start `hazecast run`" in daemon.command("send", source, check=False).stderr

    worker = daemon.start()
    assert "with 33 cycles" in daemon.command("send", source, "--from", start, "--issue-hours", 0).stdout
    printed = daemon.settle().command("tail", "hazecast.forecasts", "--no-follow").stdout.splitlines()
    assert len(printed) == 33 * 5
    assert json.loads(printed[0])["issue_time"] == start
    wait_until(lambda: daemon.store.serving("visibility") != first, 120, daemon.logs)
    assert f"* visibility {daemon.store.serving('visibility')}" in daemon.command("models").stdout
    assert worker.stop() == 0
    assert "promoted" in daemon.command("retrain", source).stdout
    assert "kept" in daemon.command("retrain", source).stdout  # the same challenger is no better


@pytest.mark.parametrize("archive", [None, pytest.param("hanoi", marks=pytest.mark.long)])
def test_the_demo_needs_no_other_program_and_leaves_nothing(deploy, tmp_path, archive):
    daemon = deploy(http={"port": 0})
    (scratch := tmp_path / "scratch").mkdir()
    daemon.environment |= {"PATH": os.devnull, "TMPDIR": str(scratch)}
    output = daemon.command("demo", "--exit", *([shared(f"archives/{archive}")] if archive else [])).stdout
    assert ("SIMULATED" in output) == (archive is None)
    assert all(word in output for word in ("visibility", "pm25", "forecasts were published"))
    assert not list(scratch.iterdir())
    assert not [each for each in psutil.process_iter(["cwd"]) if str(scratch) in (each.info["cwd"] or "")]


def test_send_says_which_values_it_dropped(deploy):
    daemon = deploy()
    (daemon.folder / "a.csv").write_text(
        "station,time,visibility_m,temperature_c\nA,2024-01-01T00:00Z,800,999\n"
    )
    with daemon.log_only():
        assert "temperature_c: 1 dropped (out_of_range)" in daemon.command("send", "a.csv").stderr

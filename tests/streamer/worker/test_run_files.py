"""Runs that arrive as files."""

import os
import shutil
from datetime import timedelta

import pytest

from model_store.errors import HazecastError
from streamer.settings.worker import RunSettings
from streamer.times import hour_of, now, time_of
from streamer.worker.run_files import NotYetError, permitted_files
from tests import simulated
from tests.gridfiles import write_grib_run


@pytest.fixture
def folder(tmp_path):
    (allowed := tmp_path / "runs").mkdir()
    (tmp_path / "runs-private").mkdir()
    (tmp_path / "runs-private" / "secret").write_text("secret")
    return allowed


@pytest.mark.parametrize(
    "name", ["../runs-private/secret", "{outside}/secret", "link", "linked/secret", "bundle"]
)
def test_a_notification_cannot_read_outside_its_folders(folder, name):
    outside = folder.with_name("runs-private")
    (folder / "bundle").mkdir()
    for link, target in {
        "link": outside / "secret",
        "bundle/one": outside / "secret",
        "linked": outside,
    }.items():
        (folder / link).symlink_to(target)
    with pytest.raises(HazecastError, match="outside the folders"):
        permitted_files([name.format(outside=outside)], RunSettings(folders=[folder]))


def test_names_are_resolved_inside_the_folders(folder):
    settings = RunSettings(folders=[folder])
    for name in ("a.grib2", "b.grib2.part"):
        (folder / name).touch()
    assert (
        permitted_files(["a.grib2"], settings)
        == permitted_files([str(folder)], settings)
        == [folder / "a.grib2"]
    )
    with pytest.raises(NotYetError):
        permitted_files(["c.grib2"], settings)
    os.mkfifo(folder / "pipe")
    with pytest.raises(HazecastError, match="not a regular file"):
        permitted_files(["pipe"], settings)
    with pytest.raises(HazecastError, match="outside the folders"):
        permitted_files([str(folder / "a.grib2")], RunSettings())


def test_grib_files_dropped_in_a_folder_or_pointed_at_give_forecasts(deploy, folder, tmp_path):
    watch = {"folder": str(folder), "model": "simulated", "settle_seconds": 0.5}
    runs = {"watch": [watch], "folders": [str(tmp_path / "pointed")], "retry_minutes": 0.1}
    daemon = deploy(runs=runs, forecast={"issue_hours": []})
    daemon.install(simulated.archive().network, simulated.trained("fusion", "visibility")[0]).start()
    run_time = time_of(hour_of(now()) - 7)
    write_grib_run(folder, run_time, range(0, 25, 3))
    forecast = daemon.wait_for("forecasts", 5)[0]
    assert forecast["cause"] == "run"
    assert None not in forecast["raw"]
    assert "no_nwp" not in forecast["flags"]

    (tmp_path / "pointed").mkdir()
    (tmp_path / "draft").mkdir()
    run_time += timedelta(hours=6)
    paths = write_grib_run(tmp_path / "draft", run_time, range(0, 25, 3))
    (tmp_path / "pointed" / paths[0].name).write_bytes(paths[0].read_bytes()[:-50])
    notice = {"model": "simulated", "run_time": run_time}
    daemon.send(
        "nwp-runs", notice | {"files": ["never.grib2"]}, notice | {"files": [path.name for path in paths]}
    )
    daemon.settle()
    shutil.copytree(tmp_path / "draft", tmp_path / "pointed", dirs_exist_ok=True)
    assert daemon.wait_for("forecasts", 10)[-1]["id"] != forecast["id"]
    assert [each["cause"] for each in daemon.wait_for("rejected")] == ["never.grib2 does not exist"]

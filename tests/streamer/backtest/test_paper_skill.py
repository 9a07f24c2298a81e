"""NSKEA and PGML on real archives, with default settings."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from model_store import ordinal
from processors.feature_words import PHYSICS, mechanism
from streamer.commands import main
from tests.support import shared

pytestmark = [pytest.mark.long, pytest.mark.timeout(1800)]
NORTH_WEST = ("yinchuan", "lanzhou", "xining", "huhehaote", "wulumuqi")


def backtest(archive, options, out):
    """The JSON files that it writes, by name."""
    command = ["backtest", str(shared(f"archives/{archive}")), *options.split(), "--out", str(out)]
    result = CliRunner().invoke(main, command, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return {path.stem: json.loads(path.read_text()) for path in out.glob("*.json")}


def test_nskea_beats_persistence_an_hour_ahead_in_beijing(tmp_path):
    options = "--target pm25 --model nskea --split 2016-11-20 --horizon 1 --issue-hours all"
    overall = backtest("beijing", options, tmp_path)["scores"]["overall"]
    assert overall["model"]["rmse"] < min(overall["persistence"]["rmse"], 27.6)


def test_pgml_beats_persistence_in_each_window_overall_and_in_the_north_west(tmp_path):
    options = "--target dust --model pgml --split 2025-01-01 --horizon 72"
    windows = backtest("china-cities", options, tmp_path)["scores"]["by_window_and_station"]
    assert list(windows) == ["0-24 h", "24-48 h", "48-72 h"]
    for by_station in windows.values():
        for stations in (by_station, NORTH_WEST):
            model, persistence = (
                np.sum([by_station[each][system]["confusion"] for each in stations], axis=0)
                for system in ("model", "persistence")
            )
            assert ordinal.kappa(model) > ordinal.kappa(persistence)
            assert ordinal.mean_distance(model) < ordinal.mean_distance(persistence)


def test_physics_ablation_and_attribution_run_on_hanoi(tmp_path):
    found = backtest("hanoi", "--split 2018-10-01 --ablation --attribution --set max_rows=30000", tmp_path)
    groups = {mechanism(name) for name in found["ablation"]["features"]["all"]}
    assert groups & set(PHYSICS) == {"emission", "mixing", "transport"}  # the archive has no rain
    for arm in found["ablation"]["by_window"]["all"]["arms"].values():
        assert arm["rmse"]["low"] < arm["rmse"]["value"] < found["scores"]["overall"]["persistence"]["rmse"]
    assert sum(found["attribution"]["by_window"]["all"]["groups"].values()) == pytest.approx(1)

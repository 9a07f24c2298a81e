"""Dust scores and the three studies, through `hazecast backtest` on a simulated network."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics

from model_store.errors import HazecastError
from model_store.learner import LearnerSettings, quietly
from model_store.learners.bfm import Bfm, BfmSettings
from model_store.store import ModelStore
from processors import moisture, training
from processors.feature_words import PHYSICS, mechanism
from streamer.backtest.studies import ablation, perturbation
from streamer.backtest.studies.trial import Trial
from streamer.commands import main
from streamer.readers.archive import write_part, write_stations
from streamer.simulator import simulate
from streamer.times import hour_of
from tests import simulated

SPLIT = "2024-02-14"
QUICK = ["--set", "max_rows=6000", "--set", "rounds=25", "--set", "learning_rate=0.2", "--set", "leaves=15"]


@pytest.fixture(scope="module")
def archive():
    """The simulator's weather, but with no haze or fog: only wind-blown dust lowers visibility."""
    made = simulate(stations=4, days=70, end=simulated.END, seed=3)
    seen, random = made.reading.tables["observation"], np.random.default_rng(0)
    friction_velocity = 0.4 * seen.wind_speed_ms / np.log(10 / 0.01)
    scatter = random.lognormal(0, 0.3, len(seen))
    dust = 100 * scatter * friction_velocity * np.maximum(friction_velocity**2 - 0.2**2, 0)
    seen["visibility_m"] = (30_000 / (1 + dust)).round()
    runs = made.reading.tables["nwp"]
    del runs["visibility_m"]
    # Simulated winds aloft are multiples of the surface wind, which makes their shear a copy of the driver.
    for name in runs.filter(regex=r"wind_[uv]_\d+hpa"):
        runs[name] += random.normal(0, 2, len(runs))
    return made


@pytest.fixture(scope="module")
def out(archive, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dust")
    write_part(folder, "all", archive.reading)
    write_stations(folder / "stations.csv", archive.network.stations)
    command = ["backtest", str(folder), "--target", "dust", "--model", "pgml", "--split", SPLIT, *QUICK]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(perturbation, "DRAWS", 30)
        studies = ["--attribution", "--ablation", "--perturbation"]
        result = CliRunner().invoke(
            main, [*command, *studies, "--out", str(folder / "out")], catch_exceptions=False
        )
    assert result.exit_code == 0, result.output
    return folder / "out"


def read(out, name):
    return json.loads((out / f"{name}.json").read_text())


def test_window_scores_are_those_of_the_forecasts_written(out):
    table, scores = pd.read_parquet(out / "forecasts.parquet").dropna(subset="observed"), read(out, "scores")
    assert list(scores["by_window"]) == ["0-24 h", "24-48 h"]
    second_day = table[table.lead_h > 24]
    for rows, found in (
        (second_day, scores["by_window"]["24-48 h"]),
        (second_day[second_day.station == "SIM02"], scores["by_window_and_station"]["24-48 h"]["SIM02"]),
    ):
        assert found["model"]["n"] == found["persistence"]["n"] == len(rows)
        qwk = metrics.cohen_kappa_score(rows.observed, rows.value, labels=range(1, 6), weights="quadratic")
        assert found["model"]["qwk"] == pytest.approx(qwk)
        assert found["model"]["qwk"] > found["persistence"]["qwk"]
    assert table.entropy.between(0, np.log(5)).all()


def test_observed_dry_hours_are_counted_by_class(out, archive):
    seen = archive.reading.tables["observation"].query(
        f"time >= '{SPLIT}T00:00Z' and precipitation_mm <= 0.1"
    )
    dusty = seen[
        (moisture.relative_humidity_pct(seen.temperature_c, seen.dewpoint_c) < 70) & (seen.visibility_m < 1e4)
    ]
    counts = read(out, "scores")["dust_events"]["overall"]
    assert sum(counts.values()) == len(dusty) > 0
    assert counts["floating_dust"] == (dusty.wind_speed_ms < 5.4).sum()


def test_dust_raised_by_friction_velocity_is_attributed_to_emission(out):
    found = read(out, "attribution")["by_window"]
    assert set(PHYSICS) <= {mechanism(name) for name in read(out, "ablation")["features"]["all"]}
    for window in found.values():
        assert max(PHYSICS, key=window["groups"].get) == "emission"
        assert sum(window["features"].values()) == pytest.approx(1)


def test_the_ablation_has_four_arms_and_paired_differences(out):
    found = read(out, "ablation")
    arms = {arm: set(names) for arm, names in found["features"].items()}
    assert arms["top_data_only"] < arms["top"] < arms["all"] > arms["data_only"]
    assert not {mechanism(name) for name in arms["data_only"] | arms["top_data_only"]} & set(PHYSICS)
    overall = found["by_window"]["all"]
    qwk = {arm: each["qwk"]["value"] for arm, each in overall["arms"].items()}
    assert qwk["all"] == pytest.approx(read(out, "scores")["overall"]["model"]["qwk"], abs=0.01)
    gain = overall["differences"]["all - data_only"]["qwk"]
    assert gain["value"] == pytest.approx(qwk["all"] - qwk["data_only"])
    assert gain["low"] < gain["value"] < gain["high"]


def test_noise_moves_some_forecasts_and_leaves_most(out):
    found = read(out, "perturbation")
    assert found["noise"]["simulated/mixing:richardson_number_to_850hpa"] == 0.25
    assert "now" not in found["noise"]
    assert found["scores"]["qwk"]["sd"] > 0
    assert found["stability"]["least"] < 0.8 < found["stability"]["mean"] < 1


def test_settings_from_the_command_line_are_stored_with_the_version(out):
    store = ModelStore(out / "models")
    assert store.manifest("dust", store.serving("dust")).settings["leaves"] == 15


@pytest.mark.parametrize(
    ("given", "cause"), [("leaves", "KEY=VALUE"), ("leafs=3", "leafs"), ("leaves=1", ">= 2")]
)
def test_a_bad_setting_is_refused_before_the_archive_is_read(given, cause, tmp_path):
    result = CliRunner().invoke(
        main, ["backtest", str(tmp_path), "--split", SPLIT, "--model", "pgml", "--set", given]
    )
    assert result.exit_code
    assert cause in result.output


def pm25_trial():
    version, examples = simulated.trained("nskea", "pm25")
    return Trial(simulated.task("pm25"), version.learner, LearnerSettings(), examples)


def test_studies_see_only_forecasts_issued_after_the_split():
    later = pm25_trial().later(2000)
    assert later.issue.min() >= simulated.SPLIT
    assert len(later.label) == 2000


def test_too_few_forecasts_are_refused():
    trial = pm25_trial()
    trial = replace(trial, task=replace(trial.task, until=hour_of(simulated.END) - 3))
    with pytest.raises(HazecastError, match="too few to study"):
        trial.later()


def test_a_model_without_physics_is_given_it_for_the_ablation():
    task, settings = simulated.task("visibility"), BfmSettings(max_rows=1000, rounds=3)
    version, examples = training.train(task, Bfm, settings, quietly)
    found = ablation.run(Trial(task, version.learner, settings, examples))
    assert "simulated/emission:sand_flux" in found["features"]["all"]
    rmse, mae = (found["by_window"]["all"]["arms"]["all"][name]["value"] for name in ("rmse", "mae"))
    assert rmse > mae > 0

import json

import numpy as np
import pytest

from model_store.features import Features
from model_store.learner import Examples, quietly
from model_store.learners.bfm import Bfm, BfmSettings
from model_store.trees.forest import Forest
from processors.feature_words import mechanism
from processors.state.history import Cases
from processors.training import train
from streamer.commands import main
from streamer.settings import Settings
from tests import simulated
from tests.support import shared


def examples(ceiling):
    """Visibility is a noisy multiple of one feature."""
    random = np.random.default_rng(0)
    signal = random.uniform(0.1, 20, 1200).astype(np.float32)
    label = np.fmin(1000 * signal * random.lognormal(0, 0.4, len(signal)), ceiling).astype(np.float32)
    columns = {"signal": signal, "ceiling": np.full(len(signal), ceiling, np.float32)}
    hour = np.arange(len(signal))
    return Examples("visibility", Features(columns, signal.shape), label, hour * 0, hour, hour + 1)


@pytest.mark.parametrize("ceiling", [np.nan, 10_000, 8000])
def test_the_gate_chooses_between_the_plain_and_the_low_regressor(ceiling):
    learner = Bfm.fit(examples(ceiling), BfmSettings(rounds=80))
    probe = Features(
        {"signal": np.array([5, 19], np.float32), "ceiling": np.full(2, ceiling, np.float32)}, (2,)
    )
    forest = Forest.from_files(learner.files(), learner.features)
    margins = forest.margins(probe)
    for library, member in zip(learner.members, learner.predict(probe).members, strict=True):
        low, plain = margins[f"{library}-j2"], margins[f"{library}-j0"]
        assert member.tolist() == pytest.approx([low[0], np.fmin(plain[1], ceiling)])
        everywhere = forest.margins(examples(ceiling).features)
        assert everywhere[f"{library}-j2"].mean() < 0.95 * everywhere[f"{library}-j0"].mean()


def test_tuning_validates_each_candidate_on_ten_blocks_of_time():
    steps = []
    learner = Bfm.fit(
        examples(np.nan), BfmSettings(rounds=2, tune=True), lambda each, _: steps.append(each) or each
    )
    assert len({block for block, _ in steps[0]}) == 10
    assert len(steps[0]) == 10 * len({candidate for _, candidate in steps[0]}) > 10
    assert 0 < learner.scores["rmse"] < examples(np.nan).label.std() * 1.2


@pytest.mark.parametrize(
    ("archive", "options", "references"),
    [
        ("atlantic", "--split 2024-07-01 --issue-hours 18 --horizon 29", ["persistence", "climatology"]),
        pytest.param("korea", "--split 2021-01-01", ["persistence"], marks=pytest.mark.long),
    ],
)
def test_skill_on_real_data(tmp_path, archive, options, references):
    folder = shared(f"archives/{archive}")
    main(
        ["backtest", str(folder), "--model", "bfm", "--out", str(tmp_path), *options.split()],
        standalone_mode=False,
    )
    scores = json.loads((tmp_path / "scores.json").read_text())["overall"]
    assert scores["model"]["rmse"] < min(scores[name]["rmse"] for name in references)


def test_the_physics_features_are_open_to_it():
    settings = BfmSettings(max_rows=2000, rounds=10, physics=True)
    version, _ = train(simulated.task("visibility"), Bfm, settings, quietly)
    forecaster = Settings().forecaster(version, simulated.archive().network)
    view = forecaster.view(simulated.trainer().timeline, Cases(np.array([0]), np.array([simulated.SPLIT])))
    assert "emission" in map(mechanism, version.manifest.features)
    assert set(version.manifest.features) <= set(forecaster.features(view).names)

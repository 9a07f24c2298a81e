"""The default model from end to end, on simulated data."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from model_store.features import Features
from model_store.learner import Examples
from model_store.learners.fusion import PRIORS, Fusion, FusionSettings
from processors import training
from processors.flags import Flag
from processors.forecaster import Forecaster
from processors.outages import Outages
from processors.state.history import Cases
from tests import drills, simulated

ISSUES = np.arange(simulated.SPLIT, simulated.SPLIT + 11 * 24, 5)
TARGETS = ("visibility", "pm25", "dust")


def version(target):
    return simulated.trained("fusion", target)[0]


def forecasts(target):
    made = drills.forecast(simulated.task(target), version(target), ISSUES)
    return made, drills.observed(simulated.task(target), made)


@pytest.mark.parametrize("target", TARGETS)
def test_it_beats_persistence_on_later_hours(target):
    made, observed = forecasts(target)
    assert drills.rms(made.value - observed) < 0.9 * drills.rms(made.view.now[:, None] - observed)


@pytest.mark.parametrize("target", ["visibility", "pm25"])
def test_quantiles_and_probabilities_come_from_one_distribution(target):
    made, observed = forecasts(target)
    low, middle, high = (made.series[name] for name in ("q10", "q50", "q90"))
    assert (np.diff([0 * low, low, middle, high], axis=0) >= 0).all()
    assert not (high > made.view.ceiling[:, None]).any()
    assert 0.65 < np.mean(((low <= observed) & (observed <= high))[~np.isnan(observed)]) < 0.95
    below = made.probabilities if target == "visibility" else 1 - made.probabilities
    assert (np.diff([0 * low, *below, 0 * low + 1], axis=0) >= 0).all()
    for chance, threshold in zip(below, made.thresholds[..., None], strict=True):
        assert (chance[middle < threshold] > 0.499).all()
        assert (chance[middle > threshold] < 0.501).all()


def test_the_value_is_the_mean_of_the_distribution():
    task, steps = simulated.task("visibility"), np.arange(50, 30_000, 100)
    forecaster = Forecaster(version("visibility"), task.network, steps.tolist())
    ledger = forecaster.empty_ledger(range(ISSUES[0], ISSUES[9] + 1), range(5))
    made = forecaster.forecast(task.timeline, ISSUES[:10], range(5), ledger)
    gap = np.abs(100 * (1 - made.probabilities).sum(axis=0) - made.value)
    assert np.percentile(gap, 99) < 50


def test_grade_probabilities_add_up_and_their_mean_rounds_to_the_value():
    made, _ = forecasts("dust")
    grades = np.stack([made.series[f"p_grade_{grade}"] for grade in range(1, 6)])
    assert grades.min() >= 0
    assert_allclose(grades.sum(axis=0), 1, atol=1e-5)
    assert np.mean(np.rint(np.tensordot(np.arange(1, 6), grades, 1)) == made.value) > 0.9


@pytest.mark.parametrize("target", ["visibility", "pm25"])
def test_a_forecast_does_not_depend_on_the_cases_or_leads_beside_it(target):
    made, _ = forecasts(target)
    forecaster = Forecaster(version(target), made.view.network)
    view = forecaster.view(simulated.task(target).timeline, made.view.cases.where([17]))
    view.leads = np.array([[3]])
    alone = forecaster.features(view)
    for name in alone.names:
        assert_allclose(alone[name][0, 0], made.features[name][17, 2], rtol=1e-5, atol=1e-5, err_msg=name)
    assert_allclose(forecaster.learner.predict(alone).members[:, 0, 0], made.members[:, 17, 2], rtol=1e-4)


@pytest.mark.parametrize(("member", "factor"), [("xgboost", 1.3), ("lightgbm", 0.7), ("network", 1.3)])
def test_the_weights_remove_a_bias_within_ten_days(member, factor):
    onset = simulated.SPLIT - 5 * 24
    issues = np.arange(onset - 10 * 24, ISSUES[-1], 6)
    removed = drills.recovery(
        simulated.task("visibility"), version("visibility"), issues, onset, member, factor
    )
    assert removed.shift > 0.5
    assert removed.error > 0.5


@pytest.mark.parametrize(
    ("target", "feed", "hours", "flag"),
    [
        ("visibility", "nwp", 241, Flag.NO_NWP),
        ("visibility", "pollutants", 241, Flag.NO_POLLUTANTS),
        ("visibility", "weather", 6, Flag.NO_REPORT),
        ("pm25", "nwp", 241, Flag.NO_NWP),
        ("pm25", "pollutants", 24, Flag.NO_POLLUTANTS),
    ],
)
def test_without_a_feed_forecasts_go_on_flagged_and_beat_persistence(target, feed, hours, flag):
    made, over_persistence = drills.outage(simulated.task(target), version(target), ISSUES, feed, hours)
    assert made.value.shape == forecasts(target)[0].value.shape
    assert np.isfinite([made.value, *made.series.values(), *made.probabilities]).all()
    assert (made.flags & flag).all()
    assert over_persistence < 1


def test_a_station_far_from_all_those_in_training_gets_much_the_same_skill():
    made, observed = forecasts("visibility")
    far = {"latitude": -33, "longitude": 151, "pressure_hpa": 700}
    moved = {name: np.full((1, 1), value, np.float32) for name, value in far.items()}
    members = (
        version("visibility").learner.predict(Features(made.features.columns | moved, observed.shape)).members
    )
    assert drills.rms(members - observed) < 1.15 * drills.rms(made.members - observed)


def test_contributions_account_for_the_forecast():
    trained, examples = simulated.trained("fusion", "pm25")
    sample = examples.features.where(np.arange(0, 3000, 20))
    explained = trained.learner.contributions(sample).sum(axis=-1)
    assert np.corrcoef(explained, np.dot(PRIORS, trained.learner.predict(sample).members))[0, 1] > 0.97


def test_it_trains_at_every_hour_through_outages_and_most_on_short_leads():
    task = replace(simulated.task("visibility"), issue_hours=[0])
    examples = training.examples_for(task, Fusion, FusionSettings(max_rows=6000))
    assert len(np.unique(examples.issue % 24)) == 24
    for name in ("now", "raw", "pm25_ugm3"):
        assert 0.005 < np.isnan(examples.features[name]).mean() < 0.2
    rows_by_lead = np.bincount(examples.features["lead_h"].astype(int))
    assert rows_by_lead[1] > 2 * rows_by_lead[12]


def test_a_made_up_outage_hides_the_newest_hours_of_a_whole_feed():
    timeline, cases = (
        simulated.task("pm25").timeline,
        Cases.product(np.arange(3), np.arange(-500, 0) + ISSUES[0]),
    )
    fine, coarse = (
        Outages(timeline, 0).read(name, cases, range(-3, 1)) for name in ("pm25_ugm3", "pm10_ugm3")
    )
    assert np.isnan(fine).any()
    assert (np.isnan(fine) == np.isnan(coarse)).all()
    assert (np.diff(np.isnan(fine).astype(int)) >= 0).all()
    assert not np.isnan(timeline.read("pm25_ugm3", cases, range(-3, 1))).any()


@pytest.mark.parametrize(
    ("target", "always"), [("visibility", 10_000), ("visibility", 0), ("pm25", 0), ("dust", 5)]
)
def test_a_target_that_never_changes_is_forecast_as_it_is(target, always):
    hours, label = np.arange(200), np.full(200, always, np.float32)
    features = Features({"lead_h": np.ones(200, np.float32), "latest": label}, (200,))
    learner = Fusion.fit(Examples(target, features, label, 0 * hours, hours, hours + 1), FusionSettings())
    assert_allclose(learner.predict(features).members, always, rtol=0.005, atol=0.01)

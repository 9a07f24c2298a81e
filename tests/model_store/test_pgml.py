from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from model_store.features import Features
from model_store.learners.pgml import Pgml, PgmlSettings
from model_store.learners.pgml.calibration import Calibration, median_grade, probabilities
from processors import grades
from tests.made_rows import examples

QUICK = {"rounds": 25, "learning_rate": 0.2, "leaves": 7}
CUTS = np.array([-5, -4, -3, -2])


def made(seed, count=6000):
    """Mostly clear. Wind brings dust on the first day of lead and clears it on the second."""
    random = np.random.default_rng(seed)
    lead, (wind, noise, more_noise) = random.integers(1, 49, count), random.normal(size=(3, count))
    clearness = np.where(lead > 24, 3, -3) * wind + random.logistic(size=count)
    label = 1 + np.searchsorted(CUTS, clearness)
    return examples("dust", label, lead_h=lead, wind=wind, noise=noise, more_noise=more_noise)


@cache
def fitted(**changes):
    return Pgml.fit(made(0), PgmlSettings(**QUICK | changes))


def block():
    leads, winds = np.array([[1, 24, 25, 48]], np.float32), np.array([[-2.5], [2.5]], np.float32)
    return Features({"lead_h": leads, "wind": winds, "noise": 0 * winds, "more_noise": 0 * winds}, (2, 4))


def test_each_window_has_a_model_of_its_own_after_loading():
    loaded = Pgml.from_files(fitted().files(), fitted().features, PgmlSettings())
    assert loaded.predict(block()).members[0].tolist() == [[5, 5, 1, 1], [1, 1, 5, 5]]


def test_a_block_and_its_flat_rows_give_the_same():
    flat = block().where(np.ones((2, 4), bool))
    assert_array_equal(fitted().predict(block()).grades.reshape(5, -1), fitted().predict(flat).grades)
    assert_array_equal(fitted().contributions(block()).reshape(8, -1), fitted().contributions(flat))


def test_probabilities_have_the_real_frequencies_despite_resampling():
    fresh = made(1)
    chances = fitted().predict(fresh.features).grades
    assert chances.min() >= 0
    assert_allclose(chances.sum(axis=0), 1, atol=1e-6)
    assert_allclose(chances.mean(axis=1), np.bincount(fresh.label.astype(int))[1:] / 6000, atol=0.02)


def test_crossed_cuts_are_mended():
    log_odds = np.log(np.array([[9], [1 / 4], [3 / 2], [1 / 9]]))  # 0.9, 0.2, 0.6, 0.1
    assert_allclose(probabilities(log_odds).ravel(), [0.1, 0.3, 0.4, 0.1, 0.1])
    assert median_grade(log_odds) == 3


def test_entropy_and_the_chance_below_each_threshold():
    chances = np.array([0.5, 0.25, 0.25, 0, 0]).reshape(5, 1, 1)
    series, below = grades.summarise(chances, np.array([[2], [3], [5]]))
    assert series["entropy"].item() == pytest.approx(1.5 * np.log(2))
    assert below.ravel().tolist() == [0.5, 0.75, 1]


@pytest.mark.parametrize("washout", [0, 1.5])
def test_the_scavenging_coefficient_is_recovered(washout):
    random = np.random.default_rng(2)
    signal, rain = random.normal(-3, 2, 8000), random.exponential(size=8000) * (random.random(8000) < 0.05)
    grade = 1 + np.searchsorted(CUTS, signal + washout * rain + random.logistic(size=8000))
    found = Calibration.fit(2 * (signal - CUTS[:, None]), rain, grade, np.zeros(4))
    assert found.washout == pytest.approx(washout, abs=0.3)
    assert_allclose(found.slope, 0.5, atol=0.05)


def test_a_grade_missing_from_the_held_out_weeks_can_still_be_forecast():
    found = Calibration.fit(np.full((4, 500), 5.0), np.zeros(500), np.full(500, 5), np.zeros(4))
    assert expit(found.log_odds(np.full((4, 1), -5.0), np.zeros(1))).max() < 0.05


def test_training_stops_once_qwk_stalls():
    assert all(window["rounds"] < 60 for window in fitted(rounds=300, patience=5).details["windows"])


def test_contributions_add_up_to_the_expected_grade():
    first_day = Features(block().columns | {"lead_h": np.ones((1, 4), np.float32)}, (2, 4))
    expected = np.tensordot(np.arange(1, 6), fitted().predict(first_day).grades, axes=1)
    rest = expected - fitted().contributions(first_day).sum(axis=-1)
    assert np.ptp(expected) > 3
    assert np.ptp(rest) < 1e-3


def test_the_light_model_keeps_what_matters():
    light = fitted(light=True)
    assert light.features == light.details["chosen_features"] == ["wind"]
    loaded = Pgml.from_files(light.files(), light.features, PgmlSettings())
    assert_array_equal(loaded.predict(block()).members, fitted().predict(block()).members)


def test_a_site_that_was_always_clear_is_forecast_clear():
    rows = examples("dust", np.full(1000, 5), wind=np.arange(1000))
    assert_array_equal(Pgml.fit(rows, PgmlSettings(rounds=3)).predict(rows.features).members, 5)

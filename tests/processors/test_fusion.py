"""Weights and fusion, on examples small enough to work by hand."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from model_store.learner import Blend
from processors.fusion import WINDOW, Ledger, fuse, weigh

NAN = np.nan
EAGER = Blend(min_hours=1)
CAUTIOUS = Blend(strength=0, chance_errors=3)


def weights(members, observed, blend=EAGER):
    """For one station, after each member's one-hour forecasts of the last hours."""
    hours = len(observed)
    ledger = Ledger.empty(range(-hours, 1), 1, len(members), 1)
    for issue, forecasts in zip(range(-hours, 0), np.transpose(members), strict=True):
        ledger.add(issue, np.float32(forecasts)[:, None, None])
    truth = np.full((1, len(WINDOW)), NAN, np.float32)
    truth[0, len(WINDOW) - hours :] = observed
    return weigh(ledger.recent(0), truth, blend)


def fused(members, found):
    return fuse(np.float32(members)[:, None, None], found).item()


def test_members_are_corrected_by_nmb_and_weighed_by_the_error_that_is_left():
    found = weights([[220, 580], [70, 330]], [100, 300])
    assert_allclose(found.nmb.ravel(), [1, 0])  # 800 / 400 - 1
    assert_allclose(found.me.ravel(), [10, 30])  # halved, the first is 110 and 290
    assert_allclose(found.weight.ravel(), [0.75, 0.25])
    assert fused([400, 100], found) == pytest.approx(0.75 * 200 + 0.25 * 100)


def test_strength_is_the_share_of_the_nmb_that_is_corrected():
    assert fused([300], weights([[200]], [100], Blend(strength=0.5, min_hours=1))) == pytest.approx(200)


def test_priors_multiply_the_weights():
    found = weights([[110, 90], [120, 80]], [100, 100], Blend(min_hours=1, priors=(0.2, 0.8)))
    assert_allclose(found.weight.ravel(), [1 / 3, 2 / 3])


@pytest.mark.parametrize("blend", [EAGER, Blend(min_hours=1, mean_of_ratios=True), CAUTIOUS])
def test_days_of_zero_visibility_leave_the_members_uncorrected(blend):
    found = weights([[100] * 48, [300] * 48], [0] * 48, blend)
    assert_allclose(found.correction, 1)
    assert fused([100, 300], found) == pytest.approx(0.75 * 100 + 0.25 * 300)


def test_a_member_with_no_error_takes_all_the_weight():
    assert_allclose(weights([[100, 300], [150, 250]], [100, 300]).weight.ravel(), [1, 0], atol=1e-6)
    assert_allclose(weights([[100, 300], [100, 300]], [100, 300]).weight, 0.5)


@pytest.mark.parametrize("blend", [EAGER, CAUTIOUS])
def test_an_empty_window_gives_equal_weights(blend):
    found = weights([[200, 200], [900, 900]], [NAN, NAN], blend)
    assert np.isnan(found.me).all()
    assert fused([100, 300], found) == pytest.approx(200)


def test_too_short_a_record_does_not_count():
    assert_allclose(weights([[200] * 23], [100] * 23, Blend()).correction, 1)
    assert_allclose(weights([[200] * 24], [100] * 24, Blend()).correction, 2)


def test_one_foggy_hour_rules_the_printed_nmb_but_not_the_usual_one():
    record = [[200, 9850]], [50, 10_000]
    assert_allclose(weights(*record).nmb, 0, atol=1e-6)
    printed = weights(*record, Blend(min_hours=1, mean_of_ratios=True))
    assert_allclose(printed.nmb, (4 + 0.985) / 2 - 1, rtol=1e-6)


def test_a_missing_member_leaves_its_weight_to_the_others():
    found = weights([[110, 90], [130, 70], [NAN, NAN]], [100, 100])
    assert_allclose(found.weight.ravel(), [0.6, 0.2, 0.2])  # with no record, it counts as the worst
    assert fused([100, 200, NAN], found) == pytest.approx(125)
    assert np.isnan(fused([NAN, NAN, NAN], found))


def test_a_bias_in_one_member_is_removed_in_full():
    found = weights([[130] * 48, [100] * 48, [100] * 48], [100] * 48, CAUTIOUS)
    assert_allclose(found.correction.ravel(), [1.3, 1, 1], rtol=1e-6)


def test_a_small_difference_between_members_is_all_but_left_alone():
    found = weights([[103] * 48, [100] * 48, [100] * 48], [100] * 48, CAUTIOUS)
    assert_allclose(found.correction.ravel(), [1 + 0.03 * (0.03 / 0.15) ** 2, 1, 1], rtol=1e-6)


def test_a_member_with_no_record_is_not_corrected_for_the_others():
    found = weights([[130] * 240, [130] * 240, [NAN] * 240], [100] * 240, CAUTIOUS)
    assert_allclose(found.correction.ravel(), [1.3, 1.3, 1], rtol=1e-5)


def test_a_shared_bias_is_removed_if_it_is_steady_and_left_if_it_is_one_bad_day():
    steady, one_day = [120] * 240, [100] * 216 + [300] * 24
    for record, correction in ((steady, 1.2), (one_day, 1)):
        found = weights([record] * 3, [100] * 240, CAUTIOUS)
        assert_allclose(found.nmb, 0.2, rtol=1e-5)
        assert_allclose(found.correction, correction, rtol=1e-5)

import numpy as np
import pytest
from numpy.testing import assert_allclose

from model_store.learner import Distribution
from model_store.tilting import mean_of, tilted
from processors.distribution import summarise
from processors.targets import TARGETS


def distribution(knots, levels, powers=None):
    shaped = (np.float32(each)[:, None, None] for each in (knots, levels))
    return Distribution(*shaped, np.float32(powers or [1] * (len(knots) - 1)))


def summary(target, given, mean, thresholds, ceiling=np.nan):
    quantiles, chances = summarise(
        TARGETS[target], given, np.float32([[mean]]), np.float32([ceiling]), np.float32(thresholds)[:, None]
    )
    return [each.item() for each in quantiles.values()], chances.ravel()


EVEN = distribution([0, 50, 100], [0, 0.5, 1])


def test_an_even_distribution_is_read_off_directly():
    quantiles, chances = summary("pm25", EVEN, 50, [35, 75, 150, np.nan])
    assert_allclose(quantiles, [10, 50, 90], rtol=1e-5)
    assert_allclose(chances, [0.65, 0.25, 0, np.nan], rtol=1e-5)


def test_the_distribution_follows_the_fused_value():
    quantiles, chances = summary("pm25", EVEN, 65, [50])  # 0.2 × 25 + 0.8 × 75
    assert_allclose(chances, [0.8], rtol=1e-4)
    assert quantiles[0] == pytest.approx(25, rel=1e-3)


def test_the_ceiling_is_a_point_mass_and_not_below_itself():
    given = distribution([0, 5000, 10_000, 20_000], [0, 0.2, 0.4, 1])
    quantiles, chances = summary("visibility", given, 8000, [1000, 10_000, 10_001], ceiling=10_000)
    assert_allclose(quantiles, [2500, 10_000, 10_000], rtol=1e-4)
    assert_allclose(chances, [0.04, 0.4, 1], rtol=1e-4)


def test_a_power_crowds_a_piece_towards_its_start():
    given = distribution([0, 300, 600], [0, 0.5, 1], [0.5, 1])
    assert mean_of(given).item() == pytest.approx((100 + 450) / 2)
    quantiles, chances = summary("visibility", given, 275, [75])
    assert_allclose([quantiles[0], chances[0]], [300 * 0.2**2, 0.25], rtol=1e-4)


@pytest.mark.parametrize("mean", [-5, 0, 100, 1e6])
def test_a_mean_out_of_reach_still_gives_a_distribution(mean):
    quantiles, chances = summary("visibility", EVEN, mean, [10, 50, 90])
    assert (np.diff([0, *quantiles, 100]) >= 0).all()
    assert (np.diff([0, *chances, 1]) >= 0).all()


def test_tilting_reaches_the_mean_and_keeps_the_order():
    random = np.random.default_rng(0)
    knots = np.sort(random.uniform(0, 100, (10, 500)), axis=0).astype(np.float32)
    levels = np.cumsum(random.dirichlet([1] * 9, 500).T, axis=0).clip(0, 1)
    given = Distribution(
        knots, np.float32([np.zeros(500), *levels[:-1], np.ones(500)]), np.ones(9, np.float32)
    )
    wanted = np.float32(0.6 * mean_of(given) + 0.4 * knots[random.integers(1, 9, 500), np.arange(500)])
    moved = tilted(given, wanted)
    assert_allclose(mean_of(moved), wanted, atol=0.05)
    assert (np.diff(moved.levels, axis=0) >= 0).all()

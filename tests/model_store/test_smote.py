import numpy as np

from model_store import smote


def test_balance_fills_rare_levels_within_the_cap_and_keeps_gaps():
    random = np.random.default_rng(0)
    level = np.repeat([0, 1], [20, 500])
    label = level * 10 + random.random(520)
    matrix = np.column_stack([label, np.where(np.arange(520) % 2, np.nan, 1)])
    rows, labels, levels = smote.balance(matrix, label, level, 600, random)
    assert np.bincount(levels).tolist() == [300, 300]
    np.testing.assert_allclose(rows[:, 0], labels)
    assert labels[levels == 0].max() < 1
    assert 0.35 < np.isnan(rows[levels == 0, 1]).mean() < 0.65


def test_no_synthetic_row_blends_two_days():
    random = np.random.default_rng(1)
    day = np.tile(np.arange(10), 60)
    level = np.repeat([1, 5], [30, 570])
    matrix = np.column_stack([day, level + random.random(600), np.full(600, np.nan)])
    rows, levels = smote.balance_by_day(matrix, level, day, 10_000, random)
    assert np.bincount(levels)[[1, 5]].tolist() == [570, 570]
    np.testing.assert_array_equal(rows[:, 0], rows[:, 0].round())
    assert len(np.unique(rows[levels == 1, 1])) > 500


def test_a_lone_row_is_repeated():
    matrix, level = np.array([[9.0], [0], [1], [2]]), np.array([1, 5, 5, 5])
    rows, levels = smote.balance_by_day(matrix, level, np.zeros(4, int), 100, np.random.default_rng(0))
    assert rows[levels == 1].ravel().tolist() == [9, 9, 9]


def test_tomek_links_are_mutual_neighbours_of_one_day_and_two_levels():
    place = np.array([0, 0.1, 0.5, 5, 5.1, 5.01])[:, None]
    level, day = np.array([1, 2, 1, 1, 1, 2]), np.array([0, 0, 0, 0, 0, 1])
    assert np.flatnonzero(smote.tomek_links(place, level, day)).tolist() == [0, 1]

import numpy as np
import pytest
from sklearn import metrics

from model_store import ordinal
from processors import scores

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")


def test_continuous_scores_match_scikit_learn():
    random = np.random.default_rng(0)
    observed = random.gamma(2, 40, 500)
    forecast = observed + random.normal(3, 20, 500)
    found = scores.continuous(forecast, observed)
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(observed, forecast))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(observed, forecast))
    assert found["mre"] == pytest.approx(100 * metrics.mean_absolute_percentage_error(observed, forecast))
    assert found["cc"] == pytest.approx(np.corrcoef(forecast, observed)[0, 1])


def test_bias_and_index_of_agreement_by_hand():
    found = scores.continuous(np.array([2.0, 2, 5]), np.array([1.0, 2, 3]))
    assert found["mb"] == 1
    assert found["ia"] == pytest.approx(1 - (1 + 0 + 4) / (1 + 0 + 16))


def test_event_scores_by_hand():
    # 3 hits, 2 false alarms, 1 miss and 4 correct negatives; chance gives 5 × 4 / 10 = 2 hits.
    warned, happened = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [3, 2, 1, 4], axis=1).astype(bool)
    assert scores.contingency(warned, happened) == pytest.approx(
        {"fb": 1.25, "pc": 0.7, "po": 0.25, "pod": 0.75, "far": 0.4, "csi": 0.5, "ets": 0.25}
    )
    chance = np.linspace(0, 1, 10)
    assert scores.brier(chance, happened) == pytest.approx(metrics.brier_score_loss(happened, chance))


@pytest.mark.parametrize(
    ("forecast_grades", "observed_grades"),
    [((1, 2, 3, 4, 5), (1, 2, 3, 4, 5)), ((3, 5), (1, 3, 5)), ((1, 2, 4, 5), (4, 5))],
)
def test_grade_scores_match_scikit_learn(forecast_grades, observed_grades):
    random = np.random.default_rng(1)
    observed = np.sort(random.choice(observed_grades, 400))
    forecast = np.sort(random.choice(forecast_grades, 400))
    forecast[::3] = random.permutation(forecast[::3])
    pair = observed, forecast
    assert scores.graded(forecast.astype(np.float32), observed.astype(np.float32)) == pytest.approx({
        "accuracy": metrics.accuracy_score(*pair),
        "balanced_accuracy": metrics.balanced_accuracy_score(*pair),
        "f1_macro": metrics.f1_score(*pair, average="macro"),
        "f1_weighted": metrics.f1_score(*pair, average="weighted"),
        "precision_macro": metrics.precision_score(*pair, average="macro", zero_division=0),
        "kappa": metrics.cohen_kappa_score(*pair),
        "qwk": metrics.cohen_kappa_score(*pair, labels=[1, 2, 3, 4, 5], weights="quadratic"),
        "mae": metrics.mean_absolute_error(*pair),
    })  # fmt: skip


def mean_by_blocks(blocks, values):
    return scores.resample(scores.block_sums(blocks, [values]), lambda total: total[:, 1] / total[:, 0])


@pytest.mark.filterwarnings("error")
def test_no_rows_give_undefined_scores():
    nothing = np.empty(0)
    found = scores.continuous(nothing, nothing) | scores.graded(nothing, nothing)
    assert found.pop("n") == 0
    assert np.isnan(list(found.values())).all()
    assert np.isnan(mean_by_blocks(np.empty(0, int), nothing)).all()


def test_the_bootstrap_interval_follows_blocks_not_rows():
    of_block = np.random.default_rng(2).normal(size=400)
    blocks = np.repeat(np.arange(400) * 7, 50)
    value, low, high = mean_by_blocks(blocks, np.repeat(of_block, 50))
    assert value == pytest.approx(of_block.mean())
    assert high - low == pytest.approx(2 * 1.96 * of_block.std() / 20, rel=0.1)
    assert low < value < high


def test_one_block_gives_a_value_and_no_interval():
    found = mean_by_blocks(np.zeros(2, int), np.array([1.0, 3]))
    np.testing.assert_equal(tuple(found), (2, np.nan, np.nan))


def test_kappa_is_resampled_from_confusion_matrices():
    random = np.random.default_rng(3)
    observed = random.integers(1, 6, 2000)
    forecast = np.clip(observed + random.integers(-2, 3, 2000), 1, 5)
    found = scores.resample(scores.confusions(np.arange(2000) // 20, forecast, observed), ordinal.kappa)
    assert found.value == pytest.approx(metrics.cohen_kappa_score(observed, forecast, weights="quadratic"))
    assert found.value - 0.05 < found.low < found.value < found.high < found.value + 0.05

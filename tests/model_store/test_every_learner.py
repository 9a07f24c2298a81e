"""Checks that every model passes, for every target it serves."""

import numpy as np
import pytest

from model_store import learners
from model_store.features import Features
from model_store.store import ModelStore
from tests import simulated

PAIRS = [(name, target) for name in learners.NAMES for target in learners.named(name).targets]
pytestmark = pytest.mark.parametrize(("model", "target"), PAIRS)


def fitted(model, target):
    version, examples = simulated.trained(model, target)
    return version, examples.where(np.arange(0, len(examples.label), 5))


def arrays(prediction):
    grades = [] if prediction.grades is None else [prediction.grades]
    return [prediction.members, *(prediction.distribution or ()), *grades]


def assert_same(first, second):
    for one, other in zip(arrays(first), arrays(second), strict=True):
        np.testing.assert_array_equal(one, other)


def test_a_stored_version_predicts_the_same(model, target, tmp_path):
    version, sample = fitted(model, target)
    ModelStore(tmp_path).save(version)
    loaded = ModelStore(tmp_path).load(target, version.name).learner
    assert (loaded.members, loaded.blend) == (version.learner.members, version.learner.blend)
    assert_same(loaded.predict(sample.features), version.learner.predict(sample.features))


def test_the_same_seed_gives_the_same_version(model, target):
    again, _ = simulated.trainer().train(simulated.task(target), model)
    assert again.name == simulated.trained(model, target)[0].name


def test_the_order_of_features_does_not_matter(model, target):
    version, sample = fitted(model, target)
    backwards = Features(dict(reversed(sample.features.columns.items())), sample.features.shape)
    assert_same(version.learner.predict(backwards), version.learner.predict(sample.features))


def test_a_row_does_not_depend_on_the_rows_beside_it(model, target):
    version, sample = fitted(model, target)
    together = version.learner.predict(sample.features).members[:, :7]
    alone = version.learner.predict(sample.features.where(np.arange(7))).members
    np.testing.assert_allclose(alone, together, rtol=1e-4, atol=1e-3)


def test_it_forecasts_with_every_input_missing(model, target):
    version, _ = fitted(model, target)
    nothing = Features({"lead_h": np.array([[1, 6, 12]], np.float32)}, (2, 3))
    members = version.learner.predict(nothing).members
    assert members.shape == (len(version.learner.members), 2, 3)
    assert np.isfinite(members).any(axis=0).all()


def test_it_has_learnt_something(model, target):
    version, sample = fitted(model, target)
    forecast = np.nanmean(version.learner.predict(sample.features).members, axis=0)
    assert np.corrcoef(forecast, sample.label)[0, 1] > 0.4

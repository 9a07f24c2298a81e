import numpy as np
from numpy.testing import assert_allclose
from scipy.stats import norm

from model_store.perceptron import Lessons, Perceptrons, Schedule, logistic, train


def random_networks(random):
    shapes = (2, 4, 6), (2, 1, 6), (2, 6, 5), (2, 1, 5), (2, 5, 3), (2, 1, 3)
    return Perceptrons([0.5 * random.standard_normal(shape) for shape in shapes])


def test_gradients_equal_finite_differences():
    random = np.random.default_rng(0)
    model, inputs = random_networks(random), random.standard_normal((2, 9, 4))
    value, weight, below = (
        random.random((2, 9)),
        random.random((2, 9)),
        random.choice([0, 1, np.nan], (2, 9, 2)),
    )

    def loss():
        w1, b1, w2, b2, w3, b3 = model.parameters
        out = np.maximum(np.maximum(inputs @ w1 + b1, 0) @ w2 + b2, 0) @ w3 + b3
        log_loss = np.nansum(np.logaddexp(0, out[..., 1:]) - below * out[..., 1:])
        return ((weight * (out[..., 0] - value) ** 2).sum() / 2 + 2 * log_loss) / 9

    for parameter, gradient in zip(
        model.parameters, model.gradients(inputs, value, weight, below), strict=True
    ):
        nudge, before = 1e-7 * random.standard_normal(parameter.shape), loss()
        parameter += nudge
        assert_allclose(loss() - before, (gradient * nudge).sum(), rtol=1e-3)


def test_it_learns_a_mean_and_its_probabilities():
    random = np.random.default_rng(0)
    x = random.uniform(-2, 2, 20_000).astype(np.float32)
    y, ones = np.abs(x) + 0.5 * random.standard_normal(len(x), np.float32), np.ones_like(x)
    lessons = Lessons(x[:, None], y, ones, np.float32(y[:, None] < 1), ones, np.zeros(1, np.float32))
    probe = np.float32([-1.5, 0.5, 1])
    mean, odds = train(lessons, Schedule(500, networks=2)).outputs([probe], probe.shape)
    assert_allclose(mean, np.abs(probe), atol=0.06)
    assert_allclose(logistic(odds), norm.cdf(1, np.abs(probe), 0.5), atol=0.04)


def test_inputs_shared_between_leads_give_what_flat_rows_do():
    random = np.random.default_rng(0)
    model = random_networks(random)
    columns = [random.random(shape, np.float32) for shape in ((700, 1), (1, 5), (700, 5), (1, 1))]
    flat = [np.broadcast_to(column, (700, 5)).ravel() for column in columns]
    assert_allclose(model.outputs(columns, (700, 5)).reshape(3, -1), model.outputs(flat, (3500,)), atol=1e-6)

"""Training rows straight from arrays, for tests that must know the true relation."""

import numpy as np

from model_store.features import Features
from model_store.learner import Examples


def examples(target, label, **columns):
    """Four rows an hour."""
    count = len(label)
    columns = {
        "lead_h": np.ones(count),
        "ceiling": np.full(count, np.nan),
        "now": np.full(count, 5),
    } | columns
    features = Features({name: np.asarray(each, np.float32) for name, each in columns.items()}, (count,))
    issue = np.arange(count) // 4
    valid = issue + features["lead_h"].astype(int)
    return Examples(target, features, np.asarray(label, np.float32), np.zeros(count, int), issue, valid)

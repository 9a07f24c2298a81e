"""The feature groups of NSKEA and PGML, on the simulated network."""

import numpy as np
import pytest

from processors import features
from processors.features.view import View
from processors.state.derived import Derived
from processors.state.history import Cases
from tests import simulated

CASES = Cases.product(np.arange(5), simulated.SPLIT + np.arange(0, 60, 7))
LEADS = np.arange(1, 31)[None]


def view(target, cases, leads=LEADS):
    task = simulated.task(target)
    return View(Derived(task.timeline), task.network, task.target, task.inputs(), cases, leads)


@pytest.mark.parametrize(
    ("group", "target"), [("physics", "dust"), ("dry_spell", "dust"), ("pollution", "pm25")]
)
def test_a_case_has_the_same_features_alone_as_in_a_block(group, target):
    block = features.build(view(target, CASES), [group])
    alone = features.build(view(target, CASES.where(slice(11, 12)), np.array([[26, 3]])), [group])
    assert alone.names == block.names
    np.testing.assert_array_equal(
        alone.matrix(block.names), block.matrix(block.names)[11 * 30 + np.array([25, 2])]
    )


def test_the_day_before_is_a_whole_number_of_days_before_the_valid_hour():
    seen = view("dust", CASES)
    found, past = (
        features.build(seen, ["dry_spell"])["visibility_m:day_before"],
        seen.past("visibility_m", 24),
    )
    np.testing.assert_array_equal(found[:, [0, 23, 24]], past[:, [0, 23, 0]])

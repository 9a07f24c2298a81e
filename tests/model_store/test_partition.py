import numpy as np
import pytest

from model_store import partition
from model_store.errors import HazecastError
from tests.made_rows import examples


def test_held_out_weeks_share_no_valid_hour_with_the_rest():
    count = 4 * 24 * 7 * 20
    rows = examples("dust", np.ones(count), lead_h=np.random.default_rng(0).integers(1, 73, count))
    held = partition.every_fifth_week(rows)
    assert held.mean() == pytest.approx(0.2, abs=0.02)
    assert not np.intersect1d(rows.valid[held], rows.valid[~held]).size
    assert np.count_nonzero(np.diff(np.unique(rows.valid[held])) > 24) == 3


def test_a_few_hours_are_refused():
    with pytest.raises(HazecastError, match="only 5 hours"):
        partition.every_fifth_week(examples("dust", np.ones(20)))


@pytest.mark.parametrize(
    ("horizon", "edges"), [(12, []), (25, []), (48, [24]), (72, [24, 48]), (96, [24, 48, 72])]
)
def test_a_thin_span_joins_its_neighbour(horizon, edges):
    assert partition.lead_edges(np.repeat(np.arange(1, horizon + 1), 10), (24, 48, 72), 100) == edges

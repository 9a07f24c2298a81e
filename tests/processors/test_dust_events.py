import numpy as np
import pytest

from processors import dust_events

nan = np.nan


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        ((10_000, 20, 20, 0), None),
        ((9999, 5.3, 20, 0), "floating_dust"),
        ((40, 0, 20, nan), "floating_dust"),
        ((9999, 5.4, 69, 0.1), "blowing_sand"),
        ((1000, 20, 20, 0), "blowing_sand"),
        ((999, 10, 20, 0), "sandstorm"),
        ((40, 11.9, 20, 0), "sandstorm"),
        ((499, 12, 20, 0), "severe_sandstorm"),
        ((49, 14, 20, 0), "extreme_sandstorm"),
        ((49, 14, 70, 0), None),
        ((49, 14, 20, 0.2), None),
        ((49, 14, nan, 0), None),
        ((49, nan, 20, 0), None),
        ((nan, 14, 20, 0), None),
    ],
)
def test_classes_at_their_edges(observation, expected, dtype):
    assert dust_events.label(*np.array(observation, dtype)[:, None]) == [expected]

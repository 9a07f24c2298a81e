import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.errors import HazecastError
from processors.state import records
from processors.state.derived import Derived
from processors.state.history import PAST_H, Cases
from processors.state.timeline import Arrivals, Timeline
from processors.state.window import REPORT_HOURS, RUN_HOURS, Snapshot, Window

NAME, STATIONS, H = "temperature_c", 3, 3600
NOON = 480_012

# Station, minutes before noon, corrected, value, hours late. Few values, so that ties, spikes and gaps occur.
report = st.tuples(
    st.integers(0, STATIONS - 1),
    st.integers(0, 12).map(lambda n: n * 25),
    st.booleans(),
    st.sampled_from([np.nan, -3.0, 0.0, 1.5, 40.0]),
    st.integers(0, 4),
)


def as_records(rows, name=NAME):
    station, minutes, corrected, value, _ = map(np.array, zip(*rows, strict=True))
    return records.reports(station, NOON * H - minutes * 60, corrected, {name: value})


def windowed(*batches, name=NAME):
    window = Window(REPORT_HOURS)
    for batch in filter(None, batches):
        window.apply(as_records(batch, name), STATIONS)
    return window


def read(history, issue=NOON, hours=range(-7, 1), name=NAME):
    return history.read(name, Cases.product(np.arange(STATIONS), np.array([issue])), hours)


def snapshot(window, issue=NOON):
    return Snapshot(window, Window(RUN_HOURS), STATIONS, issue)


@given(st.lists(report, min_size=1, max_size=30), st.randoms(use_true_random=False))
def test_order_repeats_and_batching_do_not_change_the_state(rows, random):
    untidy = random.sample(rows * 2, 2 * len(rows))
    np.testing.assert_array_equal(
        read(snapshot(windowed(rows))), read(snapshot(windowed(*([row] for row in untidy))))
    )


@given(st.lists(report, min_size=1, max_size=30), st.integers(NOON - 4, NOON + 4))
def test_a_timeline_shows_what_a_window_held_at_the_time(rows, issue):
    made = as_records(rows)
    available = made.hour + [row[-1] for row in rows]
    arrived = [row for row, hour in zip(rows, available, strict=True) if hour <= issue]
    timeline = Timeline([Arrivals(made, available)], STATIONS)
    np.testing.assert_array_equal(read(timeline, issue), read(snapshot(windowed(arrived), issue), issue))


def test_a_correction_outlasts_a_repeat_of_what_it_corrects():
    first, fix = (0, 10, False, 10_000, 0), (0, 10, True, 400, 0)
    window = windowed([first], [fix], [first], name="visibility_m")
    assert read(snapshot(window), name="visibility_m")[0, -1] == 400


def test_an_hour_holds_its_latest_report():
    window = windowed(
        [(0, 60, False, 1, 0), (0, 59, True, 2, 0), (0, 30, False, 3, 0), (0, 0, False, np.nan, 0)]
    )
    assert read(snapshot(window))[0, -2:].tolist() == [1, 3]


def test_the_window_is_bounded_and_a_stray_stamp_cannot_empty_it():
    window = windowed([(0, 60 * age, False, age % 7, 0) for age in range(1000)], [(0, -(10**7), False, 5, 0)])
    assert len(window.slabs) == REPORT_HOURS
    assert not np.isnan(read(snapshot(window), hours=range(1 - PAST_H, 1))[0]).any()


def run(hour, value, leads=range(24)):
    leads = np.array(leads)
    return records.runs("gfs", leads * 0, leads * 0 + hour, leads, {NAME: np.full(len(leads), value, float)})


def test_each_hour_takes_the_newest_run_that_is_available_and_covers_it():
    made = [(run(NOON - 12, 1), NOON - 6), (run(NOON - 6, 2, range(9)), NOON), (run(NOON, 3), NOON + 6)]
    timeline = Timeline([Arrivals(each, each.hour * 0 + at) for each, at in made], STATIONS)
    window = Window(RUN_HOURS)
    for each, _ in made[1::-1]:
        window.apply(each, STATIONS)
    for history in (timeline, Snapshot(Window(1), window, STATIONS, NOON)):
        np.testing.assert_array_equal(
            read(history, hours=range(1, 14), name=f"gfs/{NAME}")[0], [2] * 2 + [1] * 9 + [np.nan] * 2
        )


def test_missing_variables_are_derived_from_others():
    given = {"temperature_c": 20, "dewpoint_c": 10, "wind_speed_ms": 4, "wind_direction_deg": 270}
    window = Window(REPORT_HOURS)
    for name, value in given.items():
        window.apply(as_records([(0, 0, False, value, 0)], name), STATIONS)
    found = [
        read(Derived(snapshot(window)), name=name)[0, -1]
        for name in ("relative_humidity_pct", "wind_u_ms", "wind_v_ms")
    ]
    assert found == pytest.approx([52.5, 4, 0], abs=0.05)


def test_an_impossibly_long_archive_is_refused():
    made = as_records([(0, 0, False, 1, 0), (0, 10**7, False, 1, 0)])
    with pytest.raises(HazecastError, match="wrong date"):
        Timeline([Arrivals(made, made.hour)], 10_000)

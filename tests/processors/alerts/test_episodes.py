from copy import deepcopy
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.alerts.episodes import Watch
from processors.alerts.rules import Evidence, Outlooks, Rule, levels
from processors.targets import TARGETS

NAN, H, START = np.nan, 3600, 400_000
FOG = Rule("fog", TARGETS["visibility"], 1000, 0.4, (1, 12), 3 * H)
SMOG = Rule("smog", TARGETS["pm25"], 75, 0.4, (1, 12), 3 * H)
DUST = Rule("dust", TARGETS["dust"], 2, 0.4, (1, 12), 3 * H)


def by_lead(usual, given):
    values = np.full((1, 24), usual, np.float32)
    for lead, value in (given or {}).items():
        values[0, lead - 1] = value
    return values


class Station:
    """Hours count from `START`. Forecasts are given as {lead: value}."""

    def __init__(self, rule=FOG, good=9000, ceiling=NAN):
        self.watch, self.good, self.ceiling = Watch(rule, {}), good, ceiling

    def cycle(
        self, hour, chance=None, value=None, *, now=None, model=0.0, degraded=False, series=None, **more
    ):
        recent = np.array([[*[NAN] * 3, self.good if now is None else now]], np.float32)
        evidence = Evidence(
            np.array([START + hour]),
            np.array([self.ceiling], np.float32),
            recent,
            by_lead(self.good, value),
            series or {},
            np.array([degraded]),
        )
        (outlook,) = Outlooks(self.watch.rule, evidence, by_lead(model, chance)).of(np.array([0]))
        return self.watch.review(0, outlook, f"{hour}/forecast", **more)

    def report(self, hour, value=300):
        return self.watch.crossing(0, int((START + hour) * H), value, "observed")


def said(step):
    return step and (step.status, step.reason)


def hours(step):
    return tuple(each and each / H - START for each in (step.picture.onset_s, step.picture.end_s))


def test_a_forecast_raises_with_onset_end_worst_value_and_probability():
    low = by_lead(8000, {5: 900, 6: 200, 7: 700, 20: 50})
    step = Station().cycle(0, {4: 0.25, 5: 0.5, 6: 0.75, 7: 0.25, 20: 0.9}, series={"q10": low})
    assert said(step) == ("raised", "forecast")
    assert (hours(step), step.picture.worst, step.picture.probability) == ((5, 8), 200, 0.75)


@pytest.mark.parametrize("chance", [{5: 0.39}, {13: 0.9}])
def test_a_low_chance_or_one_outside_the_window_raises_nothing(chance):
    assert Station().cycle(0, chance) is None


def test_a_chance_that_wavers_about_the_threshold_makes_one_episode_and_no_update():
    station = Station()
    steps = [
        station.cycle(hour, {9 - hour: p}) for hour, p in enumerate([0.41, 0.39, 0.45, 0.21, 0.42, 0.1, 0.41])
    ]
    assert [said(step) for step in steps if step] == [("raised", "forecast")]


def test_it_clears_once_all_has_been_well_for_the_hold():
    station = Station()
    raised = station.cycle(0, {5: 0.5})
    steps = [station.cycle(hour) for hour in (1, 2, 3, 4)]
    assert list(map(said, steps)) == [None, None, ("cleared", "passed"), None]
    assert (steps[2].key, steps[2].sequence) == (raised.key, 1)
    assert station.cycle(5, {5: 0.5}).key != raised.key


@pytest.mark.parametrize(
    ("chance", "value", "reason"),
    [
        ({7: 0.5}, {7: 800}, None),
        ({3: 0.5, 7: 0.5}, {7: 800}, "earlier"),
        ({11: 0.5}, {11: 800}, "later"),
        ({7: 0.8}, {7: 800}, "likelier"),
        ({7: 0.5}, {7: 300}, "worse"),
        ({7: 0.5, 11: 0.5}, {7: 800}, "longer"),
    ],
)
def test_only_a_real_change_updates(chance, value, reason):
    station = Station()
    station.cycle(0, {8: 0.45}, {8: 900})
    assert said(station.cycle(1, chance, value)) == (reason and ("updated", reason))


def test_silence_never_clears_and_is_told_once():
    station = Station()
    station.report(0.5)
    station.cycle(1, now=300)
    steps = [station.cycle(hour, now=NAN) for hour in range(5, 200)]
    assert [said(step) for step in steps if step] == [("updated", "silent")]
    assert said(station.cycle(200)) == ("cleared", "passed")


def test_an_excluded_sensor_lets_the_forecast_withdraw_but_not_give_the_all_clear():
    station = Station()
    station.cycle(0, {5: 0.5}, now=NAN)
    assert said(station.cycle(4, now=NAN, excluded=True)) == ("cleared", "withdrawn")


@pytest.mark.parametrize("lack", [{"degraded": True}, {"value": {9: NAN}}])
def test_a_forecast_that_lacks_something_cannot_call_off_the_hours_warned_of(lack):
    station = Station()
    station.cycle(0, {10: 0.5})
    assert [said(station.cycle(hour, **lack)) for hour in (5, 10, 11)] == [None, None, ("cleared", "passed")]


def test_a_value_just_past_the_threshold_does_not_clear():
    station = Station()
    station.report(0)
    assert "cleared" not in [step.status for hour in range(1, 9) if (step := station.cycle(hour, now=1100))]
    assert said(station.cycle(11, now=1200)) == ("cleared", "passed")


def test_the_margin_stops_at_what_a_station_can_report():
    station = Station(good=1100, ceiling=1100)
    station.report(0)
    assert said(station.cycle(3)) == ("cleared", "passed")


def test_a_model_without_probabilities_alerts_on_its_value():
    station = Station(SMOG, good=20)
    assert station.cycle(0, value={5: 75}, model=NAN) is None
    step = station.cycle(1, value={5: 90, 6: 120}, model=NAN)
    assert (said(step), step.picture.worst, step.picture.probability) == (("raised", "forecast"), 120, None)
    assert station.cycle(5, value={2: 70}, model=NAN) is None
    assert said(station.cycle(8, model=NAN)) == ("cleared", "passed")


def test_fog_that_lifts_and_comes_back_is_one_episode():
    station = Station()
    steps = [station.cycle(0, {2: 0.5}), station.report(1.5), station.report(2), station.cycle(5, {3: 0.5})]
    steps += [station.report(2), station.report(7)]
    reasons = ["forecast", "observed", None, "eased", None, "observed"]
    assert [step and step.reason for step in steps] == reasons
    assert len({step.key for step in steps if step}) == 1


def test_a_report_sent_again_does_not_raise_its_episode_anew():
    station = Station()
    station.report(0.5)
    assert said(station.cycle(4)) == ("cleared", "passed")
    assert station.report(0.5) is None
    station.cycle(12)
    assert station.watch.episodes == {}


def test_reports_alone_clear_where_nothing_is_forecast():
    station = Station()
    station.report(0)
    good = [station.watch.unwatched(0, (START + hour) * H, near=hour == 2) for hour in range(1, 6)]
    assert list(map(said, good)) == [None] * 4 + [("cleared", "passed")]


def test_wet_hours_are_not_dust():
    reported = {
        "visibility_m": [3000, 3000, 3000, NAN],
        "temperature_c": [30] * 4,
        "dewpoint_c": [0, 29, NAN, 29],
    }
    found = levels(
        DUST.target, {name: np.float32(each) for name, each in reported.items()}, np.float32([NAN])
    )
    np.testing.assert_array_equal(found, [1, 5, 1, NAN])
    assert Station(DUST, good=5).cycle(0, {5: 0.9}, series={"wet": by_lead(0, {5: 1})}) is None
    assert Station(DUST, good=5).cycle(0, {5: 0.9}, series={"wet": by_lead(NAN, {})})


chances = st.dictionaries(st.integers(1, 24), st.sampled_from([0.25, 0.5, 0.9]), max_size=3)
reports = st.lists(st.tuples(st.floats(-2, 1), st.integers(0, 999)), max_size=3)


@given(st.lists(st.tuples(reports, chances, st.sampled_from([NAN, 300, 1100, 9000, 9000])), max_size=30))
def test_the_order_of_reports_between_cycles_changes_no_id_and_no_later_step(hourly):
    station, told = Station(), []
    for hour, (crossings, chance, now) in enumerate(hourly):
        outcomes, before = [], station
        for order in permutations(crossings):
            station = deepcopy(before)
            steps = [step for at, value in order if (step := station.report(hour + at, value))]
            last = station.cycle(hour + 1, chance, now=now)
            outcomes.append(([step[:4] for step in steps], last, station.watch.episodes))
        assert all(each == outcomes[0] for each in outcomes)
        told += filter(None, [*steps, last])
    for before, step in zip([None, *told], told, strict=False):
        is_new = before is None or before.status == "cleared"
        assert (step.status == "raised", step.sequence) == (is_new, 0 if is_new else before.sequence + 1)

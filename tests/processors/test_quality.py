import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from processors.quality import LOOKBACK_H, RULES, checked, screened, suspect
from processors.variables import MODEL_ONLY, REPORTED, parse, to_canonical


def kept(name, values):
    return np.isfinite(screened(name, checked(name, np.array(values, np.float32))[1])).tolist()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("pm10_ugm3", [80, 90, 6900, 300]),
        ("visibility_m", [20_000, 20_000, 100, 0, 20_000]),
        ("pm25_ugm3", [12, -2, 8, 999]),
        ("visibility_m", [10_000] * 100),
        ("wind_speed_ms", [0] * 100),
        ("precipitation_mm", [0] * 100),
        ("relative_humidity_pct", [100] * 100),
        ("pm25_ugm3", [3] * 100),
        ("temperature_c", [25, 24, 9, 8]),
    ],
)
def test_real_weather_is_kept(name, values):
    assert all(kept(name, values))


def test_a_spike_goes_and_the_hours_after_it_stay():
    assert kept("temperature_c", [5, 6, 45, 6, 5]) == [True, True, False, True, True]


def test_a_sensor_is_stuck_after_a_day_without_change():
    assert kept("temperature_c", [5] * 26 + [6]) == [True] * LOOKBACK_H + [False, False, True]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("pm25_ugm3", -999, "sentinel"),
        ("pm25_ugm3", 999.9, "sentinel"),
        ("temperature_f", -99, "sentinel"),
        ("no2_ppb", 999.9, "sentinel"),
        ("pressure_pa", -9999, "sentinel"),
        ("pressure_pa", 99_999, None),
        ("geopotential_height_1000hpa_m", -99, None),
        ("visibility_km", 6436, "out_of_range"),
        ("wind_speed_ms", 468, "out_of_range"),
        ("cape", np.inf, "out_of_range"),
        ("cape", 99_999, None),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_values_are_judged_in_the_unit_they_come_in(name, value, cause, dtype):
    _, values, faults = checked(name, np.array([value], dtype))
    assert [name for name, dropped in faults.items() if dropped[0]] == ([cause] if cause else [])
    assert np.isnan(values[0]) == bool(cause)


@given(st.lists(st.tuples(st.sampled_from([5, 6, 50, np.nan]), st.integers(1, 40)), min_size=1, max_size=6))
def test_a_verdict_depends_only_on_the_hours_just_before(runs):
    series = np.concatenate([np.full(length, value, np.float32) for value, length in runs])
    whole = suspect("temperature_c", series)
    for hour in range(len(series)):
        window = suspect("temperature_c", series[max(0, hour - LOOKBACK_H) : hour + 1])
        assert all(window[cause][-1] == whole[cause][hour] for cause in whole)


def test_every_variable_has_a_rule_and_is_its_own_canonical_form():
    for name in (*REPORTED, *MODEL_ONLY):
        assert parse(name).quantity in RULES
        assert to_canonical(name) == (name, 1, 0)


@pytest.mark.parametrize(
    ("name", "value", "canonical", "expected"),
    [
        ("temperature_850hpa_k", 273.15, "temperature_850hpa_c", 0),
        ("temperature_f", 50, "temperature_c", 10),
        ("sea_level_pressure_inhg", 29.92, "sea_level_pressure_hpa", 1013.2),
        ("wind_u_100m_kt", 10, "wind_u_100m_ms", 5.144),
        ("o3_ppb", 100, "o3_ugm3", 196.3),
        ("co_ppm", 1, "co_ugm3", 1145.6),
    ],
)
def test_conversions(name, value, canonical, expected):
    found, values, _ = checked(name, np.array([value], float))
    assert (found, values[0]) == (canonical, pytest.approx(expected, rel=1e-4))

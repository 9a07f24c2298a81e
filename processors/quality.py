"""Quality control, the same for history and stream. It drops values, never rows.

Limits judge each value alone, on arrival. Spikes and stuck sensors are judged on the hours before,
whenever a series is read, so that the verdict does not depend on the order of arrival.
"""

from typing import NamedTuple

import numpy as np

from processors.arrays import Floats, Mask
from processors.variables import Conversion, parse, to_canonical

LOOKBACK_H = 24
SENTINELS = (-9999.0, -999.9, -999.0, -99.9, -99.0, 99999.0, 999999.0)


class Rule(NamedTuple):
    low: float
    high: float
    step: float = np.inf  # a value this far from both of the two before it is a spike
    can_stick: bool = False  # whether a day without any change shows a dead sensor
    sentinels: tuple[float, ...] = ()  # inside the limits, yet never a measurement
    real: tuple[float, ...] = ()  # sentinels elsewhere, but ordinary values of this quantity


# Fog, dust and smoke arrive within minutes, so visibility and particles have no step limit. Ceilings, calm,
# saturation, dry days and detection floors last for days, so those quantities cannot stick.
_NINES = (999.9, 9999.0)
RULES = {
    "visibility": Rule(0, 200_000),
    "temperature": Rule(-100, 60, step=20, can_stick=True),
    "dewpoint": Rule(-120, 40, step=25, can_stick=True),
    "relative_humidity": Rule(0, 110),
    "specific_humidity": Rule(-0.001, 0.05),
    "pressure": Rule(300, 1100, step=15, can_stick=True),
    "sea_level_pressure": Rule(850, 1100, step=15, can_stick=True),
    "wind_speed": Rule(0, 150),
    "wind_direction": Rule(0, 360),
    "wind_u": Rule(-150, 150),
    "wind_v": Rule(-150, 150),
    "precipitation": Rule(0, 400),
    "cloud_cover": Rule(0, 100.5),
    "solar_radiation": Rule(-20, 1600),
    "pm25": Rule(-15, 10_000, can_stick=True, sentinels=_NINES),
    "pm10": Rule(-15, 50_000, can_stick=True, sentinels=_NINES),
    "no2": Rule(-15, 4000, sentinels=_NINES),
    "o3": Rule(-15, 2000, sentinels=_NINES),
    "so2": Rule(-15, 8000, sentinels=_NINES),
    "co": Rule(-500, 120_000),
    "aod": Rule(-0.1, 10),
    "geopotential_height": Rule(-1500, 90_000, real=(-99.9, -99.0)),
    "boundary_layer_height": Rule(0, 10_000),
    "friction_velocity": Rule(0, 10),
    "dust": Rule(0, 500_000),
}
_ANY_FINITE = Rule(-1e30, 1e30)
_DETECTION_FLOOR_UGM3 = 10


def _rule(name: str) -> Rule:
    variable = parse(name)
    return RULES[variable.quantity] if variable else _ANY_FINITE


def impossible(name: str, values: Floats) -> dict[str, Mask]:
    """Which values of a canonical variable no instrument can have measured, by cause."""
    rule = _rule(name)
    sentinel = _sentinel(rule, values)
    if rule is _ANY_FINITE:
        sentinel &= values < 0  # an unknown quantity, such as a pressure in Pa, may really be 99999
    return {"sentinel": sentinel, "out_of_range": _out_of_range(rule, values) & ~sentinel}


def checked(name: str, values: Floats) -> tuple[str, Floats, dict[str, Mask]]:
    """A variable in any known unit: its canonical name, its possible values, and `impossible`'s verdict."""
    conversion = to_canonical(name) or Conversion(name)
    given = values
    if conversion.name != name:
        with np.errstate(over="ignore"):
            values = np.round(given.astype(float) * conversion.scale + conversion.offset, 9)
        # A sentinel is written in the file's unit, but 99999 Pa is a real pressure
        sentinel = _sentinel(_rule(name), given) & ((given < 0) | (not name.endswith("_pa")))
        faults = {"sentinel": sentinel, "out_of_range": _out_of_range(_rule(name), values) & ~sentinel}
    else:
        faults = impossible(name, values)
    dropped = faults["sentinel"] | faults["out_of_range"]
    return conversion.name, np.where(dropped, np.nan, values) if dropped.any() else values, faults


def _sentinel(rule: Rule, values: Floats) -> Mask:
    codes = [code for code in (*SENTINELS, *rule.sentinels) if code not in rule.real]
    return np.isin(values, np.array(codes, values.dtype))


def _out_of_range(rule: Rule, values: Floats) -> Mask:
    return (values < rule.low) | (values > rule.high)


def suspect(name: str, series: Floats) -> dict[str, Mask]:
    """Which hourly values (hours on the last axis) the `LOOKBACK_H` hours before them discredit, by cause."""
    rule = _rule(name)
    causes = {}
    if np.isfinite(rule.step):
        causes["spike"] = _spikes(series, rule.step)
    if rule.can_stick:
        causes["stuck"] = _stuck(series)
        if name.endswith("_ugm3"):
            causes["stuck"] &= series > _DETECTION_FLOOR_UGM3
    return causes


def screened(name: str, series: Floats) -> Floats:
    """The series with its suspect values missing."""
    for dropped in suspect(name, series).values():
        if dropped.any():
            series = np.where(dropped, np.nan, series)
    return series


def _spikes(series: Floats, step: float) -> Mask:
    spike = np.zeros(series.shape, bool)
    now = series[..., 2:]
    spike[..., 2:] = (np.abs(now - series[..., 1:-1]) > step) & (np.abs(now - series[..., :-2]) > step)
    return spike


def _stuck(series: Floats) -> Mask:
    unchanged = np.zeros(series.shape, bool)
    unchanged[..., 1:] = series[..., 1:] == series[..., :-1]
    span = 1
    while span < LOOKBACK_H:  # each pass doubles the run of hours that `unchanged` speaks for
        shift = min(span, LOOKBACK_H - span)
        unchanged[..., shift:] &= unchanged[..., :-shift].copy()
        unchanged[..., :shift] = False
        span += shift
    return unchanged

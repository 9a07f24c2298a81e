"""The station's last ten days: levels, trends and daily cycles of the target, the weather and pollutants."""

import numpy as np

from processors import moisture
from processors.arrays import Floats, last_known, mean_of_known
from processors.features import Named
from processors.features.series import ago, at_valid_hour, change, logged, mean, smoothed_cycle
from processors.features.view import CURRENT_H, View
from processors.state.history import PAST_H
from processors.variables import POLLUTANTS

_DAY_H = 24 + CURRENT_H  # enough to find the value that was current a day ago
_WEATHER_H = 120


def features(view: View) -> Named:
    yield from _target(view)
    yield from _air(view)
    yield from _pressure_and_wind(view)
    yield from _particles(view)


def _target(view: View) -> Named:
    variable = view.target.variable
    reported = view.past(variable, PAST_H)
    series = view.target.express(reported, view.ceiling[:, None])
    latest = last_known(series)
    yield "latest", latest
    yield "latest_age_h", np.where(np.isnan(latest), np.nan, np.argmax(~np.isnan(series[:, ::-1]), axis=1))
    yield "mean_24h", mean(series, 24)
    yield "mean_240h", (level := mean(series, PAST_H))
    yield "usual_departure", at_valid_hour(view, smoothed_cycle(series) - level[:, None])

    logs = logged(variable, reported[:, -24:])
    yield f"{variable}:log", ago(logs, 0)
    for hours in (1, 2, 3, 6):
        yield f"{variable}:change_{hours}h", change(logs, hours)
    for hours in (6, 24):
        yield f"{variable}:log_mean_{hours}h", mean(logs, hours)
    yield f"{variable}:unrest_6h", mean_of_known(np.abs(np.diff(logs[:, -7:])))


def _air(view: View) -> Named:
    if not {"temperature_c", "dewpoint_c"} <= set(view.inputs):
        return
    temperature, dewpoint = (view.past(name, _WEATHER_H) for name in ("temperature_c", "dewpoint_c"))
    for name, series in (("temperature_c", temperature), ("dewpoint_c", dewpoint)):
        for hours in (1, 3, 24):
            yield f"{name}:change_{hours}h", change(series, hours)
        yield f"{name}:anomaly", mean(series, 24) - mean(series, _WEATHER_H)
    yield "dewpoint_c:change_9h", change(dewpoint, 9)
    day = temperature[:, -24:]
    yield "temperature_c:range_24h", np.fmax.reduce(day, axis=1) - np.fmin.reduce(day, axis=1)
    spread = _compressed(day - dewpoint[:, -24:])
    yield "spread", ago(spread, 0)
    yield "spread:change_2h", change(spread, 2)
    for hours in (6, 24):
        yield f"spread:mean_{hours}h", mean(spread, hours)

    # If the air keeps its moisture and the temperature follows its usual day, how near saturation will it be?
    cycle = smoothed_cycle(temperature)
    expected = cycle + (ago(temperature, 0) - cycle[:, -1])[:, None]
    dew = mean(dewpoint, 3)[:, None]
    yield "spread:expected", at_valid_hour(view, _compressed(expected - dew))
    if view.target.variable == "visibility_m":
        growth = _swelling(moisture.relative_humidity_pct(expected, dew))
        growth -= _swelling(view.own("relative_humidity_pct"))[:, None]
        dried = logged("visibility_m", view.own("visibility_m"))[:, None]
        yield "visibility_m:swollen", at_valid_hour(view, dried - growth)


def _compressed(spread_c: Floats) -> Floats:
    """Stretches the last degrees before saturation, where fog is decided."""
    compressed: Floats = np.arcsinh(spread_c)
    return compressed


def _swelling(humidity_pct: Floats) -> Floats:
    """The logarithm of how much humidity raises aerosol extinction, as (1 − RH)^−0.6."""
    return np.float32(-0.6) * np.log(1 - np.minimum(humidity_pct, 97) / 100)


def _pressure_and_wind(view: View) -> Named:
    for name in ("pressure_hpa", "sea_level_pressure_hpa"):
        if name in view.inputs:
            series = view.past(name, _WEATHER_H)
            for hours in (3, 12, 24):
                yield f"{name}:change_{hours}h", change(series, hours)
            yield f"{name}:anomaly", ago(series, 0) - mean(series, _WEATHER_H)
    for name in ("wind_speed_ms", "wind_u_ms", "wind_v_ms", "cloud_cover_pct"):
        if name in view.inputs:
            series = view.past(name, 24)
            for hours in (4, 24):
                yield f"{name}:mean_{hours}h", mean(series, hours)
    if "precipitation_mm" in view.inputs:
        rain = view.past("precipitation_mm", 24)
        for hours in (3, 24):
            yield f"precipitation_mm:sum_{hours}h", logged("precipitation_mm", np.nansum(rain[:, -hours:], 1))


def _particles(view: View) -> Named:
    for name in POLLUTANTS:
        if name in view.inputs and name != view.target.variable:
            logs = logged(name, view.past(name, _DAY_H))
            yield f"{name}:log", ago(logs, 0)
            yield f"{name}:change_1h", change(logs, 1)
            yield f"{name}:above_24h", ago(logs, 0) - mean(logs, 24)

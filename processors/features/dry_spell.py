"""For dust: the grades of the last ten days, here and nearby, and the weather that ends or starts a spell."""

import numpy as np

from processors.arrays import Floats, last_known, mean_of_known
from processors.features import Named
from processors.features.view import View
from processors.state.history import PAST_H
from processors.targets import is_wet

TRENDS = (
    "pressure_hpa",
    "temperature_c",
    "dewpoint_c",
    "relative_humidity_pct",
    "wind_speed_ms",
    "pm10_ugm3",
)


def features(view: View) -> Named:
    visibility = view.past("visibility_m", PAST_H)
    grade = view.target.express(visibility, view.ceiling[:, None])
    wet = is_wet(view.past("relative_humidity_pct", PAST_H), view.past("precipitation_mm", PAST_H))
    dry_grade = np.where(wet, np.nan, grade)
    yield "grade:last_dry", last_known(dry_grade)
    for hours in (6, 24, 72, PAST_H):
        yield f"grade:dry_mean_{hours}h", mean_of_known(dry_grade[:, -hours:])
    for hours in (3, 12, 24, 72, PAST_H):
        yield f"visibility_m:mean_{hours}h", mean_of_known(visibility[:, -hours:])
    yield "visibility_m:max_24h", np.fmax.reduce(visibility[:, -24:], axis=1)
    yield "visibility_m:min_24h", np.fmin.reduce(visibility[:, -24:], axis=1)
    yield "visibility_m:change_3h", visibility[:, -1] - visibility[:, -4]
    yield "visibility_m:change_24h", _daily_change(visibility)
    yield "visibility_m:last_at_this_hour", _at_valid_hour(view, visibility[:, -24:])
    yield "grade:dry_mean_at_this_hour", _at_valid_hour(view, dry_grade)
    yield (
        "relative_humidity_pct:mean_at_this_hour",
        _at_valid_hour(view, view.past("relative_humidity_pct", 72)),
    )
    for name in TRENDS:
        if name in view.inputs:
            past = view.past(name, PAST_H)
            yield f"{name}:change_24h", _daily_change(past)
            yield f"{name}:anomaly", mean_of_known(past[:, -24:]) - mean_of_known(past)
    if view.neighbours.size:
        nearby = view.nearby("visibility_m")
        yield "visibility_m:nearest_neighbours", mean_of_known(nearby[:, :3])
        yield "visibility_m:all_neighbours", mean_of_known(nearby)


def _daily_change(past: Floats) -> Floats:
    """The last three hours against the same hours a day before, so that the daily cycle cancels."""
    return mean_of_known(past[:, -3:]) - mean_of_known(past[:, -27:-24])


def _at_valid_hour(view: View, whole_days: Floats) -> Floats:
    """The mean at each lead's time of day [case, lead]."""
    by_hour = mean_of_known(whole_days.reshape(len(whole_days), -1, 24), axis=1)
    return np.take_along_axis(by_hour, np.broadcast_to((view.leads - 1) % 24, view.shape), axis=1)

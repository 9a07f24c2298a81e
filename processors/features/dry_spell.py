"""For dust: the grades of the last ten days, here and nearby, and the weather that ends or starts a spell."""

import numpy as np

from processors.arrays import last_known, mean_of_known
from processors.features import Named
from processors.features.series import at_valid_hour, change, daily_cycle, mean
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
NEAREST = 3


def features(view: View) -> Named:
    visibility, humidity = view.past("visibility_m", PAST_H), view.past("relative_humidity_pct", PAST_H)
    wet = is_wet(humidity, view.past("precipitation_mm", PAST_H))
    dry_grade = np.where(wet, np.nan, view.target.express(visibility, view.ceiling[:, None]))
    yield "dry_grade", last_known(dry_grade)
    for hours in (6, 24, 72, PAST_H):
        yield f"dry_grade:mean_{hours}h", mean(dry_grade, hours)
    for hours in (3, 12, 24, 72, PAST_H):
        yield f"visibility_m:mean_{hours}h", mean(visibility, hours)
    yield "visibility_m:highest_24h", np.fmax.reduce(visibility[:, -24:], axis=1)
    yield "visibility_m:lowest_24h", np.fmin.reduce(visibility[:, -24:], axis=1)
    for hours in (3, 24):
        yield f"visibility_m:change_{hours}h", change(visibility, hours)
    yield "visibility_m:day_before", at_valid_hour(view, visibility[:, -24:])
    yield "dry_grade:usual", at_valid_hour(view, daily_cycle(dry_grade))
    yield "relative_humidity_pct:usual", at_valid_hour(view, daily_cycle(humidity[:, -72:]))
    for name in TRENDS:
        if name in view.inputs:
            past = view.past(name, PAST_H)
            yield f"{name}:change_24h", change(past, 24)
            yield f"{name}:anomaly", mean(past, 24) - mean(past, PAST_H)
    if view.neighbours.size:
        nearby = view.nearby("visibility_m")
        yield "visibility_m:nearest_neighbours", mean_of_known(nearby[:, :NEAREST])
        yield "visibility_m:all_neighbours", mean_of_known(nearby)

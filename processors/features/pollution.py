"""For PM2.5: its recent course, how it stands against neighbours, and the trends of other readings.

Few and smooth, for a small network that cannot pick its own inputs as a tree does.
"""

from processors.arrays import mean_of_known
from processors.features import Named
from processors.features.series import change, mean
from processors.features.view import CURRENT_H, View
from processors.state.history import PAST_H
from processors.variables import POLLUTANTS

WEATHER_TRENDS = ("dewpoint_c", "pressure_hpa", "temperature_c", "wind_speed_ms", "wind_v_ms")
NEAREST = 3


def features(view: View) -> Named:
    name = view.target.variable
    past = view.past(name, PAST_H)
    for hours in (1, 3):
        yield f"{name}:change_{hours}h", change(past, hours)
    for hours in (24, PAST_H):
        yield f"{name}:above_mean_of_{hours}h", view.now - mean(past, hours)
    if view.neighbours.size:
        series, position = view.nearby_past(name, 1 + CURRENT_H)
        level, trend = view.nearby(name), change(series, 1)[position]
        yield f"{name}:all_neighbours", mean_of_known(level)
        for which, count in (("nearest", NEAREST), ("all", None)):
            yield f"{name}:above_{which}_neighbours", view.now - mean_of_known(level[:, :count])
            yield f"{name}:change_at_{which}_neighbours", mean_of_known(trend[:, :count])
    for others, hours in ((POLLUTANTS, 1), (WEATHER_TRENDS, 3)):
        for other in others:
            if other != name and other in view.inputs:
                yield f"{other}:change_{hours}h", change(view.past(other, hours + CURRENT_H), hours)

"""For PM2.5: its recent course, how it stands against neighbours, and the trends of other readings.

Few and smooth, for a small network that cannot pick its own inputs as a tree does.
"""

import numpy as np

from processors.arrays import mean_of_known
from processors.features import Named
from processors.features.view import View
from processors.variables import POLLUTANTS

TRENDS = (*POLLUTANTS[1:], "dewpoint_c", "pressure_hpa", "temperature_c", "wind_speed_ms", "wind_v_ms")


def features(view: View) -> Named:
    name = view.target.variable
    past = view.past(name, 240)
    for hours in (1, 3):
        yield f"{name}:change_{hours}h", past[:, -1] - past[:, -1 - hours]
    for hours in (24, 240):
        yield f"{name}:above_mean_of_{hours}h", view.now - mean_of_known(past[:, -hours:])
    if view.neighbours.size:
        nearby = view.nearby(name)
        yield f"{name}:all_neighbours", mean_of_known(nearby)
        yield f"{name}:above_nearest_neighbours", view.now - mean_of_known(nearby[:, :3])
        yield f"{name}:above_all_neighbours", view.now - mean_of_known(nearby)
        around = np.stack(
            [
                view.history.read(name, view.cases._replace(station=each), range(-1, 1))
                for each in view.neighbours.T
            ],
            axis=-1,
        )
        change = around[:, 1] - around[:, 0]
        yield f"{name}:change_at_nearest_neighbours", mean_of_known(change[:, :3])
        yield f"{name}:change_at_all_neighbours", mean_of_known(change)
    for other in TRENDS:
        if other in view.inputs:
            recent = view.past(other, 4)
            hours = 1 if other in POLLUTANTS else 3
            yield f"{other}:change_{hours}h", recent[:, -1] - recent[:, -1 - hours]

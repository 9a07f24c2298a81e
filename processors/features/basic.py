"""Place, time, current weather, pollutants and AOD, and NWP at the valid hour."""

import numpy as np

from processors.features import Named
from processors.features.sun import YEAR_H
from processors.features.view import View
from processors.state.records import RUN_HOUR


def features(view: View) -> Named:
    yield "lead_h", view.leads.astype(np.float32)
    yield "now", view.now
    yield "ceiling", view.ceiling
    for field in ("latitude", "longitude", "elevation_m"):
        yield field, view.site(field)
    yield "solar_hour", (view.valid_hour % 24 + view.site("longitude")[:, None] / 15) % 24
    yield "month", np.floor(view.cases.issue % YEAR_H / YEAR_H * 12)
    for name in view.reported:
        yield name, view.current(name)
    if view.has_nwp(view.target.variable):
        yield "raw", view.raw
    for model in view.models:
        yield f"{model}/lead_h", view.valid_hour - view.nwp(RUN_HOUR, model)
        for name in view.model_variables(model):
            yield f"{model}/{name}", view.nwp(name, model)

"""The time of day and of year, in forms that have no seam at midnight or New Year."""

import numpy as np

from processors.features import Named
from processors.features.view import View

YEAR_H = 365.2425 * 24
_TILT = np.radians(23.44)
_SOLSTICE_H = -10 * 24  # from New Year to the December solstice


def features(view: View) -> Named:
    year = (2 * np.pi * ((view.cases.issue - _SOLSTICE_H) % YEAR_H) / YEAR_H).astype(np.float32)
    yield "season_cos", np.cos(year)
    yield "season_sin", np.sin(year)
    declination, latitude = np.float32(-_TILT) * np.cos(year), np.radians(view.site("latitude"))
    noon = np.radians(15 * (view.cases.issue % 24 - 12).astype(np.float32) + view.site("longitude"))
    yield "issue_hour_cos", np.cos(noon)
    yield "issue_hour_sin", np.sin(noon)
    angle = noon[:, None] + np.radians(15 * view.leads.astype(np.float32))
    yield "hour_sin", np.sin(angle)
    mean, swing = np.sin(latitude) * np.sin(declination), np.cos(latitude) * np.cos(declination)
    yield "sun_height", mean[:, None] + swing[:, None] * np.cos(angle)  # the sine of its elevation
    yield "lead_h:log", np.log(view.leads.astype(np.float32))

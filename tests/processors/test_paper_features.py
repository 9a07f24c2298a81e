"""The BFM paper's features, on a network small enough to check by eye."""

import numpy as np

from processors import features, flags
from processors.features.view import View
from processors.state import records
from processors.state.history import Cases
from processors.state.timeline import Arrivals, Timeline
from processors.stations import Network, Station
from processors.targets import TARGETS

ISSUE = 480_000
NETWORK = Network([Station(f"S{i}", 50, i * i / 10) for i in range(7)])


def history():
    """Visibility is 1000 × station + age². Station 2 is silent, and only station 3 measures PM2.5."""
    station, age = (each.ravel() for each in np.meshgrid([0, 1, 3, 4, 5, 6], np.arange(100)))
    values = {
        "visibility_m": 1000.0 * station + age**2,
        "pm25_ugm3": np.where(station == 3, 20.0 + age, np.nan),
    }
    values["aod_550"] = np.where(age == 30, 0.5, np.nan)
    reports = records.reports(station, (ISSUE - age) * 3600, age < 0, values)
    lead = np.arange(12)
    levels = {
        "temperature_c": 10.0 + lead,
        "temperature_850hpa_c": 4.0 + 0 * lead,
        "temperature_500hpa_c": -20.0 + 0 * lead,
    }
    run = records.runs("wrf", 0 * lead, 0 * lead + ISSUE - 6, lead, levels)
    return Timeline([Arrivals(reports, reports.hour), Arrivals(run, 0 * lead + ISSUE)], len(NETWORK))


def view(station, leads=(1, 2)):
    cases = Cases(np.array([station]), np.array([ISSUE]))
    return View(
        history(), NETWORK, TARGETS["visibility"], sorted(history().variables), cases, np.array([leads])
    )


def test_values():
    built = features.build(view(0), ["gradients"])
    wanted = {
        "visibility_m:change_0h_ago": [-1, -1],
        "visibility_m:change_23h_ago": [23**2 - 24**2] * 2,
        "visibility_m:lag_96h": [96**2] * 2,
        "visibility_m:neighbour_1": [1000, 1000],
        "visibility_m:neighbour_2": [3000, 3000],
        "visibility_m:neighbour_4": [5000, 5000],
        "pm25_ugm3": [20, 20],
        "pm25_ugm3:lag_24h": [44, 44],
        "aod_550": [0.5, 0.5],
        "wrf/lead_h": [7, 8],
        "wrf/temperature_c": [17, 18],
        "wrf/temperature_850hpa_c:minus_surface": [-13, -14],
        "wrf/temperature_500hpa_c:minus_850hpa": [-24, -24],
    }
    assert {name: built[name][0].tolist() for name in wanted} == wanted


def raised(view, usual_age=18):
    return [*flags.names(int(flags.missing_inputs(view, {"wrf": usual_age})[0]))]


def test_flags_name_what_is_missing():
    assert raised(view(0)) == ["borrowed_pollutants"]
    assert raised(view(0, leads=(1, 9)), usual_age=5) == ["borrowed_pollutants", "partial_nwp", "late_nwp"]
    assert raised(view(2)) == ["no_report", "no_weather", "borrowed_pollutants", "no_aod", "no_nwp"]

"""The physics group on made model columns, whose answers are known."""

import numpy as np
import pytest

from processors import features
from processors.features.view import View
from processors.state.derived import Derived
from processors.state.history import Cases
from processors.state.records import RUN_HOUR
from processors.stations import Network, Station
from processors.targets import TARGETS

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# Two stations: one at sea level, one on a plateau. The air is at 7 °C all the way up.
NETWORK = Network(
    [Station("low", 40, 90), Station("high", 41, 90, roughness_length_m=0.1, grain_diameter_um=250)]
)
WINDS = {
    "": 5,
    "_50m": 7,
    "_120m": 9,
    "_1000hpa": 9,
    "_925hpa": 16,
    "_850hpa": 11,
    "_700hpa": 8,
    "_500hpa": 20,
}
COLUMN = {
    RUN_HOUR: 0,
    "pressure_hpa": (1010, 900),
    "precipitation_mm": 2,
    "geopotential_height_1000hpa_m": 80,
    "geopotential_height_500hpa_m": 5700,
    **{f"wind_u{level}_ms": speed for level, speed in WINDS.items()},
    **{f"wind_v{level}_ms": 0 for level in WINDS},
    **{f"temperature{level}_c": 6.85 for level in WINDS if not level.endswith("m")},
    **{f"specific_humidity{level}_kgkg": 0.001 for level in WINDS if not level.endswith("m")},
}


class Steady:
    def __init__(self, values):
        self.variables = values

    def read(self, name, cases, hours):
        by_station = np.broadcast_to(np.float32(self.variables.get(name, np.nan)), 2)
        return np.repeat(by_station[cases.station, None], len(hours), axis=1)


def built(column=COLUMN, arrived=True, **reports):
    values = {f"m/{name}": value for name, value in column.items()} | reports
    inputs, history = sorted(Derived(Steady(values)).variables), Derived(Steady(values if arrived else {}))
    view = View(
        history, NETWORK, TARGETS["dust"], inputs, Cases(np.arange(2), np.zeros(2, int)), np.array([[1, 2]])
    )
    made = features.build(view, ["physics"])
    return {name: made[name][:, 0].tolist() for name in made.names if ":" in name}


def near(*values):
    return pytest.approx(list(values), rel=2e-3, nan_ok=True)


def test_surface_constants_come_from_the_station():
    found = built({}, wind_speed_ms=10, precipitation_mm=0.5)
    assert found["emission:friction_velocity"] == near(4 / np.log(1000), 4 / np.log(100))
    assert found["emission:threshold_friction_velocity"] == near(0.2371, 0.2780)
    assert found["emission:sand_flux_over_24h"] == near(*found["emission:sand_flux"])
    assert found["scavenging:washout_over_6h"] == near(0.5, 0.5)


def test_a_model_column():
    found = built()
    assert found["m/emission:low_level_shear"] == near(4, 4)  # 120 m is nearest to 100 m
    assert found["m/scavenging:washout"] == near(2, 2)
    # In isothermal air, heights are 8201 m × ln(p₀ / p), and N² is g² / (cp T).
    assert found["m/transport:low_level_jet_height"] == near(8201 * np.log(1010 / 925), np.nan)
    assert found["m/transport:low_level_jet_speed"] == near(16, 0)
    assert found["m/mixing:static_stability_to_700hpa"] == near(3.417e-4, 3.417e-4)
    assert found["m/transport:precipitable_water"] == near(51 / 9.80665, 40 / 9.80665)
    assert (
        0 < min(found["m/mixing:boundary_layer_height"]) < max(found["m/mixing:boundary_layer_height"]) < 800
    )


def test_levels_below_the_ground_are_missing():
    found = built()
    assert found["m/transport:thickness"] == near(5620, np.nan)
    assert np.isnan(found["m/mixing:richardson_number_to_925hpa"]).tolist() == [False, True]
    from_925_hpa, from_the_ground = 5 / (8201 * np.log(925 / 850)), 6 / (8201 * np.log(900 / 850))
    assert found["m/mixing:squared_shear_to_850hpa"] == near(from_925_hpa**2, from_the_ground**2)


def test_the_stations_barometer_finds_the_ground_if_the_model_has_none():
    column = {name: value for name, value in COLUMN.items() if name != "pressure_hpa"}
    np.testing.assert_equal(built(column, pressure_hpa=(1010, 900)), built())


def test_with_no_run_the_same_features_are_there_and_missing():
    found = built(arrived=False)
    assert list(found) == list(built())
    assert [name for name in found if not np.isnan(found[name]).all()] == [
        "m/emission:threshold_friction_velocity"
    ]

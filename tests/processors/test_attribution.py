from types import SimpleNamespace

import numpy as np
import pytest

from model_store.features import Features
from processors.attribution import Driver, explain
from processors.feature_words import describe, is_compressed, mechanism
from tests import simulated


@pytest.mark.parametrize(
    ("name", "group", "phrase"),
    [
        ("gfs/emission:friction_velocity", "emission", "friction velocity (gfs forecast)"),
        ("gfs/mixing:richardson_number_to_850hpa", "mixing", "Richardson number to 850 hPa (gfs forecast)"),
        ("gfs/temperature_850hpa_c", "nwp", "temperature at 850 hPa (gfs forecast)"),
        ("gfs/wind_u_100m_ms:minus_10m", "nwp", "westerly wind at 100 m less that at 10 m (gfs forecast)"),
        ("pm25_ugm3:neighbour_2", "neighbours", "PM2.5 at neighbour 2"),
        ("pm10_ugm3:change_3h", "pollutants", "change in PM10 over 3 h"),
        ("visibility_m:lag_24h", "recent values", "visibility 24 h ago"),
        ("dewpoint_c", "weather", "dew point"),
        ("aod_550", "pollutants", "aerosol optical depth"),
        ("nwp/visibility_m:error", "nwp", "error in visibility (NWP forecast)"),
        ("visibility_m:slope_east", "neighbours", "eastward rise of visibility across the region"),
        ("solar_hour", "place and time", "time of day"),
        ("some_{new}_thing:odd_6h", "other", "some {new} thing: odd 6 h"),
    ],
)
def test_names_get_a_group_and_a_phrase(name, group, phrase):
    assert (mechanism(name), describe(name)) == (group, phrase)


@pytest.mark.parametrize(
    ("model", "target"), [("fusion", "visibility"), ("bfm", "visibility"), ("pgml", "dust")]
)
def test_a_value_of_visibility_is_in_metres_unless_it_is_called_compressed(model, target):
    version, examples = simulated.trained(model, target)
    names = [name for name in version.learner.features if "visibility_m" in name]
    small = [name for name in names if np.nanmax(np.abs(examples.features[name])) < 50]
    assert len(names) > 5
    assert small == [name for name in names if is_compressed(name, version.learner.feature_groups)]


def explained():
    names = ["emission:sand_flux", "gfs/emission:sand_flux", "dewpoint_c", "month"]
    learner = SimpleNamespace(
        features=names,
        feature_groups=("physics",),
        contributions=lambda _: np.array([[-3.0, 1, 2, 0], [1, 1, 0, 2]]),
    )
    return explain(learner, Features({"emission:sand_flux": np.array([0.5, 0.0])}, (2,)))


def test_groups_sum_their_features():
    assert explained().group_shares() == pytest.approx(
        {"emission": 0.6, "weather": 0.2, "place and time": 0.2}
    )


def test_drivers_are_the_largest_either_way():
    assert explained().drivers(0, count=2) == [
        Driver("emission:sand_flux", "sand flux", "emission", 0.5, -3),
        Driver("dewpoint_c", "dew point", "weather", None, 2),
    ]
    assert len(explained().drivers(0)) == 3


def test_a_model_that_cannot_say_gives_none():
    assert explain(SimpleNamespace(contributions=lambda _: None), Features({}, (1,))) is None

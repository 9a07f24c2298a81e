"""Each formula against a value worked by hand, and against MetPy where it has the quantity."""

import metpy.calc
import numpy as np
import pytest
from metpy.units import units
from numpy.testing import assert_allclose

from processors import moisture
from processors.physics import air, emission, mixing, transport
from processors.physics.scavenging import scavenging_index

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
nan = np.nan


def of(*values):
    return np.array(values, float)


def test_friction_velocity():
    # 0.4 × 10 / ln(1000), 0.4 × 10 / ln(8 / 0.1), and an anemometer inside the canopy.
    found = emission.friction_velocity(of(10, 10, 10), 10, of(0.01, 0.1, 1), of(0, 2, 9.5))
    assert_allclose(found, [0.57906, 0.91282, nan], rtol=1e-4)


def test_the_threshold_is_least_for_fine_sand():
    # At 100 µm: √(0.0123 × (2.5988 + 3) / 1.225).
    fine, sand, coarse = emission.threshold_friction_velocity(of(10e-6, 100e-6, 1000e-6), 1.225)
    assert sand == pytest.approx(0.2371, abs=1e-4)
    assert fine > sand < coarse


def test_sand_flux_starts_at_the_threshold():
    # 1.225 / 9.80665 × 0.5 × (0.25 − 0.09)
    assert_allclose(emission.sand_flux(of(0.2, 0.3, 0.5, nan), 0.3, 1.225), [0, 0, 0.0099932, nan], rtol=1e-4)


def test_shear_is_a_vector_difference():
    assert_allclose(emission.low_level_shear(of(1, 5), of(1, 0), of(4, -5), of(5, 0)), [5, 10])


def test_scavenging():
    assert_allclose(scavenging_index(of(2, -0.01, nan), coefficient=0.3), [0.6, 0, nan])


def test_stability_by_layer_steps_over_a_missing_level():
    height, theta = of(0, nan, 1000, 2000), of(298, nan, 302, 302)
    buoyancy = mixing.buoyancy_frequency_squared(height, theta)
    shear = mixing.shear_squared(height, of(0, nan, 6, 6), of(0, nan, 8, 8))
    assert_allclose(buoyancy, [nan, nan, 1.30755e-4, 0], rtol=1e-5)  # 9.80665 / 300 × 0.004
    assert_allclose(shear, [nan, nan, 1e-4, 0])
    assert_allclose(mixing.richardson_number(buoyancy, shear), [nan, nan, 1.30755, 0], rtol=1e-5)


def test_a_layer_matches_metpy_at_its_middle():
    height, theta, u, v = of(500, 1000, 1500), of(295, 297, 299), of(2, 5, 8), of(1, -1, -3)
    buoyancy = mixing.buoyancy_frequency_squared(height[::2], theta[::2])
    richardson = mixing.richardson_number(buoyancy, mixing.shear_squared(height[::2], u[::2], v[::2]))
    profile, winds = (height * units.m, theta * units.K), (u * units("m/s"), v * units("m/s"))
    assert buoyancy[1] == pytest.approx(metpy.calc.brunt_vaisala_frequency_squared(*profile)[1].m)
    assert richardson[1] == pytest.approx(metpy.calc.gradient_richardson_number(*profile, *winds)[1].m)


def test_boundary_layer_height():
    # Ri_b is 0 at 500 m and 9.80665 × 3 × 1000 / (300 × 100) = 0.98067 at 1000 m. The second is neutral.
    height = np.tile(of(0, 500, nan, 1000, 2000)[:, None], 2)
    theta = np.column_stack([of(300, 300, nan, 303, 320), np.full(5, 300)])
    u = np.tile(of(2, 7, nan, 12, 12)[:, None], 2)
    found = mixing.boundary_layer_height(height, theta, u, 0 * u)
    assert_allclose(found, [500 + 500 * 0.25 / 0.980665, nan])


@pytest.mark.parametrize(
    ("speeds", "jet"),
    [
        ((4, 9, 15, 12, 9, 30), (600, 15)),
        ((4, 9, 15, 12, 10, 5), (nan, 0)),  # falls off only above 3 km
        ((4, 9, 11, 4, 3, 30), (nan, 0)),  # too weak
        ((4, 16, 15, 8, 8, 30), (nan, 0)),  # the peak is below 200 m
        ((4, 9, 13, 15, 20, 5), (nan, 0)),  # still rising at 1500 m
        ((4, 9, 13, 15, nan, 8), (1400, 15)),
        ((4, 9, nan, nan, 9, 30), (nan, nan)),
    ],
)
def test_low_level_jet(speeds, jet):
    height = of(10, 100, 600, 1400, 2900, 5600)
    assert_allclose(transport.low_level_jet(height, of(*speeds)), jet)
    assert_allclose(transport.low_level_jet(height[::-1], of(*speeds)[::-1]), jet)


def test_precipitable_water_by_hand():
    # (0.008 × 15000 + 0.0035 × 35000) / 9.80665
    pressure = of(1000, 925, 850, 500)
    assert transport.precipitable_water_mm(pressure, of(0.01, nan, 0.006, 0.001)) == pytest.approx(24.7281)
    assert np.isnan(transport.precipitable_water_mm(pressure, of(0.01, nan, nan, nan)))


def test_heights_by_hand():
    # 29.2707 m/K × 280 K × ln(1000 / 850), and on by 29.2707 × 265 × ln(850 / 500).
    height = air.heights(of(1000, nan, 850, 500), of(285, nan, 275, 255))
    assert_allclose(height, [0, nan, 1331.97, 5447.9], rtol=1e-5)
    assert transport.thickness(height[0] + 110, height[3] + 110) == pytest.approx(5447.9, rel=1e-5)


def test_a_sounding_matches_metpy():
    pressure, dewpoint_c = of(1000, 925, 850, 700, 500), of(12, 8, 3, -9, -30)
    temperature = of(293, 289, 284, 274, 256)
    p, t, dewpoint = pressure * units.hPa, temperature * units.K, dewpoint_c * units.degC
    humidity = air.specific_humidity(pressure, moisture.vapour_pressure_hpa(dewpoint_c))
    virtual = air.virtual_temperature(temperature, humidity)
    mixing_ratio = metpy.calc.mixing_ratio_from_specific_humidity(humidity * units("kg/kg"))
    height = air.heights(pressure, virtual)
    pairs = [
        (humidity, metpy.calc.specific_humidity_from_dewpoint(p, dewpoint), 5e-3),
        (virtual, metpy.calc.virtual_temperature(t, mixing_ratio), 1e-6),
        (air.potential_temperature(pressure, temperature), metpy.calc.potential_temperature(p, t), 1e-6),
        (air.density(pressure, virtual), metpy.calc.density(p, t, mixing_ratio), 1e-5),
        (
            transport.thickness(height[0], height[-1]),
            metpy.calc.thickness_hydrostatic(p, t, mixing_ratio),
            1e-5,
        ),
        # MetPy integrates the mixing ratio, which is a little more than the specific humidity.
        (
            transport.precipitable_water_mm(pressure, humidity),
            metpy.calc.precipitable_water(p, dewpoint),
            0.01,
        ),
        (air.pressure_at(height, 1013.25), metpy.calc.height_to_pressure_std(height * units.m), 1e-3),
        (
            moisture.relative_humidity_pct(temperature - 273.15, dewpoint_c) / 100,
            metpy.calc.relative_humidity_from_dewpoint(t, dewpoint),
            5e-3,
        ),
    ]
    for ours, theirs, tolerance in pairs:
        assert_allclose(ours, theirs.m, rtol=tolerance)


def test_shear_matches_metpy():
    u, v = of(2, 6) * units("m/s"), of(-1, 4) * units("m/s")
    theirs = metpy.calc.bulk_shear(of(1000, 990) * units.hPa, u, v, depth=10 * units.hPa)
    assert emission.low_level_shear(2, -1, 6, 4) == pytest.approx(metpy.calc.wind_speed(*theirs).m)


def test_dew_point_inverts_relative_humidity():
    assert_allclose(moisture.dewpoint_c(of(25), moisture.relative_humidity_pct(of(25), of(-3))), [-3])

"""A simulated network, for the demo, tests and benchmarks. Nothing here is a real measurement.

Slow regional signals drive everything. Fog forms on calm, humid nights; haze builds in stagnant air and
swells with humidity; dust rises where the friction velocity passes a threshold. The NWP model sees the same
weather with a bias, and with an error that grows with lead.
"""

from datetime import datetime
from itertools import cycle

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from processors import moisture
from processors.arrays import Floats, Ints
from processors.stations import Network, Station
from processors.variables import AOD, POLLUTANTS, Kind
from streamer.arrivals import utc_times
from streamer.readers.records import Archive, Reading
from streamer.times import hour_of

MODEL = "simulated"
CEILING_M = 30_000
RUN_LEADS = np.arange(73)
RUN_EVERY_H = 12
_HEIGHTS_M = {1000: 110, 925: 770, 850: 1470, 700: 3020, 500: 5600}
_DRIVERS = ("warmth", "damp", "wind", "stagnation", "veer")
_PLACES = (
    "Harbour",
    "Airfield",
    "Old Town",
    "River Bend",
    "Salt Flat",
    "Dune Road",
    "North Pass",
    "Lakeside",
)

Fields = dict[str, Floats]  # each is [station, hour], or [station, run, lead]


def simulate(
    stations: int, days: int, end: datetime, *, seed: int = 0, runs: bool = True, levels: bool = True
) -> Archive:
    """An archive whose last reports are stamped `end`."""
    random = np.random.default_rng(seed)
    network = _network(stations, random)
    reported = days * 24
    hours = hour_of(end) + 1 + np.arange(-reported, len(RUN_LEADS))
    drivers = {
        name: 0.9 * _red_noise(random, (1, len(hours)), 40)
        + 0.45 * _red_noise(random, (stations, len(hours)), 10)
        for name in _DRIVERS
    }
    tables = _reports(
        network, hours[:reported], {name: each[:, :reported] for name, each in drivers.items()}, random
    )
    if runs:
        starts = np.flatnonzero(hours[:reported] % RUN_EVERY_H == 0)
        tables["nwp"] = _runs(network, hours, starts, drivers, levels, random)
    return Archive(network, Reading(tables))


def _network(count: int, random: np.random.Generator) -> Network:
    spread = 0.25 * np.sqrt(count)
    places = np.round(random.uniform(-1, 1, (count, 2)) * min(spread, 20) + (38, 5), 3).tolist()
    names = (f"{name} (simulated)" for name in cycle(_PLACES))
    return Network(
        [
            Station(f"SIM{number:02}", latitude, longitude, next(names), visibility_max_m=CEILING_M)
            for number, (latitude, longitude) in enumerate(places, start=1)
        ]
    )


def _red_noise(random: np.random.Generator, shape: tuple[int, ...], memory_h: float) -> Floats:
    keep = np.exp(-1 / memory_h)
    start = keep * random.standard_normal((*shape[:-1], 1))
    noise, _ = lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.standard_normal(shape), zi=start)
    return np.asarray(noise, np.float32)


def _surface(drivers: Fields, hours: Ints) -> Fields:
    warmth, damp, wind, stagnation, veer = (drivers[name] for name in _DRIVERS)
    sun = np.cos((hours % 24 - 14) * np.pi / 12).astype(np.float32)
    inland = (np.arange(len(warmth)) % len(_PLACES) >= 4).reshape(-1, *[1] * (warmth.ndim - 1))
    speed = np.exp(1.15 + 0.55 * wind + 0.2 * sun)
    temperature = 13 + 4 * warmth + 5 * sun
    spread = np.maximum(0.1, 6.5 + 3 * inland + 4 * sun - 3.5 * damp + 1.5 * wind)
    humidity = moisture.relative_humidity_pct(temperature, temperature - spread)
    rain = np.maximum(0, damp + 0.5 * wind - 1.6) * 3
    friction_velocity = 0.4 * speed / np.log(10 / 0.01)
    dust = 9000 * np.maximum(0, friction_velocity * (friction_velocity**2 - 0.27**2)) * (humidity < 70)
    smoke = np.exp(3.3 + 0.75 * stagnation - 0.3 * wind - 0.15 * sun) / (1 + rain)
    fog = 9 * np.maximum(0, 1 - spread / 1.2) * np.exp(-speed / 2.5)
    extinction_per_km = (
        0.06 + 0.003 * smoke / np.sqrt(1.03 - humidity / 100) + 0.0006 * dust + fog + 0.1 * rain
    )
    return {
        "visibility_m": np.minimum(CEILING_M, 3912 / extinction_per_km),
        "temperature_c": temperature,
        "dewpoint_c": temperature - spread,
        "pressure_hpa": 1016 + 4 * stagnation - 2 * wind,
        "wind_speed_ms": speed,
        "wind_direction_deg": (270 + 70 * veer) % 360,
        "precipitation_mm": rain,
        "pm25_ugm3": smoke + 0.08 * dust,
        "pm10_ugm3": 1.5 * smoke + dust,
    }


def _aloft(surface: Fields, drivers: Fields) -> Fields:
    speed, direction = surface["wind_speed_ms"], np.radians(surface["wind_direction_deg"])
    fields = {
        "wind_u_100m_ms": -1.3 * speed * np.sin(direction),
        "wind_v_100m_ms": -1.3 * speed * np.cos(direction),
    }
    for level, height in _HEIGHTS_M.items():
        km = height / 1000
        inversion = 2.5 * drivers["stagnation"] * np.exp(-km / 2)
        turned, stronger = direction + 0.15 * km, speed * (1.3 + 0.4 * km)
        fields |= {
            f"temperature_{level}hpa_c": 13 + 4 * drivers["warmth"] - 6 * km + inversion,
            f"specific_humidity_{level}hpa_kgkg": 0.006 * np.exp(0.25 * drivers["damp"] - km / 2.2),
            f"wind_u_{level}hpa_ms": -stronger * np.sin(turned),
            f"wind_v_{level}hpa_ms": -stronger * np.cos(turned),
            f"geopotential_height_{level}hpa_m": height + 8 * (surface["pressure_hpa"] - 1013),
        }
    return fields


def _reports(
    network: Network, hours: Ints, drivers: Fields, random: np.random.Generator
) -> dict[Kind, pd.DataFrame]:
    fields = _surface(drivers, hours)
    for name in ("visibility_m", "wind_speed_ms", "pm25_ugm3", "pm10_ugm3"):
        fields[name] = fields[name] * np.exp(0.08 * random.standard_normal(fields[name].shape))
    fields["visibility_m"] = np.minimum(CEILING_M, fields["visibility_m"]).round(-1)
    keys = {"station": np.repeat(network.ids, len(hours)), "time": utc_times(np.tile(hours, len(network)))}
    table = pd.DataFrame(
        keys | {name: values.ravel().astype(float).round(1) for name, values in fields.items()}
    )
    pollutants = [name for name in POLLUTANTS if name in table]
    has_monitor = np.repeat(np.arange(len(network)) % 4 != 3, len(hours))
    clear_noon = (table["time"].dt.hour == 12) & (table["precipitation_mm"] == 0)
    return {
        "observation": table.drop(columns=pollutants)[random.random(len(table)) > 0.01],
        "pollutant": table.loc[has_monitor, [*keys, *pollutants]],
        "aod": table.loc[clear_noon, list(keys)].assign(
            **{AOD: (table["pm10_ugm3"] ** 0.7 / 40).clip(0, 5).round(3)}
        ),
    }


def _runs(
    network: Network, hours: Ints, starts: Ints, drivers: Fields, levels: bool, random: np.random.Generator
) -> pd.DataFrame:
    valid = starts[:, None] + RUN_LEADS
    shape = len(network), *valid.shape
    error = 0.2 + 0.5 * RUN_LEADS / RUN_LEADS[-1]
    foreseen = {
        name: each[:, valid] + error * _red_noise(random, shape, 24) for name, each in drivers.items()
    }
    foreseen["damp"] -= 0.3
    foreseen["stagnation"] += 0.4
    fields = _surface(foreseen, hours[valid])
    if levels:
        fields |= _aloft(fields, foreseen)
    keys = {
        "model": MODEL,
        "station": np.repeat(network.ids, valid.size),
        "run_time": utc_times(np.broadcast_to(hours[starts, None], shape).ravel()),
        "lead_h": np.broadcast_to(RUN_LEADS, shape).ravel(),
    }
    rounded = {
        name: values.ravel().astype(float).round(5 if "kgkg" in name else 1)
        for name, values in fields.items()
    }
    return pd.DataFrame(keys | rounded)

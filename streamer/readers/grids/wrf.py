"""WRF and WRF-Chem output. The coordinate arrays of each time decide where its grid lies."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from processors.arrays import Floats
from processors.moisture import vapour_pressure_hpa
from processors.physics.air import GRAVITY, ZERO_C_K
from processors.quality import RULES
from streamer.readers.grids.errors import MAX_FIELDS, check_limit, incomplete
from streamer.readers.grids.netcdf_arrays import corners, text, whole
from streamer.readers.grids.quantities import PRESSURE_LEVELS_HPA, WHOLE, Level, conversion, screen_level
from streamer.readers.grids.samples import Field, Run, Samples
from streamer.readers.grids.stencil import Stencil, curvilinear

Found = tuple[str, Level, str, Floats]  # quantity, level, units, values at the corners
_MAX_LEVELS = 1000
_BASE_THETA_K, _KAPPA, _DRY_AIR_JKGK = 300.0, 2 / 7, 287.0
_WATER_TO_AIR = 0.622
_JET_HEIGHT_M = 100
_PLAIN = {  # variables with levels are taken on the lowest
    "T2": ("temperature", "K"),
    "U10": ("wind_u", "m/s"),
    "V10": ("wind_v", "m/s"),
    "PSFC": ("pressure", "Pa"),
    "PBLH": ("boundary_layer_height", "m"),
    "UST": ("friction_velocity", "m/s"),
    "SWDOWN": ("solar_radiation", "W/m2"),
    "AFWA_MSLP": ("sea_level_pressure", "Pa"),
    "PM2_5_DRY": ("pm25", "ug/m3"),
    "PM10": ("pm10", "ug/m3"),
    **{gas: (gas, "ppm") for gas in ("o3", "no2", "so2", "co")},
}
# Zero until the first time step computes them, which would read as dense fog or as perfectly clean air.
_DIAGNOSED = (
    "visibility",
    "boundary_layer_height",
    "sea_level_pressure",
    "solar_radiation",
    "pm25",
    "pm10",
    "aod",
)
_DUST_BINS = tuple(f"DUST_{size}" for size in range(1, 6))


class _Frame:
    """One output time, read at the stencil's points."""

    def __init__(self, dataset: Any, time: int, stencil: Stencil) -> None:
        self.dataset, self.time, self.stencil = dataset, time, stencil

    def has(self, *names: str) -> bool:
        return all(name in self.dataset.variables for name in names)

    def level(self, name: str, level: int = 0) -> Floats:
        """Winds lie on the faces of the cells, so each is the mean of two."""
        variable, stencil = self.dataset[name], self.stencil
        at = {"Time": self.time, "bottom_top": level, "bottom_top_stag": level}
        plane = variable.dimensions[-2:]
        values = corners(variable, at, plane, stencil)
        down, across = (dimension.endswith("_stag") for dimension in plane)
        if down or across:
            beyond = replace(stencil, rows=stencil.rows + down, columns=stencil.columns + across)
            return (values + corners(variable, at, plane, beyond)) / 2
        return values

    def column(self, name: str) -> Floats:
        levels = self.dataset[name].shape[-3]
        check_limit(levels, _MAX_LEVELS, "model levels")
        return np.array([self.level(name, level) for level in range(levels)])


def read(dataset: Any, samples: Samples) -> None:
    times = _times(dataset)
    # A restart resets START_DATE, while totals and leads still count from the simulation's start.
    start = text(dataset, "SIMULATION_START_DATE") or text(dataset, "START_DATE")
    nest = int(text(dataset, "GRID_ID") or 1)
    run = Run("wrf" if nest == 1 else f"wrf-d{nest:02}", _parsed(start))
    grid, coverage = None, []
    for index, time in enumerate(times):
        latitudes, longitudes = (whole(dataset[name], {"Time": index}) for name in ("XLAT", "XLONG"))
        if grid is None or not np.array_equal(grid, (latitudes, longitudes)):
            grid, stencil = (latitudes, longitudes), curvilinear(latitudes, longitudes, samples.places)
            coverage.append(stencil.inside)
        frame, lead_h = _Frame(dataset, index, stencil), (time - run.time) / timedelta(hours=1)
        with np.errstate(all="ignore"):
            found = [*_surface(frame), *_aloft(frame)]
        for quantity, level, units, values in found:
            if lead_h == 0 and quantity in _DIAGNOSED:
                values = np.where(values == 0, np.nan, values)
            if variable := conversion(quantity, level, units):
                samples.add(Field(run, variable, lead_h, lead_h, along_grid=True), stencil, values)
        if lead_h > 0 and frame.has("RAINNC") and (rain := conversion("precipitation", WHOLE, "mm")):
            samples.add(Field(run, rain, 0, lead_h), stencil, _rain_total(frame) / lead_h)
    if len(passed := np.flatnonzero(np.any(coverage, axis=0) & ~np.all(coverage, axis=0))):
        names = ", ".join(samples.stations[i].station for i in passed)
        samples.refuse(f"stations outside the grid at some times, as the nest moves: {names}")


def _parsed(stamp: str) -> datetime:
    return datetime.strptime(stamp, "%Y-%m-%d_%H:%M:%S").replace(tzinfo=UTC)


def _times(dataset: Any) -> list[datetime]:
    variable = dataset["Times"]
    check_limit(variable.size, MAX_FIELDS, "characters of times")
    variable.set_auto_chartostring(False)
    stamps = [bytes(row).strip(b"\0").decode() for row in np.ma.filled(variable[:], b"")]
    if not stamps or not all(stamps):
        raise incomplete("an output time is not written yet")
    return [_parsed(stamp) for stamp in stamps]


def _rain_total(frame: _Frame) -> Floats:
    total = sum(frame.level(name) for name in ("RAINNC", "RAINC", "RAINSH") if frame.has(name))
    bucket_mm = max(float(text(frame.dataset, "BUCKET_MM") or 0), 0)
    buckets = sum(frame.level(name) for name in ("I_RAINNC", "I_RAINC") if frame.has(name))
    return np.asarray(total + buckets * bucket_mm)


def _specific(mixing_ratio: Floats) -> Floats:
    return mixing_ratio / (1 + mixing_ratio)


def _temperature(theta_perturbation: Floats, pressure_pa: Floats) -> Floats:
    return np.asarray((theta_perturbation + _BASE_THETA_K) * (pressure_pa / 1e5) ** _KAPPA)


def _relative(mixing_ratio: Floats, temperature_k: Floats, pressure_pa: Floats) -> Floats:
    """In percent."""
    vapour_pa = pressure_pa * mixing_ratio / (_WATER_TO_AIR + mixing_ratio)
    return np.asarray(vapour_pa / vapour_pressure_hpa(temperature_k - ZERO_C_K)).clip(0, 100)


def _surface(frame: _Frame) -> Iterator[Found]:
    for name, (quantity, units) in _PLAIN.items():
        if frame.has(name):
            yield quantity, screen_level(quantity), units, frame.level(name)
    if frame.has("Q2"):
        yield "specific_humidity", Level("m", 2), "kg/kg", _specific(frame.level("Q2"))
    if frame.has("Q2", "T2", "PSFC"):
        yield "relative_humidity", Level("m", 2), "%", _relative(*map(frame.level, ("Q2", "T2", "PSFC")))
    if frame.has("AFWA_VIS"):  # clear air is given as up to 999,999 m
        yield "visibility", WHOLE, "m", np.minimum(frame.level("AFWA_VIS"), RULES["visibility"].high)
    if frame.has("CLDFRA"):  # the layers are taken to overlap as far as they can
        yield "cloud_cover", WHOLE, "1", frame.column("CLDFRA").max(axis=0)
    if frame.has(*_DUST_BINS, "P", "PB", "T"):  # µg a kg of dry air
        pressure = frame.level("P") + frame.level("PB")
        vapour = frame.level("QVAPOR") if frame.has("QVAPOR") else 0
        density = pressure / (
            _DRY_AIR_JKGK * _temperature(frame.level("T"), pressure) * (1 + vapour / _WATER_TO_AIR)
        )
        yield "dust", WHOLE, "ug/m3", density * sum(frame.level(name) for name in _DUST_BINS)


def _aloft(frame: _Frame) -> Iterator[Found]:
    if not frame.has("P", "PB", "PH", "PHB"):
        return
    pressure = frame.column("P") + frame.column("PB")
    faces = (frame.column("PH") + frame.column("PHB")) / GRAVITY
    height = (faces[1:] + faces[:-1]) / 2
    winds = {
        quantity: frame.column(name)
        for name, quantity in (("U", "wind_u"), ("V", "wind_v"))
        if frame.has(name)
    }
    profiles = {(quantity, "m/s"): values for quantity, values in winds.items()}
    profiles["geopotential_height", "m"] = height
    if frame.has("T"):
        temperature = profiles["temperature", "K"] = _temperature(frame.column("T"), pressure)
        if frame.has("QVAPOR"):
            vapour = frame.column("QVAPOR")
            profiles["specific_humidity", "kg/kg"] = _specific(vapour)
            profiles["relative_humidity", "%"] = _relative(vapour, temperature, pressure)
    rising = -np.log(pressure)
    for hpa in PRESSURE_LEVELS_HPA:
        for (quantity, units), values in profiles.items():
            yield quantity, Level("hpa", hpa), units, _on_level(values, rising, -np.log(hpa * 100))
    for quantity, values in winds.items():
        yield quantity, Level("m", _JET_HEIGHT_M), "m/s", _on_level(values, height - faces[0], _JET_HEIGHT_M)
    if frame.has("EXTCOF55"):  # extinction at 550 nm, a km
        yield "aod", WHOLE, "1", (frame.column("EXTCOF55") * np.diff(faces, axis=0)).sum(axis=0) / 1000


def _on_level(values: Floats, rising: Floats, target: float) -> Floats:
    """Linear in a coordinate that rises with the levels; missing below the lowest and above the highest."""
    above = np.clip((rising < target).sum(axis=0, keepdims=True), 1, len(rising) - 1)
    low, high, lower, upper = (
        np.take_along_axis(a, i, 0)[0] for a in (rising, values) for i in (above - 1, above)
    )
    share = (target - low) / (high - low)
    return np.where((share >= 0) & (share <= 1), lower + share * (upper - lower), np.nan)

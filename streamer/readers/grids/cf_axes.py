"""The coordinates of one CF variable: its plane, its times and its levels."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import netCDF4
import numpy as np

from model_store.errors import HazecastError
from streamer.readers.grids.errors import MAX_GRID_POINTS, check_limit, incomplete
from streamer.readers.grids.netcdf_arrays import Variable, text, whole
from streamer.readers.grids.quantities import WHOLE, Level, conversion
from streamer.readers.grids.stencil import Places, Stencil, curvilinear, rectilinear
from streamer.times import as_utc

At = Mapping[str, int]


def _named(variable: Variable, *names: str) -> bool:
    return text(variable, "standard_name") in names or variable.name.lower() in names


class Axes:
    def __init__(self, dataset: Any, variable: Variable) -> None:
        self._dataset = dataset
        self._dates: dict[str, Any] = {}
        own = [*variable.dimensions, *text(variable, "coordinates").split()]
        fitting = [v for v in dataset.variables.values() if set(v.dimensions) <= set(variable.dimensions)]
        fitting.sort(key=lambda v: v.name not in own)
        self.latitude, self.longitude = (
            next((v for v in fitting if _named(v, *names) or re.fullmatch(units, text(v, "units"))), None)
            for names, units in (
                (("latitude", "lat"), "degrees?_?(north|N)"),
                (("longitude", "lon"), "degrees?_?(east|E)"),
            )
        )
        dated = [v for v in fitting if " since " in text(v, "units") and v.ndim <= variable.ndim - 2]
        self._start = next((v for v in dated if _named(v, "forecast_reference_time", "reftime")), None)
        self._valid = next((v for v in dated if v is not self._start), None)
        self._step = next((v for v in fitting if _named(v, "forecast_period", "step")), None)
        # cfgrib lists every scalar level of the file on each variable, and says which kind is meant.
        meant = text(variable, "GRIB_typeOfLevel")
        vertical = [v for v in fitting if v.name in own and v.ndim <= 1 and _is_vertical(v)]
        self.vertical = next((v for v in vertical if v.ndim or meant in ("", v.name)), None)
        stepped = [v for v in (self._start, self._valid, self._step, self.vertical) if v is not None]
        self.stepped = {name for v in stepped for name in v.dimensions}

    def plane(self) -> tuple[str, str]:
        """The dimensions of rows and of columns."""
        found = [v.dimensions for v in (self.latitude, self.longitude) if v is not None]
        names = list(dict.fromkeys(name for dimensions in found for name in dimensions))
        if len(found) < 2 or len(names) != 2 or (len(found[0]) == 2 and found[0] != found[1]):
            raise HazecastError("has no grid of latitudes and longitudes; add them as coordinates")
        return (names[1], names[0]) if names[0] in ("x", "rlon") else (names[0], names[1])

    def stencil(self, places: Places) -> Stencil:
        plane = self.plane()
        check_limit(
            math.prod(len(self._dataset.dimensions[n]) for n in plane), MAX_GRID_POINTS, "grid points"
        )
        latitudes, longitudes = whole(self.latitude), whole(self.longitude)
        if latitudes.ndim == 1:
            return rectilinear(latitudes, longitudes, places)
        if self.latitude is not None and self.latitude.dimensions != plane:
            latitudes, longitudes = latitudes.T, longitudes.T
        return curvilinear(latitudes, longitudes, places)

    def level(self, at: At) -> Level | None:
        """None on a level that is neither a pressure nor a height above the ground."""
        value, units = float(whole(self.vertical, at)), text(self.vertical, "units")
        if to_hpa := conversion("pressure", WHOLE, units):
            return Level("hpa", round(value * to_hpa.scale, 2))
        above_ground = text(self.vertical, "positive") != "down" and not _named(self.vertical, "altitude")
        return Level("m", value) if units == "m" and above_ground else None

    def times(self, at: At) -> tuple[datetime | None, datetime]:
        """The start of the run, if the file states it, and the valid time."""
        start = None if self._start is None else self._date(self._start, self._start, at)
        if self._valid is not None:
            if start is None and text(self._valid, "reference_time_type") == "3":  # wgrib2: one run
                start = datetime.fromtimestamp(float(text(self._valid, "reference_time")), UTC)
            return start, self._date(self._valid, self._valid, at)
        if start and self._step is not None:
            return start, start + timedelta(**{text(self._step, "units"): float(whole(self._step, at))})
        if start:
            return start, start
        if stamp := text(self._dataset, "time_coverage_start"):
            return None, as_utc(datetime.fromisoformat(stamp)).astimezone(UTC)
        raise HazecastError("has no time; add a time coordinate with units such as `hours since 2026-01-01`")

    def period(self, at: At) -> list[datetime] | None:
        bounds = None if self._valid is None else self._dataset.variables.get(text(self._valid, "bounds"))
        if bounds is None:
            return None
        return [self._date(bounds, self._valid, {**at, bounds.dimensions[-1]: end}) for end in (0, 1)]

    def _date(self, variable: Variable, described_by: Variable, at: At) -> datetime:
        if variable.name not in self._dates:
            numbers = whole(variable)
            if not np.isfinite(numbers).all():
                raise incomplete("a time is not written yet")
            calendar = text(described_by, "calendar") or "standard"
            self._dates[variable.name] = np.array(netCDF4.num2date(numbers, described_by.units, calendar))
        date = self._dates[variable.name][tuple(at[name] for name in variable.dimensions)]
        # Through text, as an origin before 1582 gives no Python dates; to the second, as days are inexact.
        exact = datetime.fromisoformat(date.isoformat()) + timedelta(seconds=0.5)
        return exact.replace(microsecond=0, tzinfo=UTC)


def _is_vertical(variable: Variable) -> bool:
    is_pressure = conversion("pressure", WHOLE, text(variable, "units")) is not None
    return (
        is_pressure
        or bool(text(variable, "positive"))
        or text(variable, "axis") == "Z"
        or _named(variable, "height")
    )

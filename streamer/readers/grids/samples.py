"""What the readers hand over: each field, reduced to its values at the stations as soon as it is read."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from processors.arrays import Floats, Ints
from processors.quality import impossible
from processors.stations import Station
from processors.variables import Conversion
from streamer.readers.grids.errors import MAX_FIELDS, MAX_LEAD_H, MAX_VALUES, check_limit
from streamer.readers.grids.stencil import Places, Stencil, Values
from streamer.readers.records import Refusal


class Run(NamedTuple):
    model: str | None  # None for a satellite's or an analysis's AOD, which is no forecast
    time: datetime


class Field(NamedTuple):
    run: Run
    variable: Conversion
    start_h: float
    end_h: float  # past `start_h`, the values are means over the period
    along_grid: bool = False  # a wind component along the grid's axis, not towards east or north
    rank: int = 0  # of two fields with one name and time, the lower is used


Series = dict[tuple[float, float], Values]  # by (start_h, end_h)


class Samples:
    """Directions, and winds along a turned grid, are kept as complex numbers and interpolate as vectors."""

    def __init__(self, stations: Sequence[Station], model: str | None) -> None:
        self.stations = [station for station in stations if not station.retired]
        self.places = Places(
            *np.array([(s.latitude, s.longitude) for s in self.stations], float).reshape(-1, 2).T
        )
        self.runs: dict[Run, dict[str, Series]] = defaultdict(lambda: defaultdict(dict))
        self.covered = np.zeros(len(self.stations), bool)
        self.refused: dict[Refusal, None] = {}  # an ordered set
        self.notes: dict[str, None] = {}
        self.dropped: Counter[tuple[str, str]] = Counter()
        self.grids: dict[str, tuple[Stencil, Ints]] = {}  # by checksum: weights are computed once a grid
        self.source = ""
        self.offered = 0
        self._model = model
        self._ranks: dict[tuple[Run, str, float, float], int] = {}

    def refuse(self, cause: str) -> None:
        self.refused[Refusal(self.source, None, cause)] = None

    def expect(self, fields: int) -> None:
        """Refuses, before they are read, more fields than the limits allow."""
        check_limit(self.offered + fields, MAX_FIELDS, "fields")
        check_limit((self.offered + fields) * len(self.stations), MAX_VALUES, "values at stations")

    def add(self, field: Field, stencil: Stencil, corners: Floats) -> None:
        """Keeps a field, given its values at the stencil's points in the file's units."""
        self.expect(1)
        self.offered += 1
        if field.start_h < 0 or field.end_h < field.start_h:
            self.refuse("fields from before the start of the run are left out")
            return
        check_limit(field.end_h, MAX_LEAD_H, "hours of lead")
        self.covered |= stencil.inside
        name, period = field.variable.name, (field.start_h, field.end_h)
        run = field.run._replace(model=field.run.model and (self._model or field.run.model))
        with np.errstate(all="ignore"):
            values = self._at_stations(field, stencil, corners)
        series, key = self.runs[run][name], (run, name, *period)
        rank = self._ranks.setdefault(key, field.rank)
        if field.rank == rank and period in series:  # tiles and nests: a later file wins where it has values
            series[period] = np.where(np.isnan(values), series[period], values)
        elif field.rank <= rank:
            series[period], self._ranks[key] = values, field.rank

    def _at_stations(self, field: Field, stencil: Stencil, corners: Floats) -> Values:
        name, scale, offset = field.variable
        corners = corners.astype(float) * scale + offset
        if field.start_h < field.end_h:  # keeps double precision, because running totals get subtracted
            return stencil.blend(corners)
        # Blended with its neighbours in space or time, an undeclared fill value could pass for weather.
        for cause, mask in impossible(name, corners).items():
            if (spoilt := (mask & (stencil.weights > 0)).any(axis=0)).any():
                self.dropped[name, cause] += int(spoilt.sum())
                corners[:, spoilt] = np.nan
        if name.startswith("wind_direction"):
            return stencil.blend(np.exp(1j * np.radians(corners))).astype(np.complex64)
        if field.along_grid and stencil.turn is not None and name.startswith(("wind_u", "wind_v")):
            return np.asarray(stencil.blend(corners) * np.exp(1j * stencil.turn), np.complex64)
        return stencil.blend(corners).astype(np.float32)

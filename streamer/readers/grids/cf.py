"""NetCDF that follows the CF conventions: model runs, analyses and AOD rasters."""

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import product
from typing import Any

from streamer.readers.grids.cf_axes import At, Axes
from streamer.readers.grids.cf_names import along_grid, describe
from streamer.readers.grids.errors import incomplete
from streamer.readers.grids.netcdf_arrays import Variable, corners, text
from streamer.readers.grids.quantities import Level, conversion, is_amount, level_suffix, screen_level
from streamer.readers.grids.samples import Field, Run, Samples
from streamer.readers.grids.stencil import Stencil

_HOUR = timedelta(hours=1)
_ON_LEVELS = ("t", "u", "v", "q", "r")  # ECMWF's converter drops the coordinate of a lone pressure level
_ENSEMBLE = ("number", "realization", "ensemble_member", "member")


def read(dataset: Any, file_name: str, samples: Samples) -> None:
    used = {v.name: found for v in dataset.variables.values() if v.ndim >= 2 and (found := describe(v))}
    stated = text(dataset, "source_id") or text(dataset, "GRIB_centre").replace("ecmf", "ecmwf")
    word = re.search(r"[a-z][a-z0-9]*", (stated or file_name.rpartition(".")[0] or file_name).lower())
    model = word[0] if word else "model"
    only_aod = all(quantity == "aod" for quantity, _, _ in used.values())
    stencils: dict[tuple[str, str], Stencil] = {}
    for name, description in used.items():
        variable = dataset[name]
        axes = Axes(dataset, variable)
        plane = axes.plane()
        if plane not in stencils:
            stencils[plane] = axes.stencil(samples.places)
        stencil = stencils[plane]
        if (
            description[0] in ("wind_u", "wind_v")
            and stencil.turn is not None
            and along_grid(variable) is None
        ):
            samples.refuse(f"{name} is left out: give it the standard_name of a true or a grid-relative wind")
            continue
        for at in _slices(variable, axes, samples):
            if field := _field(variable, description, axes, at, model, samples):
                if only_aod and axes.times(at)[0] is None:  # a raster, not a run
                    field = field._replace(run=field.run._replace(model=None))
                samples.add(field, stencil, corners(variable, at, plane, stencil))


def _slices(variable: Variable, axes: Axes, samples: Samples) -> Iterator[At]:
    """The index of each time and level. Of an ensemble, the first member."""
    sizes = {
        n: size for n, size in zip(variable.dimensions, variable.shape, strict=True) if n not in axes.plane()
    }
    if not all(sizes.values()):
        raise incomplete(f"{variable.name} has no values yet")
    sizes |= {name: 1 for name in sizes if name in _ENSEMBLE}
    if unknown := [name for name, size in sizes.items() if size > 1 and name not in axes.stepped]:
        samples.refuse(
            f"{variable.name} is left out: its dimension {unknown[0]} is no time, pressure or height"
        )
        return
    samples.expect(math.prod(sizes.values()))
    for index in product(*map(range, sizes.values())):
        yield dict(zip(sizes, index, strict=True))


def _field(
    variable: Variable,
    description: tuple[str, Level | None, str],
    axes: Axes,
    at: At,
    model: str,
    samples: Samples,
) -> Field | None:
    quantity, level, units = description
    if axes.vertical is not None and (level is None or axes.vertical.ndim):
        level = axes.level(at)
    elif level is None and variable.name in _ON_LEVELS:
        samples.refuse(f"{variable.name} is left out: the file does not say on which level it lies")
        return None
    else:
        level = level or screen_level(quantity)
    if level is None or level_suffix(quantity, level) is None:
        return None
    converted = conversion(quantity, level, units)
    if converted is None:
        samples.refuse(f"{variable.name} is left out: its units, {units!r}, are not known for {quantity}")
        return None
    start, valid = axes.times(at)
    since = valid
    if is_amount(quantity, units) and variable.name != converted.name:  # our own name means an hour's rain
        period = axes.period(at) or _running_total(variable, start, valid)
        if period is None or start is None:
            samples.refuse(f"{variable.name} is left out: a total needs time bounds and the run's start")
            return None
        since, valid = period
        if since == valid:
            return None
        converted = converted._replace(scale=converted.scale / ((valid - since) / _HOUR))
    # A time with no stated run is an analysis. Taken for a lead, it would let a backtest see the future.
    run = Run(model, start or valid)
    return Field(
        run, converted, (since - run.time) / _HOUR, (valid - run.time) / _HOUR, bool(along_grid(variable))
    )


def _running_total(variable: Variable, start: datetime | None, valid: datetime) -> list[datetime] | None:
    """ECMWF and MET Norway sum from the start of the run. Other centres empty their buckets on the way."""
    known = (
        variable.name.endswith("_acc")
        or variable.name == "ssrd"
        or (variable.name, variable.units) == ("tp", "m")
    )
    return [start, valid] if start and known else None

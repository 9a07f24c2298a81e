"""Reads NetCDF variables within the limits: coordinates whole, fields only around the stations."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from processors.arrays import Floats, Ints
from streamer.readers.grids.errors import MAX_GRID_POINTS, check_limit
from streamer.readers.grids.stencil import Stencil

Variable = Any  # netCDF4.Variable, whose attributes are whatever the file says


def text(owner: Any, attribute: str) -> str:
    return str(owner.getncattr(attribute)) if attribute in owner.ncattrs() else ""


def _floats(masked: Any) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.ma.filled(np.ma.asarray(masked).astype(float), np.nan))


def whole(variable: Variable, at: Mapping[str, int] | None = None) -> Floats:
    """All the values, or those at the given indices of some dimensions. Fill values become NaN."""
    at = at or {}
    sizes = dict(zip(variable.dimensions, variable.shape, strict=True))
    check_limit(
        math.prod(size for name, size in sizes.items() if name not in at), MAX_GRID_POINTS, "grid points"
    )
    return _floats(variable[tuple(at.get(name, slice(None)) for name in variable.dimensions)])


def corners(variable: Variable, at: Mapping[str, int], plane: tuple[str, str], stencil: Stencil) -> Floats:
    """One level of one time at the stencil's points. `plane` names the dimensions of rows and columns."""
    inside = stencil.inside
    found = np.full(stencil.weights.shape, np.nan)
    if inside.any():
        points: dict[str, Ints] = {plane[0]: stencil.rows[:, inside], plane[1]: stencil.columns[:, inside]}
        box = {name: slice(indices.min(), indices.max() + 1) for name, indices in points.items()}
        window = variable[tuple(box[name] if name in box else at[name] for name in variable.dimensions)]
        found[:, inside] = _floats(
            window[tuple(points[n] - box[n].start for n in variable.dimensions if n in box)]
        )
    return found

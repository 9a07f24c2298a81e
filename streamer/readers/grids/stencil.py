"""Where stations lie on a grid: the four points around each, and their bilinear weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from processors.arrays import Floats, Ints, Mask

Values = NDArray[np.inexact[Any]]  # complex where they stand for a vector
_ON_THE_EDGE = 1e-3  # of a cell: coordinates in files are rounded
_GUESS_POINTS = 40_000


class Places(NamedTuple):
    latitude: Floats
    longitude: Floats


@dataclass(frozen=True)
class Stencil:
    rows: Ints  # 4 × stations
    columns: Ints
    weights: Floats  # all zero for a station outside the grid
    turn: Floats | None  # radians anticlockwise from east to the grid's x axis; None where they agree

    @cached_property
    def inside(self) -> Mask:
        return np.asarray(self.weights.any(axis=0))

    def blend(self, corners: Values) -> Values:
        """The value at each station. It is missing unless the known corners carry most of the weight."""
        known = np.isfinite(corners)
        weight = (self.weights * known).sum(axis=0)
        total = (self.weights * np.where(known, corners, 0)).sum(axis=0)
        return np.where(weight > 0.5, total / np.maximum(weight, 0.5), np.nan)


def _cell(position: Floats, size: int) -> tuple[Ints, Ints, Floats]:
    """The indices on both sides of each position, and how far it lies past the first."""
    first = np.clip(np.floor(np.nan_to_num(position)), 0, max(size - 2, 0)).astype(np.int64)
    return first, np.minimum(first + 1, size - 1), position - first


def at_positions(row: Floats, column: Floats, shape: tuple[int, int], turn: Floats | None = None) -> Stencil:
    """The stencil for fractional indices into a grid of this shape."""
    top, bottom, down = _cell(row, shape[0])
    left, right, across = _cell(column, shape[1])
    inside = np.ones(len(row), bool)
    for position, size in zip((row, column), shape, strict=True):
        inside &= (position >= -_ON_THE_EDGE) & (position <= size - 1 + _ON_THE_EDGE)
    down, across = np.clip(down, 0, 1), np.clip(across, 0, 1)
    weights = np.array([(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across])
    rows, columns = np.array([top, top, bottom, bottom]), np.array([left, right, left, right])
    return Stencil(rows, columns, np.where(inside, weights, 0), turn)


def _position(axis: Floats, points: Floats) -> Floats:
    index = np.arange(len(axis), dtype=float)
    if axis[0] > axis[-1]:
        axis, index = axis[::-1], index[::-1]
    if not (np.diff(axis) > 0).all():
        raise ValueError("its latitudes or longitudes are out of order")
    on_axis = np.abs(points - np.clip(points, axis[0], axis[-1])) < 5e-5
    return np.where(on_axis, np.interp(points, axis, index), np.nan)


def rectilinear(latitudes: Floats, longitudes: Floats, places: Places) -> Stencil:
    """Rows along parallels and columns along meridians, in either order and at any spacing."""
    count = len(longitudes)
    axis = np.unwrap(longitudes, period=360)
    span = axis[-1] - axis[0]
    if count > 2 and 0 < 360 - abs(span) < 1.5 * abs(span) / (count - 1):
        axis = np.append(axis, axis[0] + np.copysign(360, span))  # global: the last column meets the first
    west = axis.min() - 5e-5
    column = _position(axis, (places.longitude - west) % 360 + west)
    stencil = at_positions(_position(latitudes, places.latitude), column, (len(latitudes), len(axis)))
    return Stencil(stencil.rows, stencil.columns % count, stencil.weights, None)


def _unit_vectors(latitude: Floats, longitude: Floats) -> Floats:
    north, east = np.radians(latitude, dtype=float), np.radians(longitude, dtype=float)
    return np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def _near_points(latitudes: Floats, longitudes: Floats, places: Places) -> tuple[Floats, Floats]:
    from scipy.spatial import KDTree

    stride = int(np.sqrt(latitudes.size / _GUESS_POINTS)) + 1
    points = _unit_vectors(latitudes[::stride, ::stride], longitudes[::stride, ::stride])
    rows, columns = np.nonzero(np.isfinite(points).all(axis=-1))
    nearest = KDTree(points[rows, columns], compact_nodes=False).query(_unit_vectors(*places))[1]
    return rows[nearest] * float(stride), columns[nearest] * float(stride)


def curvilinear(latitudes: Floats, longitudes: Floats, places: Places) -> Stencil:
    """Any smooth grid, from the coordinates of its points.

    Newton's method solves for each station's indices in the plane that touches the globe at the station,
    so poles and the date line need no care. A point in that plane is `east + north * 1j`.
    """
    if (latitudes == latitudes[:, :1]).all() and (longitudes == longitudes[:1]).all():
        return rectilinear(latitudes[:, 0].astype(float), longitudes[0].astype(float), places)
    height, width = latitudes.shape
    east = _unit_vectors(np.zeros_like(places.latitude), places.longitude + 90)
    plane = east + 1j * _unit_vectors(places.latitude + 90, places.longitude)
    row, column = _near_points(latitudes, longitudes, places)
    with np.errstate(all="ignore"):
        for _ in range(8):
            (top, bottom, down), (left, right, across) = _cell(row, height), _cell(column, width)
            around = np.array([top, top, bottom, bottom]), np.array([left, right, left, right])
            corners = _unit_vectors(latitudes[around], longitudes[around])
            a, b, c, d = (corners * plane).sum(axis=-1)
            by_column = (b - a) * (1 - down) + (d - c) * down
            by_row = (c - a) * (1 - across) + (d - b) * across
            miss = a + (c - a) * down + by_column * across
            area = (by_column.conj() * by_row).imag
            row = row - (by_column.conj() * miss).imag / area
            column = column - (miss.conj() * by_row).imag / area
    same_side = (corners[0] * _unit_vectors(*places)).sum(axis=-1) > 0
    found = same_side & (np.abs(miss) < 0.01 * np.abs(by_column))
    return at_positions(np.where(found, row, np.nan), column, (height, width), np.angle(by_column))

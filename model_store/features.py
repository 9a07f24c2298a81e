"""Named feature columns. Learners pick by name, so the order of columns never matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_MISSING = np.array(np.nan, np.float32)


@dataclass(frozen=True)
class Features:
    """Each column broadcasts to `shape`: [case, lead] when forecasting, [row] when training."""

    columns: Mapping[str, Floats]
    shape: tuple[int, ...]

    @property
    def names(self) -> list[str]:
        return list(self.columns)

    def __getitem__(self, name: str) -> Floats:
        """A column at full shape. One that is not there is missing."""
        column = self.columns.get(name, _MISSING)
        return column if column.shape == self.shape else np.broadcast_to(column, self.shape)

    def matrix(self, names: Sequence[str]) -> Floats:
        """[row, feature], column-major."""
        by_feature = np.empty((len(names), *self.shape), np.float32)
        for column, name in zip(by_feature, names, strict=True):
            column[...] = self.columns.get(name, _MISSING)
        return by_feature.reshape(len(names), prod(self.shape)).T

    def where(self, rows: Mask | Ints) -> "Features":
        """The chosen rows, flat."""
        columns = {name: self[name][rows] for name in self.columns}
        return Features(columns, next(iter(columns.values())).shape)

    def informative(self) -> list[str]:
        """The names of the columns that hold more than one value, missing counting as a value."""
        return [name for name, c in self.columns.items() if not np.array_equal(c[1:], c[:-1], equal_nan=True)]

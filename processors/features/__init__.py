"""Features, in groups. A group is a module here with a `features(view)` that yields names and arrays.

An array is [case] or [case, lead]. A learner names the groups that it wants; `basic` always comes too.
"""

from collections.abc import Iterable, Iterator
from importlib import import_module

import numpy as np

from model_store.features import Features
from processors.arrays import Floats
from processors.features.view import View

Named = Iterator[tuple[str, Floats]]


def build(view: View, groups: Iterable[str]) -> Features:
    columns = {}
    for group in ("basic", *groups):
        for name, values in import_module(f"{__name__}.{group}").features(view):
            column = np.asarray(values, np.float32)
            columns[name] = column[:, None] if column.ndim == 1 else column
    return Features(columns, view.shape)

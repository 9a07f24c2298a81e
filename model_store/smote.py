"""SMOTE (Chawla et al., 2002) for rows with missing values and a continuous label.

imbalanced-learn refuses NaN and interpolates no label, so this is built on scikit-learn's neighbour search.
"""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from model_store.features import Floats, Ints, Mask

NEIGHBOURS = 5
_MOST_SEEDS = 5000  # the neighbour search is quadratic
_MOST_ROWS_A_DAY = 2000  # a fuller day is searched in parts


def standardised(matrix: Floats) -> Floats:
    """Columns at unit variance, with missing values at the mean."""
    present = ~np.isnan(matrix).all(axis=0)
    scaled: Floats = np.nan_to_num(StandardScaler().fit_transform(matrix[:, present]))
    return scaled


def synthesise(
    matrix: Floats, label: Floats, count: int, random: np.random.Generator
) -> tuple[Floats, Floats]:
    """New rows of one class, each between a real row and one of its nearest neighbours."""
    seeds = random.permutation(len(matrix))[:_MOST_SEEDS]
    base = random.integers(len(seeds), size=count)
    other = base
    if len(seeds) > 1:
        search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(seeds) - 1)).fit(
            standardised(matrix[seeds])
        )
        nearest = search.kneighbors(return_distance=False)
        other = nearest[base, random.integers(nearest.shape[1], size=count)]
    base, other = seeds[base], seeds[other]
    step = random.random(count, np.float32)
    return _between(matrix[base], matrix[other], step), label[base] + step * (label[other] - label[base])


def _between(base: Floats, other: Floats, step: Floats) -> Floats:
    """A value that either end lacks stays as it is at the base, so gaps stay as frequent as they were."""
    return base + step[:, None] * np.nan_to_num(other - base)


def balance(
    matrix: Floats, label: Floats, level: Ints, max_rows: int, random: np.random.Generator
) -> tuple[Floats, Floats, Ints]:
    """Rows, labels and levels, with as many at each level as at the commonest, within `max_rows` in all."""
    levels, counts = np.unique(level, return_counts=True)
    size = min(int(counts.max()), max_rows // len(levels))
    parts = []
    for each in levels:
        real = random.permutation(np.flatnonzero(level == each))[:size]
        parts.append((matrix[real], label[real]))
        if len(real) < size:
            parts.append(synthesise(matrix[real], label[real], size - len(real), random))
    rows, labels = zip(*parts, strict=True)
    return np.concatenate(rows), np.concatenate(labels), np.repeat(levels, size)


def balance_by_day(
    matrix: Floats, level: Ints, day: Ints, max_rows: int, random: np.random.Generator
) -> tuple[Floats, Ints]:
    """SMOTE, then Tomek's cleaning, with neighbours from the same day only: no row blends two events."""
    levels, counts = np.unique(level, return_counts=True)
    size = min(int(counts.max()), max_rows // len(levels))
    scaled = standardised(matrix)
    parts = []
    for each in levels:
        real = random.permutation(np.flatnonzero(level == each))[:size]
        parts.append((matrix[real], day[real]))
        if (lacking := size - len(real)) > 0:
            nearest = _nearest_that_day(scaled[real], day[real], NEIGHBOURS)
            base = random.integers(len(real), size=lacking)
            base, other = real[base], real[nearest[base, random.integers(NEIGHBOURS, size=lacking)]]
            parts.append(
                (_between(matrix[base], matrix[other], random.random(lacking, np.float32)), day[base])
            )
    rows, days = (np.concatenate(each) for each in zip(*parts, strict=True))
    balanced = np.repeat(levels, size)
    kept = ~tomek_links(standardised(rows), balanced, days)
    return rows[kept], balanced[kept]


def tomek_links(scaled: Floats, level: Ints, day: Ints) -> Mask:
    """Both rows of each pair that are one another's nearest that day, and differ in level."""
    nearest = _nearest_that_day(scaled, day, 1)[:, 0]
    linked: Mask = (nearest[nearest] == np.arange(len(level))) & (level[nearest] != level)
    return linked


def _nearest_that_day(scaled: Floats, day: Ints, count: int) -> Ints:
    """[row, neighbour]. A day with too few rows repeats them, and a row alone is its own neighbour."""
    nearest = np.empty((len(day), count), np.int64)
    order = np.argsort(day, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(day[order])) + 1):
        parts = len(rows) // _MOST_ROWS_A_DAY + 1
        for part in (rows[start::parts] for start in range(parts)):
            distance = cdist(scaled[part], scaled[part], "sqeuclidean")
            np.fill_diagonal(distance, np.inf)
            ranked = distance.argmin(axis=1, keepdims=True) if count == 1 else distance.argsort(axis=1)
            nearest[part] = part[ranked[:, np.arange(count) % max(len(part) - 1, 1)]]
    return nearest

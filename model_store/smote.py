"""SMOTE (Chawla et al., 2002) for rows with missing values and a continuous label.

imbalanced-learn refuses NaN and interpolates no label, so this is built on scikit-learn's neighbour search.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler

from model_store.features import Floats, Ints

NEIGHBOURS = 5
_MOST_SEEDS = 5000  # the neighbour search is quadratic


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
    # A value that either end lacks stays as it is at the base, so gaps stay as frequent as they were.
    rows = matrix[base] + step[:, None] * np.nan_to_num(matrix[other] - matrix[base])
    return rows, label[base] + step * (label[other] - label[base])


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

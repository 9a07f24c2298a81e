"""Two-layer clustering: a self-organising map, then K-means on its prototypes."""

import numpy as np
from minisom import MiniSom
from sklearn.cluster import KMeans

from model_store.features import Floats, Ints

_STEPS_A_PROTOTYPE = 100


def prototypes_of(inputs: Floats, side: int, seed: int) -> Floats:
    """[prototype, input]"""
    steps = min(len(inputs), _STEPS_A_PROTOTYPE * side**2)
    rows = inputs[np.random.default_rng(seed).permutation(len(inputs))[:steps]]
    som = MiniSom(side, side, inputs.shape[1], sigma=side / 4, random_seed=seed)
    som.random_weights_init(rows)
    som.train(rows, steps)
    return np.reshape(som.get_weights(), (side**2, -1))


def group(prototypes: Floats, clusters: int, seed: int) -> Ints:
    """Each prototype's cluster."""
    return np.asarray(KMeans(clusters, n_init=10, random_state=seed).fit_predict(prototypes), np.int64)

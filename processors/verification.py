"""Live verification: error sums for issued forecasts, which add up over hours and shards."""

import numpy as np

from processors.arrays import Floats, Ints, fill, missing
from processors.forecaster import Forecasts
from processors.fusion import BANDS, band_of
from processors.targets import Target

SYSTEMS = ("model", "persistence", "raw")
SUMS = ("n", "error", "squared_error", "brier")
SHAPE = len(BANDS), len(SYSTEMS), len(SUMS)
LATEST_REPORT_H = 24  # a report later than this is too late to be scored


def issued(made: Forecasts, stations: range) -> Floats:
    """What to keep of one issue: [lead, each system and then the event's probability, station]."""
    view, target = made.view, made.view.target
    chance = fill(
        made.probability_of(target.event), target.crosses(made.value, target.event).astype(np.float32)
    )
    kept = missing(view.shape[1], len(SYSTEMS) + 1, len(stations))
    for row, values in enumerate((made.value, view.now[:, None], view.raw, chance)):
        kept[:, row, view.cases.station - stations.start] = values.T
    return kept


def error_sums(target: Target, kept: Floats, leads: Ints, observed: Floats) -> Floats:
    """`SHAPE` sums from rows of `issued` for one valid hour, and that hour's observations [station].

    Systems are compared on the cases that persistence covers.
    """
    values = kept[:, : len(SYSTEMS)].astype(float)
    counted = ~np.isnan(values) & ~np.isnan(values[:, 1:2]) & ~np.isnan(observed)
    chance = target.crosses(values, target.event).astype(float)
    chance[:, 0] = kept[:, -1]
    error = values - observed
    terms = (np.ones_like(error), error, error**2, (chance - target.crosses(observed, target.event)) ** 2)
    sums = np.zeros(SHAPE)
    np.add.at(sums, band_of(leads), np.stack([np.where(counted, t, 0).sum(axis=2) for t in terms], axis=2))
    return sums

"""How much better than each reference the model is, with block-bootstrap intervals."""

from collections.abc import Sequence

import numpy as np

from model_store import ordinal
from processors import scores
from processors.arrays import Floats, Mask
from processors.fusion import band_names, band_of
from processors.scores import Interval, Statistic
from processors.targets import DustTarget
from streamer.backtest.rows import Rows

ALL = "all leads"
Gains = dict[str, dict[str, dict[str, Interval]]]  # by score, reference and span of leads

_WEEK_D, _ENOUGH_BLOCKS = 7, 10


def block_days(rows: Rows) -> int:
    """A week, or less if that leaves too few blocks, but never less than the horizon."""
    days = int(np.ptp(rows.issue)) // 24 + 1
    return max(min(_WEEK_D, days // _ENOUGH_BLOCKS), -(-int(rows.lead.max()) // 24))


def gains(rows: Rows, references: Sequence[str]) -> Gains:
    """An error's gain is the percentage by which it is lower, and QWK's is the difference."""
    block = (rows.issue - rows.issue.min()) // (24 * block_days(rows))
    spans = band_names(int(rows.lead.max()))
    cell, shape = block * len(spans) + band_of(rows.lead), (int(block.max()) + 1, len(spans))

    def summed(known: Mask, term: Floats | None) -> Floats:
        weights = known if term is None else np.where(known, term, 0)
        return np.bincount(cell, weights, shape[0] * shape[1]).reshape(shape).astype(float)

    def confused(known: Mask, system: str) -> Floats:
        counts = np.zeros((shape[0] * shape[1], ordinal.GRADES, ordinal.GRADES))
        found = scores.confusions(cell[known], rows.columns[system][known], rows.observed[known])
        counts[np.unique(cell[known])] = found
        return counts.reshape(*shape, *counts.shape[1:])

    def intervals(known: Mask, pair: list[Floats], statistic: Statistic) -> dict[str, Interval]:
        """`pair` holds the model's sums and the reference's [block, span, ...]."""
        sums, used = np.stack(pair, axis=2), summed(known, None) > 0
        found = {ALL: scores.resample(sums.sum(axis=1)[used.any(axis=1)], statistic)}
        for i, span in enumerate(spans if len(spans) > 1 else ()):
            if used[:, i].any():
                found[span] = scores.resample(sums[used[:, i], i], statistic)
        return found

    graded = isinstance(rows.target, DustTarget)
    power, name = (1, "MAE") if graded else (2, "RMSE")
    found: Gains = {name: {}, "QWK": {}, "Brier score": {}}
    for reference in references:
        known, pair = ~np.isnan(rows.columns[reference]), ("model", reference)
        errors = [summed(known, np.abs(rows.columns[each] - rows.observed) ** power) for each in pair]
        found[name][reference] = intervals(known, errors, _lower_by(power))
        if graded:
            found["QWK"][reference] = intervals(known, [confused(known, each) for each in pair], _kappa_gain)
        # Beating a bare yes or no is too easy to be worth showing, save that of persistence.
        if rows.chance("model", rows.event) is not None and reference in ("persistence", "climatology"):
            misses = [summed(known, _brier_terms(rows, each)) for each in pair]
            found["Brier score"][reference] = intervals(known, misses, _lower_by(1))
    return {score: by_reference for score, by_reference in found.items() if by_reference}


def _lower_by(power: int) -> Statistic:
    return lambda total: 100 * (1 - (total[:, 0] / total[:, 1]) ** (1 / power))


def _kappa_gain(counts: Floats) -> Floats:
    return np.asarray(ordinal.kappa(counts[:, 0]) - ordinal.kappa(counts[:, 1]))


def _brier_terms(rows: Rows, system: str) -> Floats:
    chance = rows.chance(system, rows.event)
    stated = rows.warned(system, rows.event).astype(np.float32) if chance is None else chance
    return np.square(stated - rows.happened(rows.event))

"""Fusion of members by their recent normalised mean bias (NMB) and mean error (ME).

The ledger holds only what was forecast, summed by valid hour. Weights are worked out from it and from the
observations as they now stand, so a late, repeated or corrected report counts exactly once.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from model_store.learner import Blend
from processors.arrays import Floats, Ints, Mask, ratio
from processors.state.history import PAST_H

BANDS = ((1, 6), (7, 24), (25, 48), (49, 96))
WINDOW = range(1 - PAST_H, 1)  # ten days, the issue hour last
NMB_LIMITS = (-0.75, 3.0)  # a correction scales a member by at most four, either way
_FAULTY = 0.15  # sound members differ by a few per cent; one this far from the others is corrected in full
_FEWEST_DAYS = 5  # fewer cannot tell a bias from one spell of weather


def band_of(leads: Ints) -> Ints:
    return np.searchsorted([last for _, last in BANDS], leads)


def bands_to(horizon: int) -> list[tuple[int, int]]:
    return [(first, min(last, horizon)) for first, last in BANDS if first <= horizon]


def band_names(horizon: int = BANDS[-1][1]) -> list[str]:
    return [f"{first}-{last} h" for first, last in bands_to(horizon)]


@dataclass
class Ledger:
    """`totals[hour, 0]` sums each member's forecasts for a valid hour and `totals[hour, 1]` counts them.

    Both are [member, band, station].
    """

    first_hour: int
    totals: Floats

    @classmethod
    def empty(cls, issues: range, horizon: int, members: int, stations: int) -> "Ledger":
        """Room for all that cycles at these hours read and write."""
        shape = len(WINDOW) + len(issues) - 1 + horizon, 2, members, len(bands_to(horizon)), stations
        return cls(issues.start + WINDOW.start, np.zeros(shape, np.float32))

    @property
    def hours(self) -> range:
        return range(self.first_hour, self.first_hour + len(self.totals))

    @property
    def stations(self) -> int:
        return int(self.totals.shape[-1])

    def carry_over(self, earlier: "Ledger") -> None:
        shared = earlier.totals[self.first_hour - earlier.first_hour :][: len(self.totals)]
        self.totals[: len(shared)] = shared

    def recent(self, *issues: int) -> Floats:
        """The ten days up to each issue, side by side on the station axis."""
        stops = (issue + 1 - self.first_hour for issue in issues)
        windows = [self.totals[stop - len(WINDOW) : stop] for stop in stops]
        return windows[0] if len(windows) == 1 else np.concatenate(windows, axis=-1)

    def add(self, issue: int, members: Floats) -> None:
        """Enters forecasts [member, station, lead], NaN where none was made."""
        leads = np.arange(1, members.shape[2] + 1)
        entries = np.stack([np.nan_to_num(members), ~np.isnan(members)]).transpose(3, 0, 1, 2)
        self.totals[issue + leads - self.first_hour, :, :, band_of(leads)] += entries


class Weights(NamedTuple):
    """Each is [member, band, station]. `me` is NaN where too little has been verified."""

    nmb: Floats
    correction: Floats  # members are divided by this
    me: Floats
    weight: Floats


def weigh(totals: Floats, observed: Floats, blend: Blend) -> Weights:
    """Weights from a ledger's recent totals and the observations [station, hour] of the same hours."""
    truth = np.ascontiguousarray(observed.T)
    verified = (~np.isnan(truth)).astype(np.float32)
    truth = np.nan_to_num(truth)
    sums, counts = totals[:, 0], totals[:, 1]

    def total(values: Floats, factor: Floats) -> Floats:
        summed: Floats = np.einsum("hmbs,hs->mbs", values, factor)
        return summed

    if blend.mean_of_ratios:
        inverse = np.nan_to_num(ratio(verified, truth))
        nmb = ratio(total(sums, inverse), total(counts, np.sign(inverse))) - 1
    else:
        nmb = ratio(total(sums, verified), total(counts, truth)) - 1
    trusted = total(np.minimum(counts, 1), verified) >= blend.min_hours
    nmb = np.where(trusted, np.nan_to_num(nmb), 0).clip(*NMB_LIMITS)
    if blend.chance_errors is None:
        correction = 1 + blend.strength * nmb
    else:
        shared = _shared(nmb, trusted)
        by_chance = blend.chance_errors * _standard_error(totals, truth, verified, shared)
        acted_on = shared - (1 - blend.strength) * shared.clip(-by_chance, by_chance)
        own = (1 + nmb) / (1 + shared) - 1
        own *= np.minimum(np.square(own / _FAULTY), 1)
        correction = np.where(trusted, (1 + own) * (1 + acted_on), 1)
    errors = np.abs(sums / correction - counts * truth[:, None, None])
    me = np.where(trusted, ratio(total(errors, verified), total(counts, verified)), np.nan)
    return Weights(nmb, correction, me, _shares(me, blend.priors))


def _shared(nmb: Floats, trusted: Mask) -> Floats:
    """The median member's NMB [band, station], which one faulty member cannot move.

    Of two middle members it is the less biased.
    """
    ranked, count = np.sort(np.where(trusted, nmb, np.inf), axis=0), np.maximum(trusted.sum(axis=0), 1)
    low, high = np.take_along_axis(ranked, np.stack([(count - 1) // 2, count // 2]), axis=0)
    return np.where(np.isinf(low), 0, np.where(np.abs(low) < np.abs(high), low, high))


def _standard_error(totals: Floats, truth: Floats, verified: Floats, shared: Floats) -> Floats:
    """Of the members' pooled NMB [band, station], from how it varies between days."""
    days = totals.reshape(-1, 24, *totals.shape[1:])
    forecast, observed = (
        np.einsum("dhmbs,dhs->dbs", days[:, :, part], factor.reshape(len(days), 24, -1))
        for part, factor in enumerate((verified, truth))
    )
    scatter = np.square(forecast - (1 + shared) * observed).sum(axis=0)
    seen = np.count_nonzero(observed, axis=0).astype(np.float32)
    error = ratio(np.sqrt(scatter * ratio(seen, seen - 1)), observed.sum(axis=0))
    return np.where(seen < _FEWEST_DAYS, np.float32(NMB_LIMITS[1]), error)


def _shares(me: Floats, priors: tuple[float, ...] | None) -> Floats:
    """Weights in proportion to 1 / ME. A member with no record counts as the worst of the others."""
    worst = np.nan_to_num(np.fmax.reduce(me), nan=1)
    skill = 1 / np.maximum(np.where(np.isnan(me), worst, me), 1e-6)
    if priors:
        skill *= np.array(priors, np.float32)[:, None, None]
    shares: Floats = skill / skill.sum(axis=0)
    return shares


def fuse(members: Floats, weights: Weights) -> Floats:
    """The fused forecast [station, lead]. A missing member leaves its weight to the others."""
    band = band_of(np.arange(1, members.shape[2] + 1))
    weight, correction = (
        np.swapaxes(each, 1, 2)[:, :, band] for each in (weights.weight, weights.correction)
    )
    weight = np.where(np.isnan(members), 0, weight)
    return ratio((np.nan_to_num(members) / correction * weight).sum(axis=0), weight.sum(axis=0))

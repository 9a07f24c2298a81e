"""Feeds that are slow or cut off, made up so that a model learns to do without them."""

from collections.abc import Collection, Mapping
from typing import Literal

import numpy as np

from processors.arrays import Floats, Ints
from processors.state.history import PAST_H, Cases, History
from processors.variables import AOD, POLLUTANTS

Feed = Literal["weather", "pollutants", "aod", "nwp"]
FEEDS: tuple[Feed, ...] = ("weather", "pollutants", "aod", "nwp")
# Hours of silence, and how often each is rehearsed: for a whole feed, and again for one station's part of it.
_SILENCES = {1: 0.008, 2: 0.004, 3: 0.004, 8: 0.005, 30: 0.005, PAST_H + 1: 0.008}
_NO_RUN = 0.12
_SLOTS = 65_521  # a prime, so that draws do not repeat with the day or the station


def feed_of(name: str) -> Feed:
    if "/" in name:
        return "nwp"
    return "pollutants" if name in POLLUTANTS else "aod" if name == AOD else "weather"


class Outages:
    """A `History` in which, at some issue hours, feeds have been silent for a while."""

    def __init__(self, history: History, seed: int) -> None:
        random = np.random.default_rng(seed)
        chances = [1 - sum(_SILENCES.values()), *_SILENCES.values()]
        self._history = history
        self._silent_h: Mapping[Feed, Ints] = {
            feed: random.choice([0, *_SILENCES], (2, _SLOTS), p=chances) for feed in FEEDS
        }
        self._no_run = random.random(_SLOTS) < _NO_RUN

    @property
    def variables(self) -> Collection[str]:
        return self._history.variables

    def read(self, name: str, cases: Cases, hours: range) -> Floats:
        values, feed = self._history.read(name, cases, hours), feed_of(name)
        if feed == "nwp":
            values[self._no_run[cases.issue % _SLOTS]] = np.nan
            return values
        everywhere, here = self._silent_h[feed]
        silent_h = np.maximum(
            everywhere[cases.issue % _SLOTS], here[(cases.issue + 7919 * cases.station) % _SLOTS]
        )
        hit = np.flatnonzero(silent_h)
        values[hit] = np.where(np.asarray(hours) > -silent_h[hit, None], np.nan, values[hit])
        return values

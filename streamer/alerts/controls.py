"""A forecaster's orders: mutes, and exclusions of bad sensors."""

from collections.abc import Iterable
from datetime import datetime
from itertools import product
from math import ceil
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from processors.arrays import Ints, Mask
from processors.state.records import HOUR_S
from processors.stations import Network
from streamer.alerts.layout import AlertKeys

if TYPE_CHECKING:
    from streamer.messages.decoding import Reports


class Mute(msgspec.Struct, frozen=True, kw_only=True):
    """None stands for every station, or every rule."""

    station: str | None
    rule: str | None
    until: datetime
    note: str = ""

    @property
    def field(self) -> bytes:
        return msgspec.json.encode((self.station, self.rule))


class Exclusion(msgspec.Struct, frozen=True, kw_only=True):
    """Covers the values stamped from `since`, and any that arrive from `ordered`, up to `until`."""

    station: str
    variable: str
    since: datetime
    ordered: datetime
    until: datetime
    note: str = ""

    @property
    def field(self) -> bytes:
        return msgspec.json.encode((self.station, self.variable))

    @property
    def hours(self) -> range:
        """Those that may hold one of its values."""
        first, last = (ceil(time.timestamp() / HOUR_S) for time in (self.since, self.until))
        return range(first, last + 1)

    def covers(self, stamped_s: Ints, logged_s: Ints) -> Mask:
        since, ordered, until = (int(time.timestamp()) for time in (self.since, self.ordered, self.until))
        return (since <= stamped_s) & (stamped_s < until) | (ordered <= logged_s) & (logged_s < until)


class Controls(msgspec.Struct):
    mutes: list[Mute]
    exclusions: list[Exclusion]

    @classmethod
    def decode(cls, mutes: Iterable[bytes], exclusions: Iterable[bytes]) -> "Controls":
        return cls(
            [msgspec.json.decode(each, type=Mute) for each in sorted(mutes)],
            [msgspec.json.decode(each, type=Exclusion) for each in sorted(exclusions)],
        )

    @classmethod
    async def load(cls, redis: Any, keys: AlertKeys) -> "Controls":
        """With the exclusions that have run out, which still cover reports that come late."""
        async with redis.pipeline(transaction=False) as both:
            return cls.decode(*await both.hvals(keys.mutes).hvals(keys.exclusions).execute())

    def in_force(self, time: datetime) -> "Controls":
        return Controls(
            [mute for mute in self.mutes if mute.until > time],
            [exclusion for exclusion in self.exclusions if exclusion.until > time],
        )

    def sensors(self, variable: str, network: Network) -> list[int]:
        """The stations at which a variable is excluded."""
        stations = [each.station for each in self.exclusions if each.variable == variable]
        return [network.index[station] for station in stations if station in network.index]

    def screen(self, reports: Iterable["Reports"], network: Network) -> None:
        """Blanks excluded values in place."""
        for batch, exclusion in product(reports, self.exclusions):
            if exclusion.variable in batch.values and exclusion.station in network.index:
                rows = np.flatnonzero(batch.station == network.index[exclusion.station])
                covered = rows[exclusion.covers(batch.seconds[rows], batch.logged_s[rows])]
                batch.values[exclusion.variable][covered] = np.nan

    def is_muted(self, station: str, rule: str) -> bool:
        return any(mute.station in (None, station) and mute.rule in (None, rule) for mute in self.mutes)

"""A forecaster's orders: mutes, and exclusions of bad sensors."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

import msgspec

from streamer.alerts.layout import AlertKeys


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

    def is_muted(self, station: str, rule: str) -> bool:
        return any(mute.station in (None, station) and mute.rule in (None, rule) for mute in self.mutes)

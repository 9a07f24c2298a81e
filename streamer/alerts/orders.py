"""Giving a running daemon orders, and asking what is in force. All of it goes through Redis."""

import time
from datetime import datetime
from typing import Any, Self

import msgspec
from redis import RedisError

from model_store.errors import HazecastError
from processors.stations import Station
from processors.variables import REPORTED
from streamer.alerts.controls import Controls, Exclusion, Mute
from streamer.alerts.layout import AlertKeys
from streamer.alerts.queries import running
from streamer.messages.alerts import Alert
from streamer.settings import Settings
from streamer.storage.connection import connect
from streamer.storage.layout import Keys
from streamer.times import now, stamp

_APPLY_WAIT_S = 10
_MAX_NOTE = 500


class Orders:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._state = settings, Keys(settings.prefix)
        self._keys = AlertKeys(self._state)
        self._redis: Any = connect(settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._redis.close()
        if isinstance(error, RedisError):
            raise HazecastError(f"cannot use Redis: {str(error)[-200:]}") from None

    def alerts(self) -> list[Alert]:
        return running(*self._redis.pipeline().hvals(self._keys.active).hvals(self._keys.held).execute())

    def controls(self) -> Controls:
        stored = self._redis.pipeline().hvals(self._keys.mutes).hvals(self._keys.exclusions).execute()
        return Controls.decode(*stored).in_force(now())

    def mute(self, station: str | None, rule: str | None, until: datetime, note: str = "") -> None:
        rules = [each.name for each in self._settings.alerts.rules]
        if rule is not None and rule not in rules:
            raise HazecastError(f"there is no rule {rule!r}; the rules are {', '.join(rules)}")
        self._check(station, until, note)
        mute = Mute(station=station, rule=rule, until=until, note=note)
        self._redis.hset(self._keys.mutes, mute.field, msgspec.json.encode(mute))

    def unmute(self, station: str | None, rule: str | None) -> None:
        found = [mute for mute in self.controls().mutes if (mute.station, mute.rule) == (station, rule)]
        if not found:
            raise HazecastError("no such mute is in force; `hazecast alerts` lists them")
        self._redis.hdel(self._keys.mutes, found[0].field)

    def exclude(
        self, station: str, variable: str, since: datetime | None, until: datetime, note: str = ""
    ) -> bool:
        """Whether the daemon has taken the past values out yet. If not, it will."""
        if variable not in REPORTED:
            raise HazecastError(f"{variable!r} is not a reported variable; they are {', '.join(REPORTED)}")
        self._check(station, until, note)
        ordered = now()
        if since and since > ordered:
            raise HazecastError(f"--since is when the sensor went bad, and {stamp(since)} is yet to come")
        earlier = self._exclusion(station, variable)
        since = min(since or ordered, earlier.since if earlier else ordered)
        exclusion = Exclusion(
            station=station, variable=variable, since=since, ordered=ordered, until=until, note=note
        )
        if earlier:
            exclusion = msgspec.structs.replace(exclusion, ordered=earlier.ordered)
        content = msgspec.json.encode(exclusion)
        atomic = self._redis.pipeline().hset(self._keys.exclusions, exclusion.field, content)
        atomic.sadd(self._keys.unapplied, content).execute()
        deadline = time.monotonic() + _APPLY_WAIT_S
        while (waits := self._redis.sismember(self._keys.unapplied, content)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return not waits

    def readmit(self, station: str, variable: str) -> None:
        if not (exclusion := self._exclusion(station, variable)):
            raise HazecastError("no such exclusion is in force; `hazecast alerts` lists them")
        ended = msgspec.structs.replace(exclusion, until=now())
        self._redis.hset(self._keys.exclusions, ended.field, msgspec.json.encode(ended))

    def _exclusion(self, station: str, variable: str) -> Exclusion | None:
        return {(e.station, e.variable): e for e in self.controls().exclusions}.get((station, variable))

    def _check(self, station: str | None, until: datetime, note: str) -> None:
        if until <= now():
            raise HazecastError(f"{stamp(until)} has passed; a time with no zone is UTC")
        if len(note) > _MAX_NOTE:
            raise HazecastError(f"a note may have {_MAX_NOTE} characters")
        network = msgspec.json.decode(self._redis.get(self._state.network) or b"[]", type=list[Station])
        if station is not None and not any(each.station == station and not each.retired for each in network):
            raise HazecastError(f"the station {station!r} is not in the daemon's station list")

"""The newest alerts in the order sent: the queue of every receiver, and the source of event streams.

Each reader has only a place in it, so a dead one costs nothing and delays nobody.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from streamer.alerts.layout import AlertKeys, Sent, decode_sent
from streamer.settings.alerts import AlertSettings

_A_WRITE, _A_READ = 1000, 200

# KEYS: the journal, its index and the cursors. ARGV: how many to keep, the receivers as JSON, then each
# alert's id and content. A receiver that is new starts here, so it neither misses these nor gets old ones.
_APPEND = """
local last, era, number = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1], nil, 0
if last then
  era, number = string.match(last[1], '(%d+)-(%d+)')
else
  local now = redis.call('TIME')
  era = string.format('%d%03d', now[1], now[2] / 1000)
end
for _, receiver in ipairs(cjson.decode(ARGV[2])) do
  redis.call('HSETNX', KEYS[3], receiver, string.format('%s-%d', era, number))
end
for i = 3, #ARGV, 2 do
  number = number + 1
  local place = string.format('%s-%d', era, number)
  redis.call('XADD', KEYS[1], place, ARGV[i], ARGV[i + 1])
  redis.call('HSET', KEYS[2], ARGV[i], place)
end
local excess = redis.call('XLEN', KEYS[1]) - ARGV[1]
if excess > 0 then
  for _, entry in ipairs(redis.call('XRANGE', KEYS[1], '-', '+', 'COUNT', excess)) do
    redis.call('HDEL', KEYS[2], entry[2][1])
  end
  redis.call('XTRIM', KEYS[1], 'MAXLEN', ARGV[1])
end
"""


class Place(NamedTuple):
    """Entries count from 1. A journal made anew, after Redis lost its data, has another era."""

    era: int
    number: int

    @classmethod
    def parse(cls, text: str | bytes) -> "Place":
        era, number = (text if isinstance(text, str) else text.decode()).split("-")
        return cls(int(era), int(number))

    @property
    def before(self) -> "Place":
        return Place(self.era, self.number - 1)

    def __str__(self) -> str:
        return f"{self.era}-{self.number}"


START = Place(0, 0)


class Page(NamedTuple):
    entries: list[tuple[Place, Sent]]
    missed: int | None  # how many before these are gone; None if the place asked for is not of this journal
    end: Place


class Journal:
    def __init__(self, redis: Any, keys: AlertKeys) -> None:
        self._redis, self._keys = redis, keys

    def append(self, writes: Any, sent: Sequence[Sent], settings: AlertSettings) -> None:
        keys = self._keys.journal, self._keys.index, self._keys.cursors
        for start in range(0, len(sent), _A_WRITE):
            pairs = [(each.alert.id, msgspec.json.encode(each)) for each in sent[start : start + _A_WRITE]]
            words = (word for pair in pairs for word in pair)
            writes.eval(_APPEND, 3, *keys, settings.kept, msgspec.json.encode(settings.receivers), *words)

    async def end(self) -> Place:
        last = await self._redis.xrevrange(self._keys.journal, count=1)
        return Place.parse(last[0][0]) if last else START

    async def after(self, place: Place) -> Page:
        end = await self.end()
        if place == end:
            return Page([], 0, end)
        if end == START:
            return Page([], None, end)
        is_known = place == START or (place.era == end.era and place < end)
        first = Place(end.era, place.number + 1 if is_known else 1)
        found = await self._redis.xrange(self._keys.journal, str(first), str(end), _A_READ)
        entries = [(Place.parse(at), decode_sent(*fields.values())) for at, fields in found]
        missed = entries[0][0].number - first.number if entries else 0
        return Page(entries, missed if is_known else None, end)

    async def find(self, alert_id: str) -> Sent | None:
        if place := await self._redis.hget(self._keys.index, alert_id):
            for _, fields in await self._redis.xrange(self._keys.journal, place, place):
                return decode_sent(*fields.values())
        content = await self._redis.hget(self._keys.active, alert_id.rpartition(".")[0])
        return sent if content and (sent := decode_sent(content)).alert.id == alert_id else None

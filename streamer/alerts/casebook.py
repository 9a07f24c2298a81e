"""Episodes, read from Redis for one transaction and written back where they have changed."""

from collections.abc import Iterable
from typing import Any

import msgspec

from processors.alerts.episodes import Episode
from streamer.alerts.layout import AlertKeys

_decode = msgspec.msgpack.Decoder(Episode).decode
_encode = msgspec.msgpack.Encoder().encode


class Casebook:
    def __init__(self, redis: Any, keys: AlertKeys, shard_size: int) -> None:
        self._redis, self._keys, self._shard_size = redis, keys, shard_size
        self._read: dict[str, tuple[dict[int, bytes], dict[int, Episode]]] = {}

    async def open(self, rule: str, shards: Iterable[int]) -> dict[int, Episode]:
        """A rule's episodes in these shards, by station. Change them at will, and then `save`."""
        async with self._redis.pipeline(transaction=False) as reads:
            for shard in shards:
                reads.hgetall(self._keys.episodes(rule, shard))
            stored = {int(at): content for found in await reads.execute() for at, content in found.items()}
        episodes = {station: _decode(content) for station, content in stored.items()}
        self._read[rule] = stored, episodes
        return episodes

    def save(self, writes: Any) -> None:
        for rule, (stored, episodes) in self._read.items():
            changed: dict[int, dict[int, bytes]] = {}
            for station, episode in episodes.items():
                if (content := _encode(episode)) != stored.get(station):
                    changed.setdefault(station // self._shard_size, {})[station] = content
            for shard, fields in changed.items():
                writes.hset(self._keys.episodes(rule, shard), mapping=fields)
            for station in stored.keys() - episodes.keys():
                writes.hdel(self._keys.episodes(rule, station // self._shard_size), station)

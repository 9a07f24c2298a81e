"""Fusion ledgers in Redis: a hash for each model version and shard, with a field for each valid hour."""

from typing import Any, NamedTuple

import numpy as np

from processors.forecaster import Forecaster
from processors.fusion import WINDOW, Ledger
from streamer.storage.layout import EXPIRY_S, Keys, pack, unpack
from streamer.storage.transaction import Transaction

HELD_BYTES = 256_000_000  # about 11,000 stations of one target; any more are read afresh for each cycle
_ROOM_H = 12  # so that a held ledger seldom has to be moved


async def load(redis: Any, key: str, ledger: Ledger) -> None:
    """Fills an empty ledger."""
    flat = ledger.totals.reshape(len(ledger.totals), -1, ledger.totals.shape[-1])
    for row, content in zip(flat, await redis.hmget(key, ledger.hours), strict=True):
        if content:
            totals = unpack(content, np.float32)[:, : row.shape[1]]
            row[:, : totals.shape[1]] = totals


class _Held(NamedTuple):
    stamp: bytes
    ledger: Ledger


class Ledgers:
    """A worker holds on to the ledgers that it wrote, and uses one again if Redis shows no later write.

    So a copy that another worker has overtaken, or whose transaction was never committed, is not used.
    """

    def __init__(self, redis: Any, keys: Keys) -> None:
        self._redis, self._keys = redis, keys
        self._held: dict[tuple[str, int], _Held] = {}  # by target and shard

    async def take(self, forecaster: Forecaster, shard: int, stations: range, issue: int) -> Ledger:
        """The caller's own to change, with room for a cycle at this hour."""
        version = forecaster.version.name
        held = self._held.pop((forecaster.target.name, shard), None)
        stamp = await self._redis.get(self._keys.ledger_stamp(version, shard))
        last = held.ledger if held and held.stamp == stamp and held.ledger.stations == len(stations) else None
        if last and issue + forecaster.horizon in last.hours:
            return last
        ledger = forecaster.empty_ledger(range(issue, issue + _ROOM_H), stations)
        if last:
            ledger.carry_over(last)
        else:
            await load(self._redis, self._keys.ledger(version, shard), ledger)
        return ledger

    async def save(
        self, transaction: Transaction, forecaster: Forecaster, shard: int, ledger: Ledger, issue: int
    ) -> None:
        """A cycle changes only the hours that it forecasts."""
        writes, version = transaction.writes, forecaster.version.name
        key, ahead = self._keys.ledger(version, shard), range(issue + 1, issue + 1 + forecaster.horizon)
        if outdated := [hour for hour in await self._redis.hkeys(key) if int(hour) < issue + WINDOW.start]:
            writes.hdel(key, *outdated)
        writes.hset(key, mapping={hour: pack(ledger.totals[hour - ledger.first_hour]) for hour in ahead})
        writes.expire(key, EXPIRY_S)
        writes.set(self._keys.ledger_stamp(version, shard), transaction.token, ex=EXPIRY_S)
        others = sum(each.ledger.totals.nbytes for each in self._held.values())
        if others + ledger.totals.nbytes <= HELD_BYTES:
            self._held[forecaster.target.name, shard] = _Held(transaction.token.encode(), ledger)

"""Fusion ledgers in Redis: a hash for each model version and shard, with a field for each valid hour."""

from typing import Any

import numpy as np

from processors.fusion import Ledger
from streamer.storage.layout import EXPIRY_S, pack, unpack


async def load(redis: Any, key: str, ledger: Ledger) -> list[bytes]:
    """Fills an empty ledger, and returns the stored fields that are older than it."""
    outdated = []
    flat = ledger.totals.reshape(len(ledger.totals), -1, ledger.totals.shape[-1])
    for field, content in (await redis.hgetall(key)).items():
        row = int(field) - ledger.first_hour
        if row < 0:
            outdated.append(field)
        elif row < len(flat):
            totals = unpack(content, np.float32)[:, : flat.shape[2]]
            flat[row, :, : totals.shape[1]] = totals
    return outdated


def save(writes: Any, key: str, ledger: Ledger, issue: int, outdated: list[bytes]) -> None:
    """A cycle changes only the hours after its issue."""
    ahead = ledger.totals[issue + 1 - ledger.first_hour :]
    writes.hset(key, mapping={hour: pack(totals) for hour, totals in enumerate(ahead, start=issue + 1)})
    if outdated:
        writes.hdel(key, *outdated)
    writes.expire(key, EXPIRY_S)

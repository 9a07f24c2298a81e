"""What a cycle leaves in Redis for people to look at, and the questions that any worker can ask of it."""

from datetime import datetime
from typing import Any

import msgspec
import numpy as np

from processors import verification
from processors.arrays import Floats, mean_of_known
from processors.forecaster import Forecaster, Forecasts
from processors.fusion import band_names
from streamer.messages.types import Cycle
from streamer.storage.layout import EXPIRY_S, Keys, pack, unpack
from streamer.times import hour_of


class Digest(msgspec.Struct):
    """One shard's latest forecasts of one target, in brief."""

    issue_time: datetime
    emitted_time: datetime
    version: str
    late: bool
    stations: list[int]  # places in the network
    flags: list[int]
    packed: bytes  # see `values`
    weights: dict[str, dict[str, list[float]]]  # nmb, me and weight -> member -> the stations' mean by band

    def values(self) -> Floats:
        """[the fused value and then the chance of the target's event, lead, station]."""
        return unpack(self.packed, np.float32).reshape(2, -1, len(self.stations))


class LiveScore(msgspec.Struct):
    band: str
    system: str
    n: int
    mb: float
    rmse: float
    brier: float


class _Issue(msgspec.Struct, order=True):
    issue_time: datetime
    revision: int


def save(
    writes: Any,
    keys: Keys,
    *,
    shard: int,
    stations: range,
    cycle: Cycle,
    forecaster: Forecaster,
    made: Forecasts,
    emitted: datetime,
    late: bool,
) -> None:
    target, issue, places = forecaster.target.name, hour_of(cycle.issue_time), made.view.cases.station
    kept = verification.issued(made, stations)
    weights = {
        name: dict(
            zip(forecaster.learner.members, mean_of_known(getattr(made.weights, name)).tolist(), strict=True)
        )
        for name in ("nmb", "me", "weight")
    }
    packed = pack(kept[:, [0, -1]][:, :, places - stations.start].swapaxes(0, 1)).tobytes()
    version = forecaster.version.name
    digest = Digest(
        cycle.issue_time, emitted, version, late, places.tolist(), made.flags.tolist(), packed, weights
    )
    for key, fields in (
        (keys.issued(target, shard), {f"{issue + n}:{n}": pack(row) for n, row in enumerate(kept, start=1)}),
        (keys.digests(target), {shard: msgspec.msgpack.encode(digest)}),
    ):
        writes.hset(key, mapping=fields).expire(key, EXPIRY_S)


async def forecasts(redis: Any, keys: Keys, target: str, shard: int, station: str) -> list[bytes]:
    """A station's last two messages, if there are so many, the latest first."""
    async with redis.pipeline(transaction=False) as both:
        for turn in range(2):
            both.hget(keys.forecasts(target, shard, turn), station)
        found = filter(None, await both.execute())
    return sorted(found, key=lambda content: msgspec.json.decode(content, type=_Issue), reverse=True)


async def digests(redis: Any, keys: Keys, target: str) -> list[Digest]:
    return [
        msgspec.msgpack.decode(content, type=Digest) for content in await redis.hvals(keys.digests(target))
    ]


async def live_scores(redis: Any, keys: Keys, target: str) -> list[LiveScore]:
    """Over the ten days up to the last issue."""
    hours = [
        np.frombuffer(content).reshape(verification.SHAPE)
        for content in await redis.hvals(keys.scores(target))
    ]
    sums = np.sum(hours, axis=0) if hours else np.zeros(verification.SHAPE)
    return [
        LiveScore(band, system, int(n), error / n, (squared / n) ** 0.5, brier / n)
        for band, by_system in zip(band_names(), sums.tolist(), strict=True)
        for system, (n, error, squared, brier) in zip(verification.SYSTEMS, by_system, strict=True)
        if n
    ]

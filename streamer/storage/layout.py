"""The keys in Redis, and the record at the head of them all."""

import msgspec
import numpy as np
from numpy.typing import DTypeLike, NDArray

from model_store.errors import HazecastError
from streamer.log.interface import Offsets
from streamer.messages.types import Cycle

FORMAT = 2  # every state of format 1 is also one of format 2
EXPIRY_S = 30 * 86_400  # of whatever a stopped daemon or a retired model leaves behind


class Keys:
    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.head = self("head")
        self.lease = self("lease")
        self.network = self("network")
        self.blocks = self("blocks")  # hash: window:hour:shard -> cells
        self.stamps = self("stamps")  # hash: the same fields -> the token of the commit that wrote them
        self.outbox = self("outbox")
        self.archived = self("archived")  # hash: partition -> offset
        self.notices = self("notices")  # hash of run notifications whose files are still to be read

    def __call__(self, *parts: object) -> str:
        return ":".join(map(str, (self._prefix, *parts)))

    def pending(self, shard: int) -> str:
        """Exists while a shard of the open cycle is still to be forecast."""
        return self("pending", shard)

    def ledger(self, version: str, shard: int) -> str:
        return self("ledger", version, shard)

    def ledger_stamp(self, version: str, shard: int) -> str:
        """The token of the commit that last wrote a ledger."""
        return self("ledger_stamp", version, shard)

    def forecasts(self, target: str, shard: int, cycle_number: int) -> str:
        """Messages by station. Two keys take turns, and so hold the latest forecast and the one before."""
        return self("forecasts", target, shard, cycle_number % 2)

    def issued(self, target: str, shard: int) -> str:
        return self("issued", target, shard)

    def digests(self, target: str) -> str:
        return self("digests", target)

    def scores(self, target: str) -> str:
        return self("scores", target)


class Head(msgspec.Struct, frozen=True, kw_only=True):
    """The leader replaces this with every commit, and only if nobody else has."""

    format: int = FORMAT
    token: str = ""
    shard_size: int
    network_token: str = ""
    offsets: Offsets = {}
    variables: dict[str, list[str]] = {}  # the rows of each window
    newest: dict[str, int] = {}  # seconds since 1970: each kind of report, and each model's run as nwp/NAME
    triggered: dict[str, int] = {}  # the hour of each model's last run that caused a cycle
    cycle: Cycle | None = None  # the last to be opened, with its versions and due time filled in
    cycles: int = 0
    is_open: bool = False
    silent: bool = False  # the cycle's output went out before the state was lost, and is not sent again

    @property
    def versions(self) -> dict[str, str]:
        """The last cycle's, by target."""
        return (self.cycle.versions if self.cycle else None) or {}


class _Formatted(msgspec.Struct):
    format: int


def decode_head(content: bytes) -> Head:
    if (found := msgspec.json.decode(content, type=_Formatted).format) > FORMAT:
        raise HazecastError(
            f"the state in Redis has format {found}, and this release reads {FORMAT}; upgrade"
        )
    return msgspec.json.decode(content, type=Head)


def pack(array: NDArray[np.generic]) -> memoryview:
    """An array whose last axis runs over a shard's stations: their number, then the values, little-endian.

    redis-py sends a memoryview as it is, and copies bytes several times.
    """
    return memoryview(int(array.shape[-1]).to_bytes(8, "little") + array.tobytes())


def unpack(content: bytes, dtype: DTypeLike) -> np.ndarray:
    """[everything else, station], read-only."""
    return np.frombuffer(content, dtype, offset=8).reshape(-1, int.from_bytes(content[:8], "little"))

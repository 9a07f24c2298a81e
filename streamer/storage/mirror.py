"""A worker's copy of the rolling state. Redis is the truth; the copy fetches only what has changed."""

import asyncio
from typing import Any

import msgspec
import numpy as np

from processors.state.records import Records
from processors.state.window import REPORT_HOURS, RUN_HOURS, Snapshot, Window
from processors.stations import Network, Station
from streamer.storage.layout import EXPIRY_S, FORMAT, Head, Keys, decode_head, pack, unpack
from streamer.storage.transaction import Transaction

REPORTS, RUNS = "reports", "runs"
_BLOCKS_A_FETCH = 200
Block = tuple[str, int, int]  # window, hour, shard


def _field(block: Block) -> str:
    return ":".join(map(str, block))


def _block(field: bytes) -> Block:
    window, hour, shard = field.decode().split(":")
    return window, int(hour), int(shard)


class Mirror:
    """Hold `lock` to refresh it or change it. `content` is the head that the copy matches, if any."""

    def __init__(self, redis: Any, keys: Keys, shard_size: int) -> None:
        self._redis, self._keys, self._blank = redis, keys, Head(shard_size=shard_size)
        self.lock = asyncio.Lock()
        self._clear()

    def _clear(self) -> None:
        self.head, self.network = self._blank, Network([])
        self.windows = {REPORTS: Window(REPORT_HOURS), RUNS: Window(RUN_HOURS)}
        self.content: bytes | None = None
        self._stamps: dict[Block, bytes] = {}
        self._changed: set[Block] = set()
        self._uncommitted = False
        self._snapshot: tuple[int, Snapshot] | None = None

    @property
    def shards(self) -> range:
        return range(-(-len(self.network) // self.head.shard_size))

    def stations_of(self, shard: int) -> range:
        return range(len(self.network))[shard * self.head.shard_size : (shard + 1) * self.head.shard_size]

    def matches(self, content: bytes | None) -> bool:
        return self.content == content and not self._uncommitted

    def snapshot(self, issue: int) -> Snapshot:
        """The state as a history. Shards share it, and so share what it has decoded."""
        if self._snapshot is None or self._snapshot[0] != issue:
            self._snapshot = (
                issue,
                Snapshot(self.windows[REPORTS], self.windows[RUNS], len(self.network), issue),
            )
        return self._snapshot[1]

    async def refresh(self) -> None:
        content = await self._redis.get(self._keys.head)
        if self.matches(content):
            return
        if self._uncommitted or content is None:
            self._clear()
        if content is not None:
            self._uncommitted, self._snapshot = True, None  # if loading is cut short, it starts afresh
            await self._load()
            self._uncommitted = False

    async def _load(self) -> None:
        async with self._redis.pipeline() as atomic:
            content, stamped = await atomic.get(self._keys.head).hgetall(self._keys.stamps).execute()
        head, stamps = decode_head(content), {_block(field): stamp for field, stamp in stamped.items()}
        if any(
            head.variables[name][: len(w.variables)] != list(w.variables) for name, w in self.windows.items()
        ):
            self._clear()  # the state was rebuilt, in another order
        if head.network_token != self.head.network_token:
            self._clear()
            self.network = Network(
                msgspec.json.decode(await self._redis.get(self._keys.network), type=list[Station])
            )
        self.head, self._uncommitted = head, True
        for name, window in self.windows.items():
            window.variables = {variable: row for row, variable in enumerate(head.variables[name])}
        for name, hour, _ in self._stamps.keys() - stamps.keys():
            self.windows[name].slabs.pop(hour, None)
        stale = [
            b
            for b, stamp in stamps.items()
            if self._stamps.get(b) != stamp or b[1] not in self.windows[b[0]].slabs
        ]
        for start in range(0, len(stale), _BLOCKS_A_FETCH):
            blocks = stale[start : start + _BLOCKS_A_FETCH]
            for block, cells in zip(
                blocks, await self._redis.hmget(self._keys.blocks, map(_field, blocks)), strict=True
            ):
                if cells is not None:
                    self._place(block, unpack(cells, np.int64))
        self._stamps, self.content = stamps, content

    def _place(self, block: Block, cells: np.ndarray) -> None:
        """Cells written since the head was read may be larger. Their stamp will bring them again."""
        own = self._cells(block)
        cells = cells[: own.shape[0], : own.shape[1]]
        own[...] = 0
        own[: cells.shape[0], : cells.shape[1]] = cells

    def _cells(self, block: Block) -> np.ndarray:
        name, hour, shard = block
        stations = self.stations_of(shard)
        return self.windows[name].slab(hour, len(self.network))[:, stations.start : stations.stop]

    def apply(self, records: Records) -> list[int]:
        """Changes the copy, and returns the hours touched. `commit` changes Redis."""
        self._uncommitted, self._snapshot, window = True, None, RUNS if records.is_run else REPORTS
        known = self.head.newest
        newer = {feed: max(seconds, known.get(feed, seconds)) for feed, seconds in records.newest().items()}
        self.head = msgspec.structs.replace(self.head, newest=known | newer)
        touched = self.windows[window].apply(records, len(self.network))
        for hour, stations in touched.items():
            shards = np.flatnonzero(np.bincount(stations // self.head.shard_size)).tolist()
            self._changed.update((window, hour, shard) for shard in shards)
        return list(touched)

    def forget_before(self, window: str, hour: int) -> None:
        self._uncommitted, self._snapshot = True, None
        self.windows[window].forget_before(hour)

    def erase(self, variable: str, station: int, hours: range) -> None:
        """Empties one sensor's reports. Like `apply`, it changes only the copy."""
        self._uncommitted, self._snapshot = True, None
        window = self.windows[REPORTS]
        if (row := window.variables.get(variable)) is not None:
            for hour in [hour for hour in window.slabs if hour in hours]:
                window.slab(hour, len(self.network))[row, station] = 0
                self._changed.add((REPORTS, hour, station // self.head.shard_size))

    def change_network(self, network: Network, transaction: Transaction) -> None:
        self._uncommitted, self._snapshot, self.network = True, None, network
        self.head = msgspec.structs.replace(self.head, network_token=transaction.token)
        transaction.writes.set(self._keys.network, msgspec.json.encode(network.stations))

    async def commit(self, transaction: Transaction, **changes: Any) -> None:
        """Writes the changed cells and a head with these changes, unless another head has been written."""
        self._uncommitted = True
        variables = {name: list(window.variables) for name, window in self.windows.items()}
        changes |= {"format": FORMAT, "token": transaction.token, "variables": variables}
        head = msgspec.structs.replace(self.head, **changes)
        content = msgspec.json.encode(head)
        gone = [block for block in self._stamps if block[1] not in self.windows[block[0]].slabs]
        changed = [block for block in self._changed if block[1] in self.windows[block[0]].slabs]
        writes = transaction.writes
        if changed:
            writes.hset(self._keys.blocks, mapping={_field(b): pack(self._cells(b)) for b in changed})
            writes.hset(self._keys.stamps, mapping=dict.fromkeys(map(_field, changed), head.token))
        for key in (self._keys.blocks, self._keys.stamps):
            if gone:
                writes.hdel(key, *map(_field, gone))
            writes.expire(key, EXPIRY_S)
        writes.set(self._keys.head, content)
        await transaction.commit(self._keys.head, self.content)
        for block in gone:
            del self._stamps[block]
        self._stamps |= dict.fromkeys(changed, head.token.encode())
        self.head, self.content, self._changed, self._uncommitted = head, content, set(), False

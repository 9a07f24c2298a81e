"""Several boosters over the same features, stored in their libraries' own formats."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from importlib import import_module
from math import prod
from typing import TYPE_CHECKING, Any

import numba
import numpy as np

from model_store.features import Features, Floats, Ints, Mask
from model_store.trees import formats, kernel
from model_store.trees.plan import plan

if TYPE_CHECKING:
    from model_store.trees.boosting import Booster

_LIGHTGBM, _XGBOOST = ".lightgbm.txt", ".xgboost.json"
_READERS = {_LIGHTGBM: formats.read_lightgbm, _XGBOOST: formats.read_xgboost}
_CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]  # settable, by that name
_SPLITS_A_THREAD = 100_000  # times a block of rows: about a millisecond, below which a thread does not pay


class Forest:
    """Boosters by name, each with one output and trained on a matrix whose columns are `features`.

    A booster may be given as its file's suffix and content. Only `boosters` and `contributions` need the
    libraries, which are slow to import.
    """

    def __init__(
        self, boosters: Mapping[str, "Booster | tuple[str, bytes]"], features: Sequence[str]
    ) -> None:
        self.features = list(features)
        self._stored = {
            name: each if isinstance(each, tuple) else _stored(each) for name, each in boosters.items()
        }
        self._ladders, self._splits = plan(
            [_READERS[suffix](content) for suffix, content in self._stored.values()]
        )

    @cached_property
    def boosters(self) -> dict[str, "Booster"]:
        return {name: _loaded(*stored) for name, stored in self._stored.items()}

    def margins(self, features: Features) -> dict[str, Floats]:
        """Each booster's raw output, in the features' shape. Safe to call from several threads."""
        by_lead = len(features.shape) == 2 and features.shape[0] >= kernel.BLOCK / 2
        cases, leads = features.shape if by_lead else (prod(features.shape), 1)
        blocks = -(-cases // kernel.BLOCK)
        out = np.empty((len(self._stored), leads, blocks * kernel.BLOCK), np.float32)
        columns = self._columns(features, cases, leads, out.shape[2])
        run = partial(kernel.run, self._ladders, self._splits, *columns, out)
        tiles = blocks * leads
        threads = min(_CORES, tiles, tiles * len(self._splits.rung) // _SPLITS_A_THREAD)
        if threads > 1:
            edges = [tiles * thread // threads for thread in range(threads + 1)]
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(run, edges[:-1], edges[1:]))
        else:
            run(0, tiles)
        by_case = np.ascontiguousarray(out[..., :cases].swapaxes(1, 2))
        return dict(zip(self._stored, by_case.reshape(len(out), *features.shape), strict=True))

    def _columns(self, features: Features, cases: int, leads: int, width: int) -> tuple[Floats, Ints, Mask]:
        """The features that some split tests, as `kernel.run` takes them."""
        used, of_ladder = np.unique(self._ladders.feature, return_inverse=True)
        tables = [features[self.features[each]].reshape(cases, leads).T for each in used]
        tables = [table if table.strides[0] else table[:1] for table in tables]  # a broadcast has no stride
        heights = np.array([len(table) for table in tables], np.int64)
        columns = np.empty((heights.sum(), width), np.float32)
        columns[:, cases:] = 0
        if tables:
            np.concatenate(tables, out=columns[:, :cases])
        return columns, (np.cumsum(heights) - heights)[of_ladder], (heights > 1)[of_ladder]

    def contributions(self, name: str, features: Features) -> Floats:
        """One booster's TreeSHAP values [..., feature], without the base value."""
        booster: Any = self.boosters[name]
        matrix = features.matrix(self.features)
        if self._stored[name][0] == _LIGHTGBM:
            values = booster.predict(matrix, pred_contrib=True)
        else:
            values = booster.predict(import_module("xgboost").DMatrix(matrix), pred_contribs=True)
        return np.asarray(values[:, :-1], np.float32).reshape(*features.shape, len(self.features))

    def files(self) -> dict[str, bytes]:
        return {name + suffix: content for name, (suffix, content) in self._stored.items()}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], features: Sequence[str]) -> "Forest":
        """Takes the boosters among the files, and ignores the rest."""
        stored = {
            name.removesuffix(suffix): (suffix, content)
            for name, content in files.items()
            for suffix in _READERS
            if name.endswith(suffix)
        }
        return cls(stored, features)


def _stored(booster: "Booster") -> tuple[str, bytes]:
    if hasattr(booster, "model_to_string"):
        return _LIGHTGBM, booster.model_to_string().encode()
    return _XGBOOST, bytes(booster.save_raw("json"))


def _loaded(suffix: str, content: bytes) -> "Booster":
    if suffix == _LIGHTGBM:
        import lightgbm

        return lightgbm.Booster(model_str=content.decode())
    import xgboost

    return xgboost.Booster(model_file=bytearray(content))

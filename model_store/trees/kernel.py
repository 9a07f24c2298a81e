"""The compiled loops that run boosted trees.

Walking a tree row by row waits on memory and on branches. Instead, values are ranked into bytes, and each
split is applied to a whole block of cases at once, which the compiler turns into vector instructions.
A column that is the same at every lead is ranked once for them all.
"""

from typing import Any, NamedTuple

import numpy as np

from model_store.compiling import compiled
from model_store.features import Floats, Ints, Mask
from model_store.trees.formats import ZERO

BLOCK = 256
CUTS_A_LADDER = 127  # ranks are signed bytes
AT_ONCE = 4  # cuts, splits or trees in one pass over a block; see `_four`


class Ladders(NamedTuple):
    """A ladder holds rising cuts of one feature, and a value's rank is the number of them that it reaches.

    Ladder i fills two planes of ranks: 2i, where missing values rank lowest, and 2i + 1, where highest.
    """

    feature: Ints
    zero_is_missing: Mask
    cuts: Floats  # [ladder, rung], padded with NaN


class Splits(NamedTuple):
    """Every `Tree`, end to end. A split moves the rows of `source` whose rank in `plane` is above `rung`."""

    base: Floats  # [booster]
    first_tree: Ints  # [booster + 1], multiples of `AT_ONCE`
    first_split: Ints  # [tree + 1], multiples of `AT_ONCE`
    first_leaf: Ints  # [tree + 1]
    plane: Ints
    rung: Ints
    source: Ints
    values: Floats  # [leaf]


@compiled
def run(
    ladders: Ladders,
    splits: Splits,
    columns: Floats,
    first_column: Ints,
    varies: Mask,
    out: Floats,
    first_tile: int,
    last_tile: int,
) -> None:
    """Fills some tiles of `out` [booster, lead, case]. A tile is one block of cases at one lead.

    `columns` is [column, case], with cases padded to whole blocks. A ladder reads its `first_column` and,
    if it `varies`, the next one at each further lead.
    """
    leads = out.shape[1]
    planes = np.empty((2 * len(ladders.feature), BLOCK), np.int8)
    for tile in range(first_tile, last_tile):
        start, lead = tile // leads * BLOCK, tile % leads
        for ladder in range(len(ladders.feature)):
            if varies[ladder] or lead == 0 or tile == first_tile:
                values = columns[first_column[ladder] + lead * varies[ladder], start:]
                _rank(values, ladders.cuts[ladder], ladders.zero_is_missing[ladder], planes[2 * ladder :])
        for booster in range(len(splits.base)):
            _sum_trees(splits, booster, planes, out[booster, lead, start:])


@compiled
def _rank(values: Floats, cuts: Floats, zero_is_missing: bool, planes: Ints) -> None:
    rank = np.empty(BLOCK, np.int32)
    for row in range(BLOCK):
        rank[row] = 0
    for rung in range(0, CUTS_A_LADDER, AT_ONCE):
        if np.isnan(cuts[rung]):
            break
        a, b, c, d = _four(cuts, rung)
        for row in range(BLOCK):
            value = values[row]
            rank[row] += (value >= a) + (value >= b) + (value >= c) + (value >= d)
    least = ZERO if zero_is_missing else np.float32(-1)
    for row in range(BLOCK):
        known, own = abs(values[row]) > least, rank[row]
        planes[0, row] = own if known else 0
        planes[1, row] = own if known else CUTS_A_LADDER


@compiled
def _sum_trees(splits: Splits, booster: int, planes: Ints, out: Floats) -> None:
    """Adds trees in their own order, so that a row's sum does not depend on the rows beside it."""
    plane, rung, source, values = splits.plane, splits.rung, splits.source, splits.values
    number = source.dtype.type
    leaves = np.empty((AT_ONCE, BLOCK), source.dtype)
    for row in range(BLOCK):
        out[row] = splits.base[booster]
    for group in range(splits.first_tree[booster], splits.first_tree[booster + 1], AT_ONCE):
        for tree in range(AT_ONCE):
            for row in range(BLOCK):
                leaves[tree, row] = 0
            first = splits.first_split[group + tree]
            for i in range(first, splits.first_split[group + tree + 1], AT_ONCE):
                tested, rungs, sources = _four(plane, i), _four(rung, i), _four(source, i)
                for row in range(BLOCK):
                    leaf = leaves[tree, row]
                    for step in range(AT_ONCE):
                        moves = (leaf == sources[step]) & (planes[tested[step], row] > rungs[step])
                        leaf = number(i - first + 1 + step) if moves else leaf
                    leaves[tree, row] = leaf
        first_leaves = _four(splits.first_leaf, group)
        for row in range(BLOCK):
            total = out[row]
            for tree in range(AT_ONCE):
                total += values[np.uint64(first_leaves[tree] + leaves[tree, row])]
            out[row] = total


@compiled
def _four(values: Any, start: int) -> tuple[Any, ...]:
    """A tuple stays in registers. An array would be read again for each row, which stops vectorising."""
    at = np.uint32(start)
    return values[at], values[at + 1], values[at + 2], values[at + 3]

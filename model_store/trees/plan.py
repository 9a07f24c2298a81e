"""Laying boosters out as the flat arrays that the kernel runs."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from model_store.features import Floats, Ints
from model_store.trees.formats import Tests, Tree, Trees
from model_store.trees.kernel import AT_ONCE, CUTS_A_LADDER, Ladders, Splits

_NO_TREE = Tree([], [], [0.0])


def plan(boosters: Sequence[Trees]) -> tuple[Ladders, Splits]:
    filled = [[*each.trees, *[_NO_TREE] * (-len(each.trees) % AT_ONCE)] for each in boosters]
    trees = [tree for own in filled for tree in own]
    used = [[node for tree in booster.trees for node in tree.nodes] for booster in boosters]
    parts = [[field[nodes] for field in each.tests] for each, nodes in zip(boosters, used, strict=True)]
    tests = Tests(*map(np.concatenate, zip(*parts, strict=True)))
    ladders, ladder, rung = _ladders(tests)

    sizes = np.array([len(tree.nodes) for tree in trees], int)
    starts = _starts(-(-sizes // AT_ONCE) * AT_ONCE)
    real = np.arange(sizes.sum()) + np.repeat(starts[:-1] - _starts(sizes)[:-1], sizes)

    def padded(values: Ints | list[int], kind: DTypeLike, padding: int = 0) -> Ints:
        found = np.full(starts[-1], padding, kind)
        found[real] = values
        return found

    sources = [leaf for tree in trees for leaf in tree.source]
    return ladders, Splits(
        base=np.array([booster.base for booster in boosters], np.float32),
        first_tree=_starts([len(own) for own in filled]),
        first_split=starts,
        first_leaf=_starts(sizes + 1),
        plane=padded(2 * ladder + tests.missing_moves, np.uint32),
        rung=padded(rung, np.int8, CUTS_A_LADDER),  # no rank is above the padding, so it moves no row
        source=padded(sources, np.min_scalar_type(sizes.max(initial=0))),
        values=np.array([value for tree in trees for value in tree.values], np.float32),
    )


def _ladders(tests: Tests) -> tuple[Ladders, Ints, Ints]:
    """The distinct cuts of each feature, in rising order, and each test's ladder and rung."""
    kinds = 2 * tests.feature + tests.zero_is_missing
    ladder, rung = np.zeros_like(kinds), np.zeros_like(kinds)
    owners: list[int] = []
    cuts: list[Floats] = []
    for kind in np.unique(kinds):
        chosen = np.flatnonzero(kinds == kind)
        distinct, rank = np.unique(tests.cut[chosen], return_inverse=True)
        ladder[chosen], rung[chosen] = np.divmod(len(cuts) * CUTS_A_LADDER + rank, CUTS_A_LADDER)
        for start in range(0, len(distinct), CUTS_A_LADDER):
            owners.append(kind)
            cuts.append(distinct[start : start + CUTS_A_LADDER])
    table = np.full((len(cuts), CUTS_A_LADDER + 1), np.nan, np.float32)
    for row, own in zip(table, cuts, strict=True):
        row[: len(own)] = own
    feature, zero_is_missing = np.divmod(np.array(owners, int), 2)
    return Ladders(feature, zero_is_missing.astype(bool), table), ladder, rung


def _starts(sizes: Ints | list[int]) -> Ints:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)

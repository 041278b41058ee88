"""Rows that are one case entered again, as after a join or oversampling. A test must not part them."""

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints

_SAMPLE = 5000
_CHANCE = 0.01
_LARGEST_SHARE = 0.1  # more alike rows than this are a common kind of case


def find_copies(values: Floats) -> Ints:
    """The rows that repeat the one before, in an order that puts equal rows together.

    Different cases are often equal in a few coarse columns. Rows count as copies only if, with the columns
    independent, the table would hold their values by chance less than once in a hundred times.
    """
    n = len(values)
    rows = np.arange(1, n)
    for x in values.T:
        rows = rows[_equal(x[rows], x[rows - 1])]
    if not len(rows):
        return rows
    first = np.ones(n, bool)
    first[rows] = False
    sample = np.flatnonzero(first)[:: -(-first.sum() // _SAMPLE)]
    expected = np.full(len(rows), float(first.sum()))
    for x in values.T:
        seen = np.sort(x[sample])
        expected *= (seen.searchsorted(x[rows], "right") - seen.searchsorted(x[rows])).clip(1) / len(seen)
    run = np.cumsum(first)
    return rows[(expected < _CHANCE) & (np.bincount(run)[run[rows]] <= _LARGEST_SHARE * n)]


def joined(owners: Ints, copies: Ints) -> Ints:
    """`owners`, with that of each copy and that of the row before it made one."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(copies)), (owners[copies], owners[copies - 1])), (owners.max() + 1,) * 2)
    return csgraph.connected_components(links, directed=False)[1][owners].astype(int)


def _equal(a: Floats, b: Floats) -> Bools:
    return (a == b) | (np.isnan(a) & np.isnan(b))

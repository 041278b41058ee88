"""Past cases as arrays, and the ways to divide them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints

Split = tuple[Ints, Ints]  # the rows to train on, and the rows held out


@dataclass(frozen=True)
class Cases:
    """`values` has a column for each field: numbers, or the codes of a category, with NaN for blanks."""

    values: Floats
    categorical: Bools
    y: Bools
    owners: Ints  # cases with the same owner never straddle a split

    def take(self, rows: Ints) -> "Cases":
        return Cases(np.asfortranarray(self.values[rows]), self.categorical, self.y[rows], self.owners[rows])


def content_order(fields: Iterable[Floats], y: Bools) -> Ints:
    """An order of the rows that depends on what they hold, and not on their units or their order in the file."""
    key = y * np.pi
    for j, column in enumerate(fields):
        low, high = np.fmin.reduce(column), np.fmax.reduce(column)
        if high > low:
            key += np.nan_to_num((column - low) / (high - low), nan=-1) * np.exp(np.sin(j + 1))
    return np.argsort(key, kind="stable")


def deal(y: Bools, owners: Ints, count: int, rng: np.random.Generator) -> list[Split]:
    """`count` random folds, each with whole owners and a like share of those that have each outcome."""
    _, owner = np.unique(owners, return_inverse=True)
    share = np.bincount(owner, y) / np.bincount(owner)
    fold = np.argsort(np.argsort(np.ceil(share) + np.floor(share) + rng.random(len(share))))[owner] % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def thin(y: Bools, most: int, rng: np.random.Generator) -> tuple[Ints, float]:
    """At most `most` rows, sparing the rarer class; and what to add to log odds learnt from them."""
    if len(y) <= most:
        return np.arange(len(y)), 0.0
    negatives, positives = np.flatnonzero(~y), np.flatnonzero(y)
    kept = min(len(positives), max(most // 2, most - len(negatives)))
    rows = np.append(rng.permutation(positives)[:kept], rng.permutation(negatives)[: most - kept])
    shift = np.log((len(positives) + 0.5) / (kept + 0.5) * (most - kept + 0.5) / (len(negatives) + 0.5))
    return np.sort(rows), float(shift)

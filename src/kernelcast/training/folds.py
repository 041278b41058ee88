"""Folds: pairs of the row numbers to train on and to hold out."""

from collections.abc import Sequence

import numpy as np

from kernelcast.core.arrays import Ints

Folds = Sequence[tuple[Ints, Ints]]


def shuffled_folds(n: int, count: int, rng: np.random.Generator, strata: Ints | None = None) -> Folds:
    """Deal the rows at random into `count` folds, each stratum evenly."""
    order = rng.permutation(n)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    fold = np.empty(n, int)
    fold[order] = np.arange(n) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(min(count, n))]

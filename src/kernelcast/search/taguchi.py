"""Taguchi's design of experiments, to choose the settings of a search or a trainer in few runs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import Any

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.core.progress import task


@dataclass(frozen=True)
class Design:
    """The runs and their signal-to-noise ratios, -10 log10(mean loss^2) over the seeds: higher is better."""

    runs: list[dict[str, Any]]
    ratios: Floats
    effects: dict[str, Floats]  # the mean ratio at each level of each factor
    best: dict[str, Any]  # each factor at its best level
    confirmed: float  # the ratio of a run at `best`


def taguchi(
    loss: Callable[[dict[str, Any], int], float],
    factors: Mapping[str, Sequence[Any]],
    seeds: Iterable[int] = range(3),
) -> Design:
    """Run `loss(settings, seed)`, which is 0 at best, on each row of an orthogonal array, then confirm."""
    seeds, sizes = list(seeds), [len(levels) for levels in factors.values()]
    if not (seeds and sizes and all(sizes)):
        raise InputError("A Taguchi design needs a seed, a factor, and at least one level for each factor.")
    array = orthogonal_array(sizes)

    def settings(row: Iterable[int]) -> dict[str, Any]:
        return {name: levels[k] for (name, levels), k in zip(factors.items(), row, strict=True)}

    with task("Taguchi design", len(array) + 1) as advance:

        def ratio(run: dict[str, Any]) -> float:
            losses = np.array([loss(run, seed) for seed in seeds])
            if not (losses >= 0).all():
                raise InputError(
                    f"A Taguchi design needs losses of 0 or more, but {run} gave {losses.min()}."
                )
            advance(1)
            return float(-10 * np.log10(max(np.mean(losses**2), 1e-300)))

        runs = [settings(row) for row in array]
        ratios = np.array([ratio(run) for run in runs])
        means = [np.bincount(column, ratios) / np.bincount(column) for column in array.T]
        best = settings(int(mean.argmax()) for mean in means)
        return Design(runs, ratios, dict(zip(factors, means, strict=True)), best, ratio(best))


def orthogonal_array(sizes: Sequence[int]) -> Ints:
    """A column of levels for each size, such that any two columns are independent: L4, L8, L9, L25, L27, ...

    The rows are all vectors over the integers modulo a prime, and the columns their products with vectors of
    which no two are parallel. A factor with fewer levels than the prime repeats its first ones.
    """
    prime = next(p for p in count(max(2, *sizes)) if all(p % d for d in range(2, p)))
    rank = next(k for k in count(1) if (prime**k - 1) // (prime - 1) >= len(sizes))
    vectors = np.array(list(product(range(prime), repeat=rank)))
    columns = np.array([v for v in vectors[1:] if v[np.flatnonzero(v)[0]] == 1][: len(sizes)])
    return vectors @ columns.T % prime % sizes

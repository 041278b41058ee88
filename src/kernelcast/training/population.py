"""A population of RBF networks as padded arrays, so that one call fits or thins them all."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.jit import jit
from kernelcast.core.kernels import basis, squared_distances
from kernelcast.core.threads import blocks, thread_map
from kernelcast.training.units import Units

_BLOCK_CELLS = (
    2**17
)  # the basis values of the networks that are fitted together stay in the processor's cache


@dataclass(frozen=True)
class Population:
    """Network i has its first `counts[i]` units."""

    centres: Floats  # (network, unit, input)
    widths: Floats  # (network, unit)
    counts: Ints
    weights: Floats  # (network, unit)
    merits: Floats  # (network, unit): the rise in squared error without the unit; -inf for one that is absent
    misses: Floats  # (network, training row): squared residuals
    errors: Floats  # (network,): RMSE on the testing rows

    def network(self, i: int, shape: float) -> Expansion:
        own = i, slice(self.counts[i])
        return Expansion(
            self.centres[own].copy(), self.widths[own].copy(), self.weights[own].copy(), shape=shape
        )

    def replace(self, which: Bools, other: "Population") -> None:
        """Take the networks `which` from `other`."""
        for name, values in vars(self).items():
            values[which] = getattr(other, name)[which]


@dataclass(frozen=True)
class Antigens:
    """The rows that a population meets: the first `n` solve the weights, and the rest test them."""

    x: Floats
    y: Floats
    n: int
    units: Units
    n_jobs: int | None

    def fit(self, centres: Floats, widths: Floats, counts: Ints, bar: Floats | float = np.inf) -> Population:
        """Solve each network's weights. Merits are worked out only where the error is under `bar`."""
        size, most = widths.shape
        weights, merits = np.zeros((size, most)), np.full((size, most), -np.inf)
        misses, errors = np.empty((size, self.n)), np.empty(size)
        bars = np.broadcast_to(bar, size)

        def solve(block: slice) -> None:
            m = counts[block].max()
            present = np.arange(m) < counts[block, None]
            d2 = squared_distances(centres[block, :m].reshape(present.size, -1), self.x)
            hidden = basis(d2, widths[block, :m].reshape(-1, 1), self.units.shape, out=d2)
            hidden = hidden.reshape(*present.shape, -1)
            hidden[~present] = 0
            seen = hidden[..., : self.n]
            gram = seen @ seen.mT + self.units.penalty * np.eye(m)
            weights[block, :m] = w = np.linalg.solve(gram, (seen @ self.y[: self.n])[..., None])[..., 0]
            squares = np.square(self.y - (w[:, None] @ hidden)[:, 0])
            misses[block], errors[block] = squares[:, : self.n], np.sqrt(squares[:, self.n :].mean(axis=1))
            fitter = errors[block] < bars[block]
            if fitter.any():
                rise = w[fitter] ** 2 / np.abs(np.linalg.inv(gram[fitter]).diagonal(axis1=1, axis2=2))
                merits[block, :m][fitter] = np.where(present[fitter], rise, -np.inf)

        thread_map(solve, blocks(size, max(1, _BLOCK_CELLS // (most * len(self.x)))), self.n_jobs)
        return Population(centres, widths, counts, weights, merits, misses, errors)


def suppress(candidates: Floats, merits: Floats, distance: float, most: int) -> tuple[Floats, Ints, Floats]:
    """Keep up to `most` of each network's candidates, by merit, none within `distance` of a better one.

    Returns the centres, their counts, and each one's mean distance to the others over the largest such.
    """
    size, _, inputs = candidates.shape
    centres, counts, apart = np.zeros((size, most, inputs)), np.zeros(size, np.int64), np.zeros((size, most))
    order = np.argsort(-merits, axis=1, kind="stable")
    _suppress(
        np.ascontiguousarray(candidates),
        order,
        np.isfinite(merits).sum(axis=1),
        distance,
        centres,
        counts,
        apart,
    )
    return centres, counts, apart / np.maximum(apart.max(axis=1, keepdims=True), 1e-300)


@jit
def _suppress(
    candidates: Floats,
    order: Ints,
    offered: Ints,
    distance: float,
    centres: Floats,
    counts: Ints,
    apart: Floats,
) -> None:
    size, most, inputs = centres.shape
    kept, d2 = np.empty((inputs, most)), np.empty(most)
    for i in range(size):
        m = 0
        for rank in range(offered[i]):
            candidate = candidates[i, order[i, rank]]
            for j in range(m):
                d2[j] = 0.0
            for k in range(inputs):
                for j in range(m):
                    d2[j] += (kept[k, j] - candidate[k]) ** 2
            close = 0
            for j in range(m):
                close += d2[j] < distance * distance
            if close:
                continue
            total = 0.0
            for j in range(m):
                d = np.sqrt(d2[j])
                apart[i, j] += d
                total += d
            apart[i, m] = total
            for k in range(inputs):
                kept[k, m] = centres[i, m, k] = candidate[k]
            m += 1
            if m == most:
                break
        counts[i] = m

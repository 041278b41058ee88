"""Gaussian Gram matrices in float32: whole, for one width after another, or by rows on demand.

Distances are taken in float64, so that unscaled columns cost no digits, and are then rounded. Tuning spends
much of its time here, so each step is one fused loop, where `core.kernels` makes several passes.
"""

from collections.abc import Sequence
from math import e, log2

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.kernels import middle
from kernelcast.core.threads import blocks, thread_map
from kernelcast.solvers.smo import add_rows

_TILE = 256  # a square of this many float64 products stays in the processor's cache
# 2^r on [-1/2, 1/2] to float32's precision, highest power first; exact at 0
_POWERS = np.polynomial.Chebyshev.interpolate(lambda r: (2**r - 1) / r, 5, (-0.5, 0.5))
_EXP2 = (*_POWERS.convert(kind=np.polynomial.Polynomial).coef[::-1].astype(np.float32), np.float32(1))


class _Points:
    """Rows about their middle, in a unit that keeps their squared distances inside float32's range."""

    def __init__(self, x: Floats) -> None:
        x = x - middle(x).astype(np.float64)
        self._unit = float(np.abs(x).max()) or 1.0
        self._x = x / self._unit
        self._norms = np.einsum("ij,ij->i", self._x, self._x)

    def squares(self, rows: Ints | slice, columns: Ints | slice) -> Floats:
        dots = self._x[rows] @ self._x[columns].T
        out = np.empty(dots.shape, np.float32)
        _squares(dots, self._norms[rows], self._norms[columns], out)
        return out

    def gaussian(self, d2: Floats, gamma: float) -> Floats:
        out = np.empty_like(d2)
        _halve(
            d2.reshape(-1), np.float32(min(gamma * self._unit * self._unit * log2(e), 1e30)), out.reshape(-1)
        )
        return out


class Distances:
    """The squared distances between all rows of x, kept for many widths."""

    def __init__(self, x: Floats, n_jobs: int | None = None) -> None:
        self._points, self._d2 = _Points(x), np.empty((len(x), len(x)), np.float32)

        def fill(rows: slice) -> None:
            for columns in blocks(rows.stop, _TILE):
                tile = self._points.squares(rows, columns)
                self._d2[columns, rows], self._d2[rows, columns] = tile.T, tile

        thread_map(fill, blocks(len(x), _TILE), n_jobs)
        np.fill_diagonal(self._d2, 0)

    def gram(self, gamma: float) -> Floats:
        """exp(-gamma d^2)."""
        return self._points.gaussian(self._d2, gamma)


class GroupBlocks:
    """The Gram matrix of any two groups of rows. Each group's own block is computed once."""

    def __init__(self, x: Floats, groups: Sequence[Ints], gamma: float) -> None:
        self._points, self._groups, self._gamma = _Points(x), groups, gamma
        self._own = [self._block(group, group) for group in range(len(groups))]
        for block in self._own:
            np.fill_diagonal(block, 1)

    def pair(self, first: int, second: int) -> Floats:
        """K for the first group's rows and then the second's."""
        across, split = self._block(first, second), len(self._groups[first])
        out = np.empty((sum(across.shape),) * 2, np.float32)
        out[:split, :split], out[:split, split:] = self._own[first], across
        out[split:, :split], out[split:, split:] = across.T, self._own[second]
        return out

    def _block(self, first: int, second: int) -> Floats:
        return self._points.gaussian(
            self._points.squares(self._groups[first], self._groups[second]), self._gamma
        )


class HeldRows:
    """A whole Gram matrix, read as a `RowCache` is."""

    def __init__(self, gram: Floats) -> None:
        self._gram = gram

    def block(self, rows: Ints) -> Floats:
        """K[rows][:, rows]."""
        out = np.empty((len(rows), len(rows)), np.float32)
        _gather(self._gram, rows.astype(np.uint32), out)
        return out

    def add(self, g: Floats, rows: Ints, scales: Floats) -> None:
        """g += scales @ K[rows]."""
        add_rows(g, scales, self._gram, rows)


class RowCache:
    """The Gram matrix by rows, computed when needed.

    Most rows are needed once, so a row is kept only from its second use. Past `capacity`, the longest unused
    make room.
    """

    def __init__(self, x: Floats, gamma: float, capacity: int, n_jobs: int | None = None) -> None:
        self._x, self._points, self._gamma, self._n_jobs = x, _Points(x), gamma, n_jobs
        self._kept = np.empty((capacity, len(x)), np.float32)
        self._seen = np.zeros(len(x), bool)
        self._slot = np.full(len(x) + 1, -1)  # by row; the last entry takes the writes for empty slots
        self._owner = np.full(capacity, len(x))
        self._used = np.zeros(capacity, int)

    def block(self, rows: Ints) -> Floats:
        """K[rows][:, rows]."""
        return Distances(self._x[rows], self._n_jobs).gram(self._gamma)

    def add(self, g: Floats, rows: Ints, scales: Floats) -> None:
        """g += scales @ K[rows]."""
        slots = self._slot[rows]
        hit = slots >= 0
        self._used[slots[hit]] = self._used.max() + 1
        add_rows(g, scales[hit], self._kept, slots[hit])
        rows, scales = rows[~hit], scales[~hit]
        again = np.flatnonzero(self._seen[rows])[: len(self._kept)]
        spare, every = self._claim(rows[again]), np.arange(len(rows))
        self._seen[rows] = True

        def compute(columns: slice) -> None:
            tile = self._points.gaussian(self._points.squares(rows, columns), self._gamma)
            add_rows(g[columns], scales, tile, every)
            self._kept[spare, columns] = tile[again]

        if len(rows):
            thread_map(compute, blocks(len(g), max(_TILE, _TILE**2 // len(rows))), self._n_jobs)

    def _claim(self, rows: Ints) -> Ints:
        spare = np.argsort(self._used, kind="stable")[: len(rows)]
        self._slot[self._owner[spare]] = -1
        self._slot[rows], self._owner[spare], self._used[spare] = spare, rows, self._used.max() + 1
        return spare


@jit
def _squares(dots: Floats, row_norms: Floats, column_norms: Floats, out: Floats) -> None:
    for i in range(len(row_norms)):
        for k in range(len(column_norms)):
            out[i, k] = max(row_norms[i] + column_norms[k] - 2 * dots[i, k], 0.0)


@jit
def _halve(d2: Floats, rate: np.float32, out: Floats) -> None:
    """out = 2^(-rate d2): a polynomial for the fraction, and the whole part added to the exponent's bits.

    The floor keeps results, and their products, clear of subnormal numbers, which are very slow.
    """
    for k in range(len(d2)):
        power = max(-rate * d2[k], np.float32(-58))
        whole = np.rint(power)
        value = np.float32(0)
        for coefficient in _EXP2:
            value = value * (power - whole) + coefficient
        out[k] = np.int32(np.float32(value).view(np.int32) + np.int32(np.int32(whole) << 23)).view(np.float32)


@jit
def _gather(gram: Floats, rows: Ints, out: Floats) -> None:
    for a in range(len(rows)):
        row = gram[rows[a]]
        for k in range(len(rows)):
            out[a, k] = row[rows[k]]

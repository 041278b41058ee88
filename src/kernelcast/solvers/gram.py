"""Gaussian Gram matrices in float32: whole, for one width after another, or by rows on demand.

Distances are taken in float64, so that unscaled columns cost no digits, and are then rounded.
"""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.kernels import basis, squared_distances
from kernelcast.core.threads import blocks, thread_map
from kernelcast.solvers.smo import add_row

_TILE = 512  # a tile of float64 distances stays in the processor's cache


class Distances:
    """The squared distances between all rows of x, kept for many widths."""

    def __init__(self, x: Floats, n_jobs: int | None = None, dtype: type[np.floating] = np.float32) -> None:
        self._unit = float(np.abs(x - x[0]).max()) or 1.0  # keeps the squares inside float32's range
        self._d2 = np.empty((len(x), len(x)), dtype)
        x = x / self._unit

        def fill(tile: tuple[slice, slice]) -> None:
            rows, columns = tile
            self._d2[rows, columns] = squared_distances(x[rows], x[columns])

        edges = blocks(len(x), _TILE)
        thread_map(fill, [(rows, columns) for rows in edges for columns in edges], n_jobs)
        np.fill_diagonal(self._d2, 0)

    def gram(self, gamma: float) -> Floats:
        """exp(-gamma d^2)."""
        out, width = np.empty_like(self._d2), max(gamma**-0.5 / self._unit, 1e-15)
        for rows in blocks(len(out), _TILE**2 // len(out) + 1):
            basis(self._d2[rows], width, out=out[rows])
        return out


class RowCache:
    """Rows of the Gram matrix, computed when first needed. Past `capacity`, the longest unused make room."""

    def __init__(self, x: Floats, gamma: float, capacity: int, n_jobs: int | None = None) -> None:
        self._x, self._n_jobs = x * gamma**0.5, n_jobs
        self._rows = np.empty((capacity, len(x)), np.float32)
        self._slot = np.full(len(x) + 1, -1)  # by row; the last entry takes the writes for empty slots
        self._owner = np.full(capacity, len(x))
        self._used = np.zeros(capacity, int)

    def add(self, g: Floats, rows: Ints, scales: Floats) -> None:
        """g += scales @ K[rows]."""
        for part in blocks(len(rows), min(_TILE, len(self._rows))):
            for slot, scale in zip(self._fetch(rows[part]), scales[part], strict=True):
                add_row(g, scale, self._rows[slot])

    def _fetch(self, rows: Ints) -> Ints:
        slots, now = self._slot[rows], self._used.max() + 1
        self._used[slots[slots >= 0]] = now
        missing = rows[slots < 0]
        spare = np.argsort(self._used, kind="stable")[: len(missing)]
        self._slot[self._owner[spare]] = -1
        self._slot[missing], self._owner[spare], self._used[spare] = spare, missing, now
        wanted = self._x[missing]

        def fill(columns: slice) -> None:
            d2 = squared_distances(wanted, self._x[columns]).astype(np.float32)
            self._rows[spare, columns] = basis(d2, 1.0, out=d2)

        if len(missing):
            thread_map(fill, blocks(len(self._x), _TILE**2 // max(len(missing), 64)), self._n_jobs)
        return self._slot[rows]

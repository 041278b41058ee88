"""A network on a fixed set of centres: a kernel model whose cost is linear in the number of rows."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.expansion import Expansion
from kernelcast.core.kernels import basis, squared_distances
from kernelcast.core.threads import blocks, thread_map


@dataclass(frozen=True)
class FixedCentres:
    """Gaussian units of one width. A linear fit on `design` is an `expansion`."""

    centres: Floats
    width: float

    @classmethod
    def sample(cls, x: Floats, count: int, rng: np.random.Generator, reach: float = 1.0) -> "FixedCentres":
        """Up to `count` rows as centres, `reach` times as wide as the median distance between them."""
        centres = x[rng.choice(len(x), min(count, len(x)), replace=False)]
        d2 = squared_distances(centres, centres)
        apart = d2[d2 > 1e-5 * d2.max()]
        return cls(centres, reach * float(np.sqrt(np.median(apart))) if len(apart) else 1.0)

    def design(self, x: Floats, n_jobs: int | None = None) -> Floats:
        """Columns: the units, then the inputs, then ones."""
        m = len(self.centres)
        a = np.empty((len(x), m + x.shape[1] + 1), self.centres.dtype)

        def fill(rows: slice) -> None:
            d2 = squared_distances(x[rows], self.centres)
            a[rows, :m], a[rows, m:-1], a[rows, -1] = basis(d2, self.width, out=d2), x[rows], 1

        thread_map(fill, blocks(len(x), 1024), n_jobs)
        return a

    def expansion(self, coefficients: Floats) -> Expansion:
        m = len(self.centres)
        return Expansion(self.centres, self.width, coefficients[:m], coefficients[-1], coefficients[m:-1])

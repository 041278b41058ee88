"""The one form of every kernel model."""

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.kernels import basis, squared_distances
from kernelcast.core.stored import stored
from kernelcast.core.threads import blocks, thread_map

_BLOCK_CELLS = 2**17  # a block of basis values stays in the processor's cache


@stored("expansion")
class Expansion:
    """f(x) = sum_j weights_j exp(-(|x - centres_j| / widths_j)^shape) + linear . x + bias.

    With several outputs, `weights`, `linear` and `bias` have one more axis, the last. The basis is computed
    in the precision of `centres`.
    """

    centres: Floats
    widths: Floats | float
    weights: Floats
    bias: Floats | float = 0.0
    linear: Floats | None = None
    shape: float = 2.0

    def hidden(self, x: Floats) -> Floats:
        """The basis functions' values: a row for each row of x, a column for each centre."""
        d2 = squared_distances(x.astype(self.centres.dtype, copy=False), self.centres)
        return basis(d2, self.widths, self.shape, out=d2)

    def predict(self, x: Floats, n_jobs: int | None = None) -> Floats:
        out = np.empty((len(x), *self.weights.shape[1:]))

        def fill(rows: slice) -> None:
            out[rows] = self.hidden(x[rows]) @ self.weights + self.bias
            if self.linear is not None:
                out[rows] += x[rows] @ self.linear

        thread_map(fill, blocks(len(x), max(128, _BLOCK_CELLS // max(1, len(self.centres)))), n_jobs)
        return out

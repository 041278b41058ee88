"""Distances and radial basis functions."""

import numpy as np

from kernelcast.core.arrays import Floats


def middle(x: Floats) -> Floats:
    """Each column's median over a few rows. Unlike the mean, it stays among the rows when one of them is wild."""
    few = np.sort(x[:: 1 + len(x) // 16], axis=0)
    return few[len(few) // 2]


def squared_distances(a: Floats, b: Floats) -> Floats:
    """|a_i - b_j|^2 in the inputs' precision, by one product, about b's middle so that offsets cost no digits."""
    centre = middle(b) if len(b) else 0
    a, b = a - centre, b - centre
    left = np.column_stack([a, np.einsum("ij,ij->i", a, a), np.ones(len(a), a.dtype)])
    right = np.column_stack([-2 * b, np.ones(len(b), b.dtype), np.einsum("ij,ij->i", b, b)])
    d2 = left @ right.T
    return np.maximum(d2, 0, out=d2)


def basis(d2: Floats, widths: Floats | float, shape: float = 2.0, out: Floats | None = None) -> Floats:
    """exp(-(d / width)^shape) from squared distances. Shape 2 is the Gaussian with gamma = width^-2."""
    z = np.multiply(d2, np.asarray(-1 / np.square(widths), d2.dtype), out=out)
    if shape != 2:
        np.negative(np.power(-z, shape / 2, out=z), out=z)
    # The floor keeps results, and their products, clear of subnormal numbers, which are very slow.
    np.maximum(z, -40 if z.dtype == np.float32 else -300, out=z)
    return np.exp(z, out=z)

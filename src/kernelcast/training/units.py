"""What the RBF trainers share: the hidden units, and how their width and the weights' penalty are tuned.

Targets are centred here, so a network's bias is their mean.
"""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.kernels import basis, squared_distances

_PENALTIES = np.logspace(-13, 1, 29)  # as shares of the Gram matrix's largest eigenvalue
_REACHES = 2.0 ** np.arange(2, -4, -1)  # widths, as multiples of the rows' root mean square distance
_TUNING_ROWS = 1000


@dataclass(frozen=True)
class Units:
    """Up to `most` units exp(-(d / width)^shape), whose weights w cost `penalty` |w|^2."""

    most: int
    width: float
    shape: float
    penalty: float


def loo_ridge(hidden: Floats, y: Floats) -> tuple[float, float]:
    """The least leave-one-out mean squared error of a ridge fit of y on `hidden`, and its penalty.

    With H'H = V S V' and U = HV, the fit is U (S + penalty)^-1 U'y, and a row's leave-one-out residual is its
    residual over one minus its leverage.
    """
    s, v = np.linalg.eigh(hidden.T @ hidden)
    u = hidden @ v
    penalties = _PENALTIES * s[-1]
    inverse = 1 / (s[:, None] + penalties)
    residuals = y[:, None] - u @ (inverse * (y @ u)[:, None])
    errors = np.mean(np.square(residuals / (1 - np.square(u) @ inverse)), axis=0)
    best = errors.argmin()
    return errors[best], penalties[best]


def tune_units(
    x: Floats, y: Floats, most: int, shape: float, width: float | None, rng: np.random.Generator
) -> Units:
    """The width, unless it is given, and the penalty that do best with `most` random rows as centres."""
    rows = rng.permutation(len(x))[: max(_TUNING_ROWS, 3 * most)]
    d2 = squared_distances(x[rows], x[rows[:most]])
    widths = [width] if width else _REACHES * (np.sqrt(d2.mean()) or 1.0)
    (_, penalty), width = min((loo_ridge(basis(d2, w, shape), y[rows]), w) for w in widths)
    return Units(most, float(width), shape, penalty)


def paper_width(x: Floats) -> float:
    """Paper 2's first width, and its suppression distance: a twentieth of the widest input's range."""
    return float(np.ptp(x, axis=0).max()) / 20 or 1.0

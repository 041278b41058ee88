"""`auto`: an additive model and Gaussian networks that learn which features matter, for a blend to weigh.

The first network treats all features alike, which suits many weak causes. The next two stretch each feature
by how steeply the network before rose along it, which finds a few strong causes and their interactions. The
last also sees the additive curves, so that cases are near when their risks are made up alike.
"""

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.risk.cases import thin
from kernelcast.risk.curves import fit_curves
from kernelcast.risk.encoding import Encoding
from kernelcast.risk.logistic import base_log_odds, curvature, fit_logistic
from kernelcast.risk.networks import Committee, Network, additive

MOST_CENTRES = 1000
_MOST_RAMPS = 800
_PROBES = 2000  # cases at which a network's slopes are measured
_PENALTY = 0.2


def train_auto(z: Floats, y: Bools, encoding: Encoding, rng: np.random.Generator) -> Committee:
    """The additive model and the four networks."""
    n, d = z.shape
    pieces = min(8 if n < 5000 else 16, _MOST_RAMPS // max(1, encoding.bendable.sum()))
    curves = fit_curves(z, y, encoding.families, encoding.bendable, pieces)
    heights = curves.heights(z)
    u, guess = np.column_stack([z, heights]), heights.sum(axis=1) + curves.bias
    centres, _ = thin(y, min(100 + int(3 * np.sqrt(n)), MOST_CENTRES), rng)
    probes = u[rng.permutation(n)[:_PROBES]]
    relevance = np.ones(d, z.dtype)
    networks = [_fit_network(u, y, relevance, centres, guess)]
    for _ in range(2):
        relevance = _unit(np.linalg.norm(networks[-1].gradient(probes), axis=0), z)
        networks.append(_fit_network(u, y, relevance, centres, guess))
    both = np.append(relevance, _unit(np.ones(d, z.dtype), heights))
    networks.append(_fit_network(u, y, both, centres, guess))
    return Committee(curves, (additive(curves), *networks))


def _unit(relevance: Floats, x: Floats) -> Floats:
    """`relevance`, scaled so that the mean squared distance between rows of x * relevance is 1."""
    return relevance / np.sqrt(2 * x.var(axis=0) @ np.square(relevance) + 1e-12)


def _fit_network(u: Floats, y: Bools, relevance: Floats, centres: Ints, guess: Floats) -> Network:
    """Kernel logistic regression on the first inputs, with units at the rows `centres` (Nystrom's method).

    The penalty is the function's squared norm, w'Kw. `guess` is log odds near the answer.
    """
    inputs, m = np.arange(len(relevance)), len(centres)
    relevance = _unit(relevance, u[:, inputs])
    x = u[:, inputs] * relevance
    units = x[np.append(centres, 0)]  # the spare one's column becomes the bias's
    a = Expansion(units, 1.0, np.zeros(m + 1)).hidden(x)
    penalty = np.diag(np.append(np.full(m, 1e-4), 0.01))
    penalty[:m, :m] += _PENALTY * a[centres, :m]
    means = a.mean(axis=0)
    a -= means
    a[:, m] = 1
    c = fit_logistic(a, y, penalty, curvature(a, guess, penalty), np.append(np.zeros(m), base_log_odds(y)))
    bias = float(c[m] - means[:m] @ c[:m])
    return Network(inputs, relevance, Expansion(x[centres], 1.0, c[:m].astype(x.dtype), bias))

"""A correction with one output a step: a gated sum of given terms, plus a network on fixed centres.

    c[i, h] = sum_k terms[i, k, h] (gates[i] . mix[:, k]) + network(x[i])[h]

The terms know the step, and so the season, but enter linearly; the network is free in x and blind to the season.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernelcast.core.arrays import Floats
from kernelcast.core.expansion import Expansion
from kernelcast.core.stored import stored
from kernelcast.solvers.ridge import weighted_gram
from kernelcast.training.fixed_centres import FixedCentres

_CENTRES = 160
_REACH = 0.8
_SWEEPS = 4


@stored("step-correction")
class Correction:
    """The fitted c of the module's formula."""

    mix: Floats  # (gate, term)
    network: Expansion

    def predict(self, terms: Floats, gates: Floats, x: Floats) -> Floats:
        """(row, step)."""
        return _gated(terms, gates, self.mix) + self.network.predict(x)


def _gated(terms: Floats, gates: Floats, mix: Floats) -> Floats:
    return np.einsum("ik,ikh->ih", gates @ mix.astype(gates.dtype), terms)


class Corrector:
    """Fits corrections on one set of rows, under any loss whose curvature is about 1.

    Each sweep takes a Newton step in the mix and then in the network, with the squared loss's Hessian. So one
    factorisation serves every step ahead and every sweep, and an unknown target is just a zero gradient.
    """

    def __init__(
        self, gates: Floats, x: Floats, weights: Floats, rng: np.random.Generator, n_jobs: int | None
    ) -> None:
        self.gates, self.weights = gates, weights
        self.centres = FixedCentres.sample(x, _CENTRES, rng, _REACH)
        self.design = self.centres.design(x, n_jobs)
        self.gram = weighted_gram(self.design, weights, n_jobs)
        units, inputs = len(self.centres.centres), x.shape[1]
        self.stiffness = np.concatenate([np.full(units, units / 200), np.full(inputs, 3 * inputs), [3]])

    def fit(
        self, terms: Floats, pull: Callable[[Floats], Floats], known: Floats, penalty: float
    ) -> tuple[Correction, Floats]:
        """The correction and its fitted values. `pull` gives minus the loss's gradient at such values.

        `penalty` is the number of rows that the belief in no correction is worth.
        """
        weights, steps = known * self.weights[:, None], known.shape[1]
        gram = self._mix_gram(terms, weights)
        mix_penalty, penalties = penalty * steps, penalty * self.stiffness
        mix_factor = cho_factor(gram + mix_penalty * np.eye(len(gram)), check_finite=False)
        factor = cho_factor(self.gram + np.diag(penalties), check_finite=False)
        mix, coefficients = np.zeros((self.gates.shape[1], terms.shape[1])), np.zeros((len(penalties), steps))
        mixed: Floats = np.zeros_like(weights)
        network = mixed
        for _ in range(_SWEEPS):
            gradient = self.gates.T @ np.einsum("ikh,ih->ik", terms, weights * pull(mixed + network))
            mix += cho_solve(mix_factor, (gradient - mix_penalty * mix).ravel()).reshape(mix.shape)
            mixed = _gated(terms, self.gates, mix)
            gradient = self.design.T @ (weights * pull(mixed + network))
            coefficients += cho_solve(factor, gradient - penalties[:, None] * coefficients)
            network = self.design @ coefficients.astype(self.design.dtype)
        return Correction(
            mix, self.centres.expansion(coefficients.astype(self.design.dtype))
        ), mixed + network

    def _mix_gram(self, terms: Floats, weights: Floats) -> Floats:
        """sum_i (gates_i gates_i') kron (terms_i W_i terms_i'), without forming the design of gates times terms."""
        (rows, g), k = self.gates.shape, terms.shape[1]
        by_term = (terms * weights[:, None]) @ terms.transpose(0, 2, 1)
        by_gate = self.gates[:, :, None] * self.gates[:, None]
        gram = by_gate.reshape(rows, -1).T @ by_term.reshape(rows, -1)
        return gram.reshape(g, g, k, k).transpose(0, 2, 1, 3).reshape(g * k, g * k)

"""The form of every risk model: expansions over the features and their curves, whose sum is the log odds."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.stored import stored
from kernelcast.risk.curves import Curves

_GAUSS_POINTS = (0.2113249, 0.7886751)  # the mean of a cubic over 0 to 1 is its mean at these


@stored("risk-network")
class Network:
    """A Gaussian expansion of one width, over some of the inputs, each stretched by its relevance."""

    inputs: Ints
    relevance: Floats
    expansion: Expansion

    def predict(self, u: Floats) -> Floats:
        return self.expansion.predict(u[:, self.inputs] * self.relevance)

    def gradient(self, u: Floats) -> Floats:
        """df/du = relevance (linear + 2 / width^2 sum_j weights_j hidden_j (centres_j - x)), for its inputs."""
        e, x = self.expansion, u[:, self.inputs] * self.relevance
        hidden, pull = e.hidden(x), (2 * e.weights / np.square(e.widths)).astype(e.centres.dtype)
        slope = hidden @ (pull[:, None] * e.centres) - (hidden @ pull)[:, None] * x
        return self.relevance * (slope if e.linear is None else slope + e.linear)

    def scaled(self, factor: float, shift: float) -> "Network":
        """factor f + shift."""
        e = self.expansion
        linear = None if e.linear is None else factor * e.linear
        e = replace(e, weights=factor * e.weights, linear=linear, bias=factor * e.bias + shift)
        return replace(self, expansion=e)


@stored("risk-committee")
class Committee:
    """Networks whose inputs u are the features z, followed by their heights on the `curves`, if any."""

    curves: Curves | None
    networks: tuple[Network, ...]

    def scores(self, z: Floats) -> Floats:
        """A column for each network."""
        u = self._inputs(z)
        return np.column_stack([network.predict(u) for network in self.networks])

    def blended(self, weights: Floats, bias: float) -> "Committee":
        """The committee whose scores sum to `scores @ weights + bias`."""
        pairs = zip(self.networks, weights.tolist(), strict=True)
        return replace(self, networks=tuple(network.scaled(w, bias / len(weights)) for network, w in pairs))

    def contributions(self, z: Floats) -> Floats:
        """Each feature's part in f(u) - f(0), where 0 is the average case: u_j times the mean of df/du_j
        along the line from 0 to u (integrated gradients)."""
        u = self._inputs(z)
        slope = np.zeros_like(u)
        for along in _GAUSS_POINTS:
            for network in self.networks:
                slope[:, network.inputs] += network.gradient(along * u) / len(_GAUSS_POINTS)
        return (u * slope).reshape(len(z), -1, z.shape[1]).sum(axis=1)

    def _inputs(self, z: Floats) -> Floats:
        return z if self.curves is None else np.column_stack([z, self.curves.heights(z)])


Trainer = Callable[[Floats, Bools], Committee]  # from features and outcomes


def additive(curves: Curves) -> Network:
    """The sum of the curves, as a network with no units."""
    d = len(curves.slopes)
    ones = np.ones(d, np.float32)
    return Network(
        d + np.arange(d), ones, Expansion(np.empty((0, d), ones.dtype), 1.0, ones[:0], curves.bias, ones)
    )

"""Particle swarm optimisation."""

from dataclasses import dataclass
from math import ceil, sqrt

import numpy as np

from kernelcast.search.protocol import Cube, Steps


@dataclass(frozen=True)
class Swarm:
    """v <- chi (w v + c1 r1 (own best - x) + c2 r2 (swarm best - x));  x <- x + v;  |v_j| <= `speed`.

    Each pair of settings moves evenly from its first value to its second over the run. With `inertia`, w is
    that and chi is 1; without, w is 1 and chi is `constriction(c1 + c2, kappa)`. It stops after `patience`
    moves that found nothing better.
    """

    particles: int = 10
    cognitive: tuple[float, float] = (2.05, 2.05)  # c1
    social: tuple[float, float] = (2.05, 2.05)  # c2
    kappa: float = 1.0
    inertia: tuple[float, float] | None = None
    speed: float = 0.3
    patience: int = 8
    budget: int = 80

    def steps(self, cube: Cube) -> Steps:
        rng, size = cube.rng, max(2, min(self.particles, cube.budget // 3))
        x = cube.scatter(size)
        v = rng.uniform(-self.speed, self.speed, x.shape)
        own, own_loss, stalled = x, (yield x), 0
        settings = np.array([self.cognitive, self.social, self.inertia or (1, 1)]).T
        for c1, c2, w in np.linspace(settings[0], settings[1], max(1, ceil(cube.budget / size) - 1)):
            chi = 1.0 if self.inertia else constriction(c1 + c2, self.kappa)
            r1, r2 = rng.random((2, *x.shape))
            v = chi * (w * v + c1 * r1 * (own - x) + c2 * r2 * (own[own_loss.argmin()] - x))
            moved = (x + v.clip(-self.speed, self.speed)).clip(0, 1)
            x, v = moved, moved - x
            losses = yield x
            stalled = 0 if losses.min() < own_loss.min() else stalled + 1
            if stalled >= self.patience:
                return
            own, own_loss = np.where((losses < own_loss)[:, None], x, own), np.minimum(losses, own_loss)


def constriction(phi: float, kappa: float) -> float:
    """chi = 2 kappa / |2 - phi - sqrt(phi (phi - 4))|. Up to phi = 4 the root is imaginary, and chi is kappa."""
    return 2 * kappa / abs(2 - phi - sqrt(phi * (phi - 4))) if phi > 4 else kappa

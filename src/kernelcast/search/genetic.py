"""A real-coded genetic algorithm."""

from dataclasses import dataclass

import numpy as np

from kernelcast.search.protocol import Cube, Steps


@dataclass(frozen=True)
class Genetic:
    """Tournaments of two, blend crossover, Gaussian mutation and one elite.

    It stops after `patience` generations in which the best loss fell by less than `tolerance` of itself.
    """

    population: int = 12
    blend: float = 0.3  # how far beyond its parents a child may lie, as a share of their distance
    mutation_rate: float = 0.2
    mutation_size: float = 0.15
    patience: int = 5
    tolerance: float = 1e-4
    budget: int = 80

    def steps(self, cube: Cube) -> Steps:
        rng, size = cube.rng, max(2, min(self.population, cube.budget // 3))
        genes = cube.scatter(size)
        losses = yield genes
        stalled = 0
        for _ in range(2 * cube.budget // size):
            rivals = rng.integers(size, size=(2, 2, size - 1))
            mothers, fathers = genes[np.where(losses[rivals[0]] <= losses[rivals[1]], rivals[0], rivals[1])]
            children = mothers + rng.uniform(-self.blend, 1 + self.blend, mothers.shape) * (fathers - mothers)
            mutated = rng.random(children.shape) < self.mutation_rate
            children = (children + mutated * rng.normal(0, self.mutation_size, children.shape)).clip(0, 1)
            elite, best = genes[losses.argmin()], float(losses.min())
            genes, losses = np.vstack([elite, children]), np.append(best, (yield children))
            stalled = 0 if losses.min() < best - self.tolerance * abs(best) else stalled + 1
            if stalled >= self.patience:
                return

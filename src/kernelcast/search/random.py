"""Random search, the control that any other search must beat."""

from dataclasses import dataclass

from kernelcast.search.protocol import Cube, Steps


@dataclass(frozen=True)
class Random:
    """Independent uniform points, or with `latin` a Latin hypercube."""

    latin: bool = False
    budget: int = 80

    def steps(self, cube: Cube) -> Steps:
        yield cube.scatter(cube.budget) if self.latin else cube.rng.random((cube.budget, cube.dimensions))

"""Grid search."""

from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from kernelcast.core.errors import InputError
from kernelcast.search.protocol import Cube, Steps


@dataclass(frozen=True)
class Grid:
    """Every listed value, crossed with as many even steps along each range as the budget allows."""

    budget: int = 100

    def steps(self, cube: Cube) -> Steps:
        listed = prod(count for count in cube.levels if count)
        if listed > cube.budget:
            raise InputError(
                f"The grid has {listed:,} points, over the budget of {cube.budget:,}. Raise the budget."
            )
        count = int((cube.budget / listed) ** (1 / max(1, cube.levels.count(None))) + 1e-9)
        along_range = np.linspace(0, 1, count) if count > 1 else [0.5]
        yield np.array(list(product(*((np.arange(n) + 0.5) / n if n else along_range for n in cube.levels))))

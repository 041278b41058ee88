"""One search after another."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from kernelcast.search.protocol import Cube, Search, Steps


@dataclass(frozen=True)
class Chain:
    """`first` gets `share` of the budget. `then` starts from its best point, with what is left."""

    first: Search
    then: Search
    share: float = 0.6
    budget: int = 80

    def steps(self, cube: Cube) -> Steps:
        allowed = max(1, round(self.share * cube.budget))
        steps = self.first.steps(replace(cube, budget=allowed))
        points, losses = np.empty((0, cube.dimensions)), np.empty(0)
        with suppress(StopIteration):
            asked = next(steps)
            while True:
                told = yield asked
                points, losses = np.vstack([points, asked]), np.append(losses, told)
                if len(points) >= allowed:
                    break
                asked = steps.send(told)
        left = max(1, cube.budget - len(points))
        yield from self.then.steps(replace(cube, budget=left, start=points[losses.argmin()]))

"""What a search is: a generator that asks for points of the unit cube and is told their losses."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from kernelcast.core.arrays import Floats

Steps = Generator[Floats, Floats, None]  # losses = yield points; a row for each point


@dataclass(frozen=True)
class Cube:
    """Where a search runs, and with what."""

    levels: tuple[int | None, ...]  # by axis: the number of values, or None if it is continuous
    budget: int  # the evaluations to plan for; the driver stops a search that asks for more
    rng: np.random.Generator
    start: Floats | None = None  # the best point of an earlier search

    @property
    def dimensions(self) -> int:
        return len(self.levels)

    def scatter(self, count: int) -> Floats:
        """A Latin hypercube: on each axis, one point in each of `count` equal stretches."""
        stretches = self.rng.permuted(np.tile(np.arange(count), (self.dimensions, 1)), axis=1).T
        return (stretches + self.rng.random(stretches.shape)) / count


class Search(Protocol):
    """A search's settings. It must end by itself, since a point asked for again costs no budget."""

    @property
    def budget(self) -> int:
        """The evaluations that it gets when the caller names no number."""

    def steps(self, cube: Cube) -> Steps:
        """Ask and be told."""

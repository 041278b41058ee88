"""The one driver of all searches. It owns the budget, the history and the progress."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from numbers import Integral
from typing import Any

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError, listing
from kernelcast.core.progress import task
from kernelcast.search.catalogue import SEARCHES
from kernelcast.search.protocol import Cube, Search
from kernelcast.search.space import Choices, axes

Objective = Callable[[list[dict[str, Any]]], Floats]  # a batch of candidates to their losses


@dataclass(frozen=True)
class History:
    """The candidates tried, each once and in order, and their losses. A loss that was NaN is infinite."""

    candidates: list[dict[str, Any]]
    losses: Floats

    @property
    def best(self) -> dict[str, Any]:
        """The first candidate with the least loss."""
        return self.candidates[int(self.losses.argmin())]

    @property
    def best_loss(self) -> float:
        return float(self.losses.min())


def minimise(
    objective: Objective,
    space: Mapping[str, Any],
    search: str | Search = "auto",
    budget: int | None = None,
    *,
    rng: np.random.Generator,
    whole: Callable[[str], bool] = lambda name: False,
) -> History:
    """Search `space`, which maps names to lists or to (low, high), with at most `budget` evaluations.

    A space of lists alone is a grid: with no budget, `grid` and `auto` try all of it. `whole` says which
    ranges give integers.
    """
    named = axes(space, whole)
    levels = tuple(axis.levels for axis in named.values())
    method, budget = _plan(search, budget, levels)
    candidates: list[dict[str, Any]] = []
    losses: dict[tuple[Any, ...], float] = {}
    steps = method.steps(Cube(levels, budget, rng))
    with task("Tuning", budget) as advance, suppress(StopIteration):
        points = next(steps)
        while True:
            columns = [axis.at(u) for axis, u in zip(named.values(), points.T, strict=True)]
            # Listed values need not be hashable, and are the same objects each time.
            marks = [
                map(id, c) if isinstance(a, Choices) else c
                for a, c in zip(named.values(), columns, strict=True)
            ]
            keys = list(zip(*marks, strict=True))
            asked = dict(zip(keys, zip(*columns, strict=True), strict=True))
            new = [key for key in asked if key not in losses][: budget - len(losses)]
            if new:
                batch = [dict(zip(named, asked[key], strict=True)) for key in new]
                told = np.asarray(objective(batch), float)
                losses.update(zip(new, np.where(np.isnan(told), np.inf, told), strict=True))
                candidates += batch
                advance(len(new))
            if len(losses) == budget:
                break
            points = steps.send(np.array([losses[key] for key in keys]))
    return History(candidates, np.array(list(losses.values())))


def _plan(search: str | Search, budget: int | None, levels: tuple[int | None, ...]) -> tuple[Search, int]:
    if budget is not None and (not isinstance(budget, Integral) or budget < 1):
        raise InputError(
            f"The search's budget is {budget!r}; it must be a whole number of evaluations, 1 or more."
        )
    listed = prod(count for count in levels if count)
    if search in ("auto", "grid") and all(levels) and listed <= (budget or listed):
        return SEARCHES["grid"], listed
    method = SEARCHES.get(search) if isinstance(search, str) else search
    if method is None or not hasattr(method, "steps"):
        raise InputError(f"There is no search {search!r}. Choose from {listing(SEARCHES, 20)}.")
    if search == "grid" and budget is None:
        return method, max(method.budget, listed * 4 ** levels.count(None))
    return method, int(budget or method.budget)

"""Named parameters as axes of the unit cube."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError


@dataclass(frozen=True)
class Choices:
    """Listed values, each with an equal stretch of the axis."""

    values: list[Any]

    @property
    def levels(self) -> int:
        return len(self.values)

    def at(self, u: Floats) -> list[Any]:
        return [self.values[k] for k in np.minimum(u * self.levels, self.levels - 1).astype(int)]


@dataclass(frozen=True)
class Range:
    """From low to high, on a log scale if low is above zero."""

    low: float
    high: float
    whole: bool
    levels = None

    def at(self, u: Floats) -> list[Any]:
        values = self.low ** (1 - u) * self.high**u if self.low > 0 else self.low * (1 - u) + self.high * u
        values = values.clip(self.low, self.high)
        return (values.round().astype(int) if self.whole else values).tolist()


def axes(space: Mapping[str, Any], whole: Callable[[str], bool]) -> dict[str, Choices | Range]:
    """The axes by name, in alphabetical order. The ranges that `whole` picks give integers."""
    if not isinstance(space, Mapping):
        raise InputError(f"The search space must map names to lists or to (low, high), but is {space!r}.")
    if not space:
        raise InputError("The search space is empty. Name a parameter, as in {'C': (0.1, 100)}.")
    return {name: _axis(name, space[name], whole) for name in sorted(space)}


def _axis(name: str, given: Any, whole: Callable[[str], bool]) -> Choices | Range:
    if isinstance(given, tuple) and len(given) == 2 and all(isinstance(end, Real) for end in given):
        low, high = given
        if not (isfinite(low) and isfinite(high)):
            raise InputError(f"The search range of {name}, {given}, must have finite ends.")
        if low > high:
            raise InputError(
                f"The search range of {name}, {given}, is inverted. Write (low, high): {given[::-1]}."
            )
        return Range(float(low), float(high), whole(name)) if low < high else Choices([low])
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(
            f"The search space gives {name} as {given!r}. Give a list of values, or (low, high)."
        )
    if not (values := list(given)):
        raise InputError(f"The search space's list for {name} is empty. Give it at least one value.")
    return Choices(values)

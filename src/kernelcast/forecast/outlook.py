"""A forecast with its uncertainty: what tables, totals and charts are all made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError
from kernelcast.forecast.intervals import Errors
from kernelcast.forecast.settings import several


@dataclass(frozen=True)
class Outlook:
    """Arrays of (series, step), NaN for a series that has no forecast."""

    point: Floats  # the mean or the median, as the user asked
    mean: Floats
    median: Floats
    scale: Floats  # the expected size of the error
    floor: Floats
    positive: Bools  # whether the series has lately been above zero in every period
    errors: Errors

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        """The central interval that holds `level` percent, and always the forecast itself."""
        tail = (1 - level / 100) / 2
        low, high = (self.paths(self.errors.quantile(p)) for p in (tail, 1 - tail))
        return np.minimum(low, self.point), np.maximum(high, self.point)

    def paths(self, draws: Floats) -> Floats:
        """Values of (path, series, step) for `draws` of `Errors.draw`.

        The term in g^2 skews each value so that it keeps its median and gains its mean (Cornish and Fisher).
        Under half its median, a positive value nears zero ever more slowly. A value that can be zero, and whose
        errors are as large as itself, is zero, or with chance p exponential, with the forecast's mean and deviation:
        p = 2 / (1 + (sd / mean)^2).
        """
        standardised, squared, exponential = draws
        skew = np.clip(self.mean - self.median, -self.scale / 4, self.scale / 4)
        values, half = self.median + self.scale * standardised + skew * squared, self.median / 2
        if (low := (self.positive & (self.floor == 0) & (half > 0)) & (values < half)).any():
            values = np.where(
                low, half * np.exp(np.minimum(values / np.where(half > 0, half, 1) - 1, 0)), values
            )
        values = np.maximum(values, self.floor)
        square = np.square(self.errors.deviation * self.scale)  # of the error about the median
        deviation = np.sqrt(np.maximum(square - np.square(self.mean - self.median), square / 2))
        lumpy = (self.floor == 0) & ~self.positive & (deviation > np.abs(self.mean))
        if not lumpy.any():
            return values
        # Even a forecast of zero may be wrong.
        mean = np.where(lumpy, np.maximum(self.mean, deviation / 10), 1)
        chance = 2 / (1 + np.square(np.where(lumpy, deviation / mean, 1)))
        return np.where(lumpy, mean / chance * np.maximum(exponential + np.log(chance), 0), values)

    def take(self, which: Ints | slice | tuple[slice, slice]) -> "Outlook":
        arrays = (self.point, self.mean, self.median, self.scale, self.floor, self.positive)
        return Outlook(*(array[which] for array in arrays), errors=self.errors)  # type: ignore[misc, arg-type]

    def moved(self, factor: Floats | float, amount: Floats) -> "Outlook":
        """Every value times `factor`, plus `amount`. The floor gives way only as far as the forecast needs."""
        point, mean, median = (array * factor + amount for array in (self.point, self.mean, self.median))
        floor = np.where(np.minimum(mean, median) < self.floor, -np.inf, self.floor)
        return replace(self, point=point, mean=mean, median=median, scale=self.scale * factor, floor=floor)


def check_levels(level: float | Sequence[float] | None) -> list[float]:
    """The interval levels, in percent, narrowest first."""
    levels: list[Any] = several(level)
    for one in levels:
        if isinstance(one, Real) and 0 < float(one) < 1:
            raise InputError(f"The level {one} must be in percent: write {100 * float(one):g}.")
        if not isinstance(one, Real) or not 1 <= float(one) < 100:
            raise InputError(f"The level {one!r} must be a percentage below 100, such as 80 or 95.")
    return sorted({float(one) for one in levels})

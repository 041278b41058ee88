"""Figures as a reader wants them: few digits, a real minus sign, and "undefined" for what has no value."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

UNDEFINED = "undefined"
Format = Callable[[float], str]


def written(value: float, form: str) -> str:
    """`format`, for a figure that may be undefined."""
    return format(value, form).replace("-", "−") if math.isfinite(value) else UNDEFINED


def format_for(values: ArrayLike, signed: bool = False) -> Format:
    """One format for a column, which gives its typical figure four digits or more, in millions if it is large."""
    sizes = np.abs(np.asarray(values, float))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    typical = max(np.median(sizes), sizes.max() / 1000) if len(sizes) else 1.0
    unit, suffix = (1e9, "bn") if 1e11 <= typical < 1e15 else (1e6, "m") if 1e7 <= typical < 1e11 else (1, "")
    whole = (np.abs(sizes / unit - (sizes / unit).round()) <= 1e-9 * typical / unit).all()
    decimals = 0 if whole else max(0, 3 - math.floor(math.log10(typical / unit)))
    form = f"z,.{decimals}f" if decimals < 9 and typical < 1e15 else ".4g"

    def spelled(value: float) -> str:
        if value == 0:
            return "0"
        return written(value / unit, "+" * signed + form) + suffix * math.isfinite(value)

    return spelled


def amount(value: float) -> str:
    """A figure in a sentence: `0.25`, `12,340`, `1.234 million`."""
    for size, name in ((1e12, "trillion"), (1e9, "billion"), (1e6, "million")):
        if size <= abs(value) < 1000 * size:
            return f"{written(value / size, ',.4g')} {name}"
    return written(value, ",.0f" if 1000 <= abs(value) < 1e6 else "z.4g")


def percent(share: float) -> str:
    """A share of 1 in percent, with a decimal only where it matters."""
    return written(share, "z.1%" if abs(share) < 0.2 else ",.0%")


def change(share: float) -> str:
    """A share of 1 in percent, with its sign."""
    return written(share, "+z,.1%")


def chance(share: float) -> str:
    """A probability, which sampling never shows to be 0 or 1."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else written(share, ".0%")


def relative(value: ArrayLike, base: ArrayLike) -> np.ndarray:
    """value / |base|, NaN where the base is 0."""
    return np.asarray(value, float) / np.where(np.equal(base, 0), np.nan, np.abs(base))


def compared(value: float, base: float) -> str:
    """`4.2% more than`, `12 less than` where the base is 0, or `the same as`."""
    if math.isclose(value, base, rel_tol=5e-4):
        return "the same as"
    size = percent(abs(value / base - 1)) if base > 0 else amount(abs(value - base))
    return f"{size} {'more' if value > base else 'less'} than"


def counted(count: int, noun: str) -> str:
    """`1 month`, `1,200 cases`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def joined(items: Sequence[str], most: int = 6) -> str:
    """`a, b and c`, or `a, b and 12 more`."""
    shown = [*items[: most - 1], f"{len(items) - most + 1:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))

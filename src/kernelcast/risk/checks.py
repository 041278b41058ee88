"""Warnings about columns that give the outcome away, and about new cases unlike the past ones."""

from collections.abc import Sequence

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import listing, option
from kernelcast.core.notes import note
from kernelcast.core.stored import stored
from kernelcast.risk.columns import UNSEEN, Column, first_fields
from kernelcast.risk.summary import auc

_SAMPLE = 100_000
_GIVEAWAY_AUC = 0.95
_BANDS = 20


@stored("risk-spread")
class Spread:
    """How a column's past values were spread: the count of blanks, and of the rest in each of a few bins."""

    marks: Floats  # a number's deciles, or the codes of a category's commonest levels
    counts: Ints
    blanks: int


def learn_spreads(columns: Sequence[Column], values: Floats) -> tuple[Spread, ...]:
    spreads = []
    for column, j in zip(columns, first_fields(columns), strict=True):
        x = _filled(values[:, j])
        if column.kind == "category":
            marks = np.sort(np.argsort(-np.bincount(x[x >= 0].astype(int)), kind="stable")[:10]).astype(float)
        else:
            marks = np.unique(np.sort(x)[len(x) * np.arange(1, 10) // 10]) if len(x) else x
        spreads.append(Spread(marks, _counts(column, marks, x), len(values) - len(x)))
    return tuple(spreads)


def warn_of_shifts(columns: Sequence[Column], spreads: Sequence[Spread], values: Floats) -> None:
    """Name the columns whose values, or share of blanks, differ sharply from those of the past cases."""
    if not len(values):
        return
    moved, blanks, unseen = [], [], []
    for column, past, j in zip(columns, spreads, first_fields(columns), strict=True):
        x = _filled(values[:, j])
        before, now = np.array([past.blanks, past.counts.sum()]), np.array([len(values) - len(x), len(x)])
        shares = before[0] / before.sum(), now[0] / now.sum()
        if abs(shares[1] - shares[0]) > 0.1 and _differ(before, now):
            blanks.append(f"{column.name!r} ({shares[1]:.0%}, against {shares[0]:.0%})")
        if column.kind != "date" and _differ(past.counts, _counts(column, past.marks, x)):
            moved.append(repr(column.name))
        if column.kind == "category" and (count := np.sum(x == UNSEEN)):
            unseen.append(f"{column.name!r} ({count:,} of {len(values):,})")
    if moved:
        note(
            f"The values in the cases to score differ sharply from the past ones in: {listing(moved, 30)}. "
            "Check their units and codes; the summary may not hold for these cases.",
            warning=True,
        )
    if blanks:
        note(f"The share of blanks differs sharply from the past in: {listing(blanks, 30)}.", warning=True)
    if unseen:
        note(f"Cases with a category that no past case had are scored without it: {listing(unseen)}.")


def warn_of_leaks(columns: Sequence[Column], values: Floats, y: Bools, outcome: str) -> None:
    """Name each column that, alone or by being blank, nearly settles the outcome."""
    step = -(-len(y) // _SAMPLE)
    y = y[::step]
    for column, j in zip(columns, first_fields(columns), strict=True):
        if how := _giveaway(values[::step, j], column.kind == "category", y, outcome):
            note(
                f"{column.name!r} nearly gives the outcome away: {how}. If that is not known before the "
                f"outcome is, leave the column out with {option('exclude')}.",
                warning=True,
            )


def warn_of_leaking_costs(thresholds: Floats, y: Bools, outcome: str) -> None:
    """A cost such as the loss that was booked would set each flag by the outcome itself."""
    if _giveaway(thresholds, False, y, outcome):
        note(
            "The costs nearly give the outcome away, so the flags and their counts are too good. A cost must be "
            "known before the outcome is, as the amount at risk is and the amount lost is not.",
            warning=True,
        )


def _giveaway(x: Floats, category: bool, y: Bools, outcome: str) -> str | None:
    blank = np.isnan(x)
    for settles in (_holds_positives, _holds_negatives):
        for part, words in ((blank, "where it is blank"), (~blank, "where it is filled")):
            if settles(part, y):
                return f"{y[part].sum():,} of the {part.sum():,} cases {words} have {outcome}"
    _, level = np.unique(x, return_inverse=True)
    hits, sizes = np.bincount(level, y), np.bincount(level)
    area = _auc_of_levels(level, y) if category else 0.5 + abs(auc(hits, sizes - hits)[0] - 0.5)
    if not category and min(y.sum(), np.sum(~y)) >= _BANDS:  # the positives may lie in the middle
        band = (np.cumsum(sizes) - sizes) * _BANDS // len(y)
        area = max(area, _auc_of_levels(band[level], y))
    if area >= _GIVEAWAY_AUC:
        return f"alone it has an AUC of {area:.3f}"
    if (pure := _settles(hits, sizes, y, purity=0.98)).any():
        k = np.argmax(hits * pure)
        return f"{hits[k]:,.0f} of the {sizes[k]:,} cases with one of its values have {outcome}"
    rest = level != sizes.argmax()
    if _settles(y[rest].sum(), rest.sum(), y, purity=0.98):
        return f"{y[rest].sum():,} of the {rest.sum():,} cases without its usual value have {outcome}"
    return None


def _holds_positives(part: Bools, y: Bools) -> bool:
    return bool(_settles(y[part].sum(), part.sum(), y, purity=0.9))


def _holds_negatives(part: Bools, y: Bools) -> bool:
    """Where negatives are common, a set of little else is no news unless it takes most of them from the positives."""
    return _holds_positives(part, ~y) and (y.mean() > 0.5 or part[~y].mean() - part[y].mean() > 0.5)


def _auc_of_levels(level: Ints, y: Bools) -> float:
    """The levels are ranked by one half of the cases, and judged on the other."""
    count = level.max() + 1
    rate = (np.bincount(level[::2], y[::2], count) + y.mean()) / (np.bincount(level[::2], None, count) + 1)
    rank = np.unique(rate, return_inverse=True)[1][level[1::2]]
    return auc(np.bincount(rank, y[1::2]), np.bincount(rank, ~y[1::2]))[0]


def _settles(hits: Floats | Ints, sizes: Ints, y: Bools, purity: float) -> Bools:
    """Whether a set of cases holds many of the positives, hardly anything else, and far more than the rest."""
    others = (y.sum() - hits + 0.5) / ((~y).sum() - (sizes - hits) + 0.5)
    odds_ratio = (hits + 0.5) / (sizes - hits + 0.5) / others
    return (hits >= max(10, 0.05 * y.sum())) & (hits >= purity * sizes) & (odds_ratio >= 50)


def _filled(x: Floats) -> Floats:
    return x[~np.isnan(x)]


def _counts(column: Column, marks: Floats, x: Floats) -> Ints:
    bins = np.searchsorted(marks, x)
    if column.kind == "category":
        bins[~np.isin(x, marks)] = len(marks)
    return np.bincount(bins, minlength=len(marks) + 1)


def _differ(before: Ints, now: Ints) -> bool:
    """Whether the shares differ both widely (a stability index near 0.25) and far beyond chance (a G-test)."""
    m, n, freedom = before.sum(), now.sum(), len(now) - 1
    if not m or not n:
        return False
    p, q = (before + 0.5) / (before + 0.5).sum(), now / n
    divergence = q[q > 0] @ np.log(q[q > 0] / p[q > 0])
    return bool(
        divergence > 0.125 and 2 * divergence * m * n / (m + n) > freedom + 6 * np.sqrt(2 * freedom) + 4
    )

"""Which cases judge a model. Each is scored by a fit that saw neither it nor any case with its id."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import InputError, option
from kernelcast.risk.cases import Cases, Split, deal
from kernelcast.risk.scorer import Scorer
from kernelcast.tables.cells import as_text, cell
from kernelcast.tables.numbers import looks_numeric, to_numbers
from kernelcast.tables.periods import to_datetimes
from kernelcast.tables.sniff import looks_like_periods

_FEWEST = 3  # ids of each class in a fit: one for each of its own folds


@dataclass(frozen=True)
class Holdout:
    """Every case is held out by one of the `splits`; the summary counts those that are `judged`."""

    splits: list[Split]
    judged: Bools
    words: str

    @property
    def folds(self) -> Ints:
        """The split that holds each case out."""
        folds = np.empty(len(self.judged), int)
        for k, (_, held) in enumerate(self.splits):
            folds[held] = k
        return folds

    def widening(self, scorers: Sequence[Scorer], values: Floats) -> float:
        """How much more a measure varies than it would over independent cases.

        Folds train each other's models, so what a model learns by chance counts twice. Two of k fits share all
        but 1 / (k - 1) of their cases, so if their scores correlate by r, that part is (k - 1)(1 - r) of a score.
        """
        if not self.judged.all():
            return 1.0
        probes = values[:: -(-len(values) // 500)]
        scores = pd.DataFrame({k: scorer.log_odds(probes) for k, scorer in enumerate(scorers)})
        return float(np.sqrt(1 + np.fmin(1, (1 - scores.corr().to_numpy()).sum() / len(scorers))))


def hold_out(
    cases: Cases, time: pd.Series | None, date_order: str | None, rng: np.random.Generator
) -> Holdout:
    """Random folds. With `time`, no fit sees the latest quarter of the cases, and only those are judged."""
    n, repeats = len(cases.y), len(np.unique(cases.owners)) < len(cases.y)
    splits = deal(cases.y, cases.owners, 5 if n < 5000 else 3, rng)
    judged = np.ones(n, bool)
    words = f"All {n:,} past cases were held out, in {len(splits)} folds; each fold was scored by a model"
    words += " tuned and calibrated on the others."
    if time is not None:
        judged, first = _latest(time, date_order)
        splits = [(fit[~judged[fit]], held) for fit, held in splits]
        words = f"The latest {judged.sum():,} cases, from {time.name} {first} on, were held out and scored by"
        words += " models tuned and calibrated on earlier ones."
    for kind, is_kind in (("positive", cases.y), ("negative", ~cases.y)):
        if min(len(np.unique(cases.owners[fit[is_kind[fit]]])) for fit, _ in splits) < _FEWEST:
            pool = is_kind if time is None else is_kind & ~judged
            raise InputError(
                f"Too few {kind} cases to fit and test a model: {len(np.unique(cases.owners[pool]))}"
                + (" with different ids, and not copies" if repeats else "")
                + ("" if time is None else f" before the latest 25%, which {option('time')} holds out")
                + ". It takes about five of each class, and dozens to be useful."
            )
    words += " Cases with the same id stayed on one side, as did any copies." if repeats else ""
    return Holdout([split for split in splits if len(split[1])], judged, words)


def _latest(time: pd.Series, date_order: str | None) -> tuple[Bools, str]:
    """Whole periods that make up about a quarter of the cases, and the first of them."""
    when = _instants(time, date_order)
    if (blank := np.isnan(when)).any():
        raise InputError(
            f"{cell(time, int(blank.argmax()))} is no time. Each case with an outcome needs one."
        )
    periods, counts = np.unique(when, return_counts=True)
    if len(periods) < 2:
        raise InputError(
            f"Every case has the same {time.name!r}, so none is later. Leave out {option('time')}."
        )
    cut = periods[1 + np.abs(np.cumsum(counts)[:-1] - 0.75 * len(when)).argmin()]
    return when >= cut, as_text(time.iloc[np.argmax(when == cut)])


def _instants(time: pd.Series, date_order: str | None) -> Floats:
    if looks_numeric(time):
        numbers = to_numbers(time)
        if not ((numbers % 1 > 0).any() and looks_like_periods(time)):  # 12.2019 is before 01.2020
            return numbers
    return (to_datetimes(time, date_order) - np.datetime64(0, "s")) / np.timedelta64(1, "s")

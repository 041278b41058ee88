"""Cells as labels: `Yes` and `yes `, or 1, 1.0 and TRUE, are one label in any file."""

import pandas as pd

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.tables.cells import DASHES, distinct, is_missing
from kernelcast.tables.frames import matching_columns

_MOST_OUTCOMES = 20
_PLAIN = {f"[{DASHES}]": "-", "[‘’ʼ]": "'", "[“”„]": '"', r"\s+": " "}  # what editors put for plain signs
_OUTCOMES_LIKE_MARKS = {"f", "c", "x", "none"}


def spelled(cells: pd.Series) -> tuple[Ints, pd.Index]:
    """Each cell's code, and the text that the codes stand for. That of an empty cell is empty."""
    codes, values = distinct(cells)
    texts = values.astype(str).str.strip().str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
    return codes % (len(texts) + 1), texts.append(pd.Index([""], dtype=texts.dtype))


def keys(texts: pd.Index) -> pd.Index:
    """What `spelled` texts are compared by."""
    lower = texts.str.normalize("NFKC").str.lower().str.rstrip(".")
    for typeset, plain in _PLAIN.items():
        lower = lower.str.replace(typeset, plain, regex=True)
    return lower.where(lower != "true", "1").where(lower != "false", "0")


def find_outcome(frame: pd.DataFrame) -> str:
    """The column `y`, or else the only one with two values."""
    names = matching_columns(frame, "y") or [name for name in frame if len(distinct(frame[name])[1]) == 2]
    if len(names) != 1:
        raise InputError(f"Name the outcome with {option('target')}: one of {listing(names or frame, 30)}.")
    return str(names[0])


def read_outcomes(cells: pd.Series, positive: str | None) -> tuple[Bools, Bools, str]:
    """Which cases have an outcome, which are positive, and how the column spells that."""
    codes, texts = spelled(cells)
    key = keys(texts)
    wanted = ["1", "yes"] if positive is None else list(keys(spelled(pd.Series([positive]))[1])[:1])
    real = {*_OUTCOMES_LIKE_MARKS, *wanted, *("-" if "+" in key else "")} - {""}
    known = key.isin(real) | ~is_missing(pd.Series(key))
    values = list(texts[known & ~key.duplicated()])
    is_positive = known & key.isin(wanted)
    if len(values) > _MOST_OUTCOMES:
        raise InputError(
            f"The target {cells.name!r} has {len(values):,} values. A risk model needs a yes-or-no outcome."
        )
    if len(values) < 2:
        found = f"Every outcome in {cells.name!r} is {values[0]}" if values else f"{cells.name!r} is empty"
        raise InputError(
            f"{found}: a model needs past cases of both classes. An empty outcome counts as not yet known."
        )
    if not is_positive.any() or (positive is None and not set(key[known]) <= {"0", "1", "yes", "no"}):
        fault = "The risky outcome is not named" if positive is None else f"No outcome is {positive!r}"
        raise InputError(
            f"{fault}. The values of {cells.name!r} are: {listing(sorted(values), _MOST_OUTCOMES)}. "
            f"Give one as {option('positive')}."
        )
    name = str(texts[is_positive][0])
    if len(values) > 2:
        others = listing(value for value in sorted(values) if value != name)
        note(f"In {cells.name!r}, {name} is positive, and all of these are negative: {others}.", warning=True)
    return known[codes], is_positive[codes], name

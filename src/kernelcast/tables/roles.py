"""Which column is the time, which is the target, and which tell series apart."""

import re
from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import muted, note
from kernelcast.tables.calendar import infer_calendar
from kernelcast.tables.cells import as_text, distinct, is_missing, is_total, row_number, sample
from kernelcast.tables.frames import find_column, folded, matching_columns
from kernelcast.tables.numbers import looks_numeric
from kernelcast.tables.sniff import looks_like_periods
from kernelcast.tables.split_dates import (
    JOINED,
    Parts,
    find_parts,
    is_date_part,
    join_parts,
    named_parts,
    part_called,
)

CODE_NAME = re.compile(r"(?:^|[ _])(?:id|code)$")
VALUE_NAMES = {"value", "obs_value", "obs value", "observation value", "wert", "valor", "valeur"}
_TIME_WORDS = re.compile(
    r"(?:^|[^a-z])(?:t|time|timestamp|period|step|date|day|week|month|quarter|year|yr|fy|jahr|año|ano|année)s?"
    r"(?:$|[^a-z])|年|时间|日期"
)


def find_time(
    frame: pd.DataFrame, name: Hashable | None, taken: Collection[Hashable] = ()
) -> tuple[pd.DataFrame, Hashable]:
    """The frame without totals and empty rows, and the label of its time column.

    That is the one named, else `ds`, else the only one outside `taken` that can be time. A date that is spread
    over several columns, found or named as `year,month`, is joined into one.
    """
    if not len(frame):
        raise InputError("The table has no rows.")
    if name is None and matching_columns(frame, "ds"):
        name = "ds"
    free = [label for label in frame.columns if label not in taken]
    if name == JOINED and not matching_columns(frame, name) and find_parts(frame, free, free):
        name = None  # a fitted model knows a joined column by that name
    if isinstance(name, str) and "," in name and not matching_columns(frame, name):
        parts = named_parts(frame, [find_column(frame, part, "time") for part in name.split(",")])
    elif name is not None:
        parts = _with_its_year(frame, find_column(frame, name, "time"), free)
    else:
        parts = _only_time(frame, free)
    frame = _without_totals(frame, list(parts.values()))
    return join_parts(frame, parts) if len(parts) > 1 else (frame, parts["whole"])


def find_target(frame: pd.DataFrame, name: Hashable | None, taken: Collection[Hashable] = ()) -> Hashable:
    """The column named, else `y`, else the only one of measurements outside `taken`."""
    if name is not None:
        return find_column(frame, name, "target")
    free = [label for label in frame.columns if label not in taken]
    found = [label for label in matching_columns(frame, "y") if label in free]
    found = found or measured_columns(frame, free)
    if named := [
        label for label in found if folded(label) in VALUE_NAMES
    ]:  # beside it, digits as text are labels
        found = [label for label in found if label in named or not _is_numbering(frame[label])]
    if len(found) == 1:
        return found[0]
    cause = (
        f"It could be {listing(found, 30)}"
        if found
        else f"None of {listing(frame.columns, 30)} is left with numbers"
    )
    raise InputError(f"Which column is to be forecast? {cause}. Name it with {option('target')}.")


def measured_columns(frame: pd.DataFrame, free: list[Hashable]) -> list[Hashable]:
    """Those of `free` that hold numbers; but codes and parts of a date only if no others do."""
    numeric = [label for label in free if looks_numeric(frame[label]) and frame[label].notna().any()]
    amounts = [
        label for label in numeric if not (CODE_NAME.search(folded(label)) or is_date_part(frame[label]))
    ]
    return amounts or numeric


def _is_numbering(column: pd.Series) -> bool:
    return column.dtype.kind == "O" and all(as_text(cell).isdecimal() for cell in sample(column))


def find_keys(frame: pd.DataFrame, time: Hashable) -> list[Hashable]:
    """The fewest columns, text before whole numbers, that tell apart the rows of a period; [] if none do."""
    groups: Ints = distinct(frame[time])[0].astype(np.int64) + 1
    count = _renumbered(groups)[1]
    periods, keys = groups, {}
    others = [label for label in frame.columns if label != time]
    for label in sorted(others, key=lambda label: looks_numeric(frame[label])):
        if count == len(frame):
            break
        if (codes := _key_codes(frame[label])) is not None:
            finer, more = _renumbered(groups * (codes.max() + 1) + codes)
            if more > count:
                groups, count, keys[label] = finer, more, codes
    if count < 0.9 * len(frame):
        return []
    for label in list(keys)[-2::-1]:  # a region adds nothing to its stores
        if _group_count([periods, *(codes for key, codes in keys.items() if key != label)]) == count:
            del keys[label]
    return [label for label in others if label in keys]


def _key_codes(column: pd.Series) -> Ints | None:
    """The rows' codes, if the column could name series: its values recur, and are no measurements."""
    if column.dtype.kind == "f" and (column.isna().any() or (sample(column) % 1).any()):
        return None
    codes, values = distinct(column)
    return None if len(values) > len(column) / 2 and looks_numeric(column) else codes.astype(np.int64) + 1


def _group_count(columns: list[Ints]) -> int:
    groups = columns[0]
    for codes in columns[1:]:
        groups = _renumbered(groups * (codes.max() + 1) + codes)[0]
    return _renumbered(groups)[1]


def _renumbered(groups: Ints) -> tuple[Ints, int]:
    """Numbers for the groups, below twice their count of rows, and how many groups there are."""
    if groups.max() >= 2 * len(groups):
        groups, values = pd.factorize(groups)
        return groups, len(values)
    seen = np.zeros(2 * len(groups), bool)
    seen[groups] = True
    return groups, int(np.count_nonzero(seen))


def _with_its_year(frame: pd.DataFrame, label: Hashable, free: list[Hashable]) -> Parts:
    """A column of bare months or quarters means nothing without the years beside it."""
    if part_called(label) in ("month", "quarter") and not looks_like_periods(frame[label]):
        parts = find_parts(frame, free, [other for other in free if part_called(other) == "year"])
        if len(parts) == 2 and label in parts.values() and frame[label].nunique() <= 12:
            return parts
    return {"whole": label}


def _only_time(frame: pd.DataFrame, free: list[Hashable]) -> Parts:
    """Dates come before years, as a column of amounts may look like years; and years before counters."""
    periods = [label for label in free if looks_like_periods(frame[label])]
    spelled = [label for label in periods if not _is_plain(frame[label])]
    parts = find_parts(frame, free, periods)
    if parts and set(spelled) <= set(parts.values()):
        return parts
    found = (
        spelled
        or [label for label in periods if _names_time(label)]
        or [label for label in periods if _counts(frame[label], coded=True)]
        or [label for label in free if _names_time(label) and _counts(frame[label])]
        or [label for label in free if _counts(frame[label])]
    )
    if len(found) > 1:  # a date of publication is the same in every row
        found = [label for label in found if frame[label].nunique() > 1] or found
    copies = bool(found) and all(frame[label].equals(frame[found[0]]) for label in found[1:])
    if copies or (len(spelled) > 1 and _agree(frame[found].drop_duplicates())):
        return {"whole": found[0]}
    cause = (
        f"It could be {listing(found)}" if found else f"None of {listing(free, 30)} holds dates or periods"
    )
    raise InputError(f"Which column is the time? {cause}. Name it with {option('time')}.")


def _agree(columns: pd.DataFrame) -> bool:
    """Whether the columns spell the same periods, as 2020-01-31 and 2020Jan may."""
    try:
        with muted():
            names = [
                calendar.names(places) for calendar, places in (infer_calendar(c) for _, c in columns.items())
            ]
    except InputError:
        return False
    return all((other == names[0]).all() for other in names[1:])


def _is_plain(column: pd.Series) -> bool:
    """Whether periods are written as bare numbers."""
    return column.dtype.kind in "iuf" or (
        column.dtype.kind == "O" and as_text(sample(column).iloc[0]).isdecimal()
    )


def _counts(column: pd.Series, coded: bool = False) -> bool:
    """Whether the distinct values are evenly spaced, as amounts are not. `coded` ones look like periods."""
    if column.dtype.kind in "bcmM" or not looks_numeric(column):
        return False
    values = pd.to_numeric(distinct(column)[1], errors="coerce").to_numpy(float, na_value=np.nan)
    values = values[np.isfinite(values)]
    if len(values) < 2 or (coded and values.min() > 9999):  # no amounts all spell months or days by chance
        return len(values) >= 2
    steps = np.diff(np.sort(values))
    in_order = steps.min() == 1 and len(values) > 2 and (np.diff(values) > 0).all()
    return bool(
        np.isclose(steps, steps.min()).mean() >= 0.8 and (coded or in_order or _names_time(column.name))
    )


def _names_time(label: Hashable) -> bool:
    return bool(_TIME_WORDS.search(folded(label)))


def _ends_in_sums(frame: pd.DataFrame) -> bool:
    """Whether the last row adds up some column, to within rounding."""
    numbers = frame.select_dtypes("number").astype(float)
    sums = numbers.iloc[:-1].sum()
    return len(frame) > 3 and bool(
        (np.isclose(numbers.iloc[-1], sums, rtol=1e-3, atol=0) & (sums != 0)).any()
    )


def _without_totals(frame: pd.DataFrame, labels: list[Hashable]) -> pd.DataFrame:
    """A total says so in a time column or, where those are empty, in any other; or it is a last row of sums."""
    total = np.any([is_total(frame[label]) for label in labels], axis=0)
    undated = np.all([is_missing(frame[label]) for label in labels], axis=0)
    dropped = total.copy()
    if undated.any():
        columns = [column for _, column in frame[undated].items()]
        total[undated] = np.any([is_total(column) for column in columns], axis=0)
        total[-1] |= undated[-1] and _ends_in_sums(frame)
        dropped[undated] = total[undated] | np.all([is_missing(column) for column in columns], axis=0)
    if total.any():
        rows = listing(row_number(frame[labels[0]], row) for row in np.flatnonzero(total).tolist())
        note(f"Left out as a total, not a period: row {rows}.")
    if dropped.all():
        raise InputError(f"No row has a period in column {labels[0]!r}.")
    if not dropped.any():
        return frame
    frame = frame[~dropped].copy(deep=False)
    for label in labels:
        column = frame[label].infer_objects()  # the dropped rows may have made years objects or floats
        whole = column.dtype.kind == "f" and (column % 1 == 0).all()
        frame[label] = column.astype(np.int64) if whole else column
    return frame

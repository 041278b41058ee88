"""Several tables as one, and the names that a caller expects of a table that was made long."""

from collections.abc import Collection, Sequence

import pandas as pd

from kernelcast.core.errors import InputError, listing
from kernelcast.core.notes import note
from kernelcast.tables.cells import as_text
from kernelcast.tables.frames import folded, matching_columns


def stack(tables: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """Named tables under each other. Their columns may differ in order, letter case and stray spaces."""
    (first_name, first), *rest = tables
    if not rest:
        return first
    frames = [first]
    known = {folded(label): label for label in first.columns}
    for name, frame in rest:
        frame = frame.rename(
            columns=lambda label: label if label in first else known.get(folded(label), label)
        )
        if differing := set(frame.columns) ^ set(first.columns) or set(
            frame.columns[frame.columns.duplicated()]
        ):
            names = listing(sorted(map(repr, differing)))
            raise InputError(f"{first_name} and {name} cannot be one table, as only one has {names}.")
        frames.append(frame)
    for label in first.columns:
        kinds = {frame[label].dtype.kind for frame in frames}
        if "O" in kinds and kinds & set("iM"):  # 7 in one file is the "7" of another that also holds "7a"
            frames = [
                frame.assign(**{label: frame[label].map(as_text, na_action="ignore")}) for frame in frames
            ]
    return pd.concat(frames, ignore_index=True)


def with_names(
    frame: pd.DataFrame, labels: int, time: str | None, values: Sequence[str], ids: Collection[str]
) -> pd.DataFrame:
    """A long table, whose first `labels` columns end with the period, with the columns that the caller names."""
    *keys, period = frame.columns[:labels]
    missing = [name for name in values if not matching_columns(frame, name)]
    if missing and len(frame.columns) == labels + 1:
        wanted = {folded(name) for name in missing}
        naming = [key for key in keys if wanted & set(map(folded, frame[key].dropna().unique()))]
        if naming:
            frame = _rows_as_columns(frame, keys, naming[0], period)
        elif len(values) == 1 and (ids or not frame[period].duplicated().any()):
            note(f"The values have no name in the file, and are taken to be {missing[0]!r}.")
            frame = frame.rename(columns={frame.columns[-1]: missing[0]})
    if time is not None and not matching_columns(frame, time):
        frame = frame.rename(columns={period: time})
    return frame


def _rows_as_columns(frame: pd.DataFrame, keys: list[str], naming: str, period: str) -> pd.DataFrame:
    """A column for each label in `naming`. Other labels that only describe it, such as its code or unit, go."""
    others = [key for key in keys if frame.groupby(naming)[key].nunique(dropna=False).max() > 1]
    if (twice := frame.duplicated([*others, naming, period])).any():
        raise InputError(
            f"More than one row is called {frame[naming][twice].iloc[0]!r}. Give each its own name."
        )
    index = frame.groupby([*others, period], sort=False, dropna=False).ngroup()
    columns = frame.assign(**{period: index}).pivot(index=period, columns=naming, values=frame.columns[-1])
    labels = frame.loc[~index.duplicated(), [*others, period]].reset_index(drop=True)
    note(f"The rows that {naming!r} names are read as columns.")
    names = [name for name in frame[naming].dropna().unique() if name not in labels]
    return pd.concat([labels, columns[names].reset_index(drop=True)], axis=1)

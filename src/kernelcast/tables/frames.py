"""Frames at the edge: any kind comes in as pandas, and goes out as the kind that it was."""

from collections.abc import Hashable
from difflib import get_close_matches
from typing import Any

import pandas as pd
import pyarrow as pa

from kernelcast.core.errors import InputError, listing


def kind_of(frame: object) -> str:
    """`pandas`, `polars` or `arrow`."""
    if isinstance(frame, pd.DataFrame | pd.Series):
        return "pandas"
    if isinstance(frame, pa.Table | pa.RecordBatch):
        return "arrow"
    kind = type(frame)
    if any(base.__module__.startswith("polars.") and base.__name__ == "DataFrame" for base in kind.__mro__):
        return "polars"
    cures = {"LazyFrame": " Call its collect() first.", "str": " Read a file with kernelcast.read_table."}
    cure = cures.get("str" if hasattr(frame, "__fspath__") else kind.__name__, "")
    if hasattr(frame, "__dask_graph__"):
        raise InputError("Only Forecaster's fit and predict take a Dask frame. Call its compute() first.")
    raise InputError(f"The data must be a pandas, polars or Arrow table, not a {kind.__name__}.{cure}")


def to_pandas(frame: Any) -> pd.DataFrame:
    """A new pandas frame with rows numbered from 0. An index that is named, or holds time, becomes columns."""
    kind = kind_of(frame)
    if kind != "pandas":
        frame = _from_arrow(frame.to_arrow() if kind == "polars" else frame)
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("y" if frame.name is None else frame.name)
    if isinstance(frame.columns, pd.MultiIndex):
        raise InputError("The table has several levels of column names. Give each column one name.")
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"More than one column is called {listing(map(repr, repeated))}. Rename them.")
    table = frame.copy(deep=False)
    table.index = pd.RangeIndex(len(table))
    for level, name in reversed(list(enumerate(frame.index.names))):
        values = frame.index.get_level_values(level)
        if name is None and isinstance(values, pd.DatetimeIndex | pd.PeriodIndex):
            name = "ds"
        if name is not None and name not in table.columns:
            table.insert(0, name, values)
    return table


def _from_arrow(table: pa.Table | pa.RecordBatch) -> pd.DataFrame:
    """Dates keep their Arrow type, which is compact and goes back as dates."""
    return table.to_pandas(types_mapper=lambda kind: pd.ArrowDtype(kind) if pa.types.is_date(kind) else None)


def as_kind(table: pd.DataFrame, kind: str) -> Any:
    """The table as a frame of the kind that `kind_of` named."""
    if kind == "pandas":
        return table
    arrow = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    if kind == "arrow":
        return arrow
    import polars

    return polars.from_arrow(arrow)


def folded(name: object) -> str:
    """A name without its letter case and stray spaces."""
    return " ".join(str(name).replace("\ufeff", "").split()).casefold()


def matching_columns(frame: pd.DataFrame, name: Hashable) -> list[Hashable]:
    """The column of exactly this name, or else all that differ from it only in case and spaces."""
    exact = [label for label in frame.columns if label == name]
    return exact or [label for label in frame.columns if folded(label) == folded(name)]


def find_column(frame: pd.DataFrame, name: Hashable, role: str) -> Hashable:
    """The label of the column that the user means by `name`. `role` says what for: target, id, driver."""
    matches = matching_columns(frame, name)
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise InputError(
            f"The {role} column {name!r} could be {listing(map(repr, matches))}. Spell it exactly."
        )
    labels = {folded(label): label for label in frame.columns}
    near = " or ".join(repr(labels[match]) for match in get_close_matches(folded(name), labels, n=2))
    hint = f" Did you mean {near}?" if near else ""
    raise InputError(
        f"There is no {role} column {name!r}.{hint} The columns are: {listing(frame.columns, 30)}."
    )

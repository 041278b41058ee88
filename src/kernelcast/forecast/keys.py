"""Which series a row belongs to."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.stored import stored


@stored("keys")
class Keys:
    """The id columns, with a row for each series. Without ids there is one series."""

    names: tuple[Any, ...]
    columns: tuple[NDArray[Any], ...]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 1

    def frame(self, which: Ints) -> dict[Any, Any]:
        """The id columns of a table whose rows belong to the series `which`."""
        pairs = zip(self.names, self.columns, strict=True)
        return {
            name: pd.array(ids, "str").take(which) if _is_text(ids) else ids[which] for name, ids in pairs
        }

    def take(self, which: Ints) -> "Keys":
        return Keys(self.names, tuple(ids[which] for ids in self.columns))

    def only(self, names: Sequence[Any]) -> "Keys":
        """Some of the columns, so that rows may repeat."""
        return Keys(tuple(names), tuple(self.columns[self.names.index(name)] for name in names))

    def labels(self) -> NDArray[np.str_]:
        """`store / brand` for each series."""
        return self._joined(" / ")

    def find(self, other: "Keys") -> Ints:
        """The index here of each series of `other`, or -1. Ids match by their spelling, whatever their type."""
        return pd.Index(self._joined("\x1f")).get_indexer(other._joined("\x1f"))

    def describe(self, series: int, period: str) -> str:
        """A period of one series, for a message."""
        return f"{period} of {self.take(np.array([series])).labels()[0]}" if self.names else period

    def _joined(self, separator: str) -> NDArray[np.str_]:
        text = self.columns[0].astype(str) if self.columns else np.array([""])
        for ids in self.columns[1:]:
            text = np.char.add(np.char.add(text, separator), ids.astype(str))
        return text


def read_keys(frame: pd.DataFrame, names: Sequence[Any]) -> tuple[Keys, Ints]:
    """The series in an order that depends on neither the rows' order nor the ids' type, and each row's series."""
    owners: Ints = np.zeros(len(frame), np.int64)
    columns: list[NDArray[Any]] = []
    for name in names:
        codes, ids = _sorted_codes(frame[name])
        if columns:
            owners, pairs = pd.factorize(owners * len(ids) + codes, sort=True)
            columns = [*(column[pairs // len(ids)] for column in columns), ids[pairs % len(ids)]]
        else:
            owners, columns = codes, [ids]
    return Keys(tuple(names), tuple(columns)), owners


def spellings(column: pd.Series) -> tuple[Ints, NDArray[Any]]:
    """Each row's code (-1 where empty) and the distinct values: numbers, dates, or text without stray spaces."""
    codes, distinct = pd.factorize(column)
    values = pd.Series(np.asarray(distinct)).infer_objects().to_numpy()
    if values.dtype.kind == "f" and (np.abs(values) < 2**53).all() and (values % 1 == 0).all():
        return codes, values.astype(np.int64)
    return codes, values if values.dtype.kind in "iubfM" else np.char.strip(values.astype(str))


def _sorted_codes(column: pd.Series) -> tuple[Ints, NDArray[Any]]:
    codes, values = spellings(column)
    if len(empty := np.flatnonzero(np.append(values.astype(str) == "", True)[codes])):
        rows = (
            listing(column.index[empty[:9]] + 1) if len(empty) < 9 else f"{column.index[empty[0]] + 1} and on"
        )
        raise InputError(f"The id column {column.name!r} is empty in data row {rows}. Every row needs an id.")
    values, merged = np.unique(values, return_inverse=True)
    text = values.astype(str)
    order = np.lexsort((text, np.where(np.char.isdigit(text), np.char.str_len(text), np.inf)))  # 2 before 10
    return np.argsort(order)[merged][codes], values[order]


def _is_text(ids: NDArray[Any]) -> bool:
    return ids.dtype.kind == "U"

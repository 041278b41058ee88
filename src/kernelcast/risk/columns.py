"""A table's columns as fields of numbers, read alike in training and in scoring."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, option
from kernelcast.core.stored import stored
from kernelcast.risk.labels import keys, spelled
from kernelcast.tables.cells import is_missing, sample
from kernelcast.tables.numbers import cell_kinds, looks_numeric, to_numbers
from kernelcast.tables.periods import read_periods, to_datetimes
from kernelcast.tables.sniff import looks_like_periods

HUGE = 1e300  # stands for infinity, which a ratio over zero may be
UNSEEN = -1
_INFINITIES = {"inf": HUGE, "Inf": HUGE, "-inf": -HUGE, "-Inf": -HUGE}
_MOST_LEVELS = 20_000
_SHORT_SCALE = 13
_LONGEST_LEVEL = 100  # characters that count


@stored("risk-column")
class Column:
    """A `number` or a `category` is one field; a `date` is four: the day, its month, weekday and hour."""

    name: str
    kind: str
    levels: NDArray[np.str_]  # of a category, sorted
    usual: tuple[float, float] = (-np.inf, np.inf)  # a number outside is called low or high

    @property
    def width(self) -> int:
        return 4 if self.kind == "date" else 1

    def read(self, cells: pd.Series, date_order: str | None) -> Floats:
        """A row for each field, with NaN for blanks."""
        if self.kind == "category":
            codes, labels = _labels(cells)
            return np.where(labels == "", np.nan, pd.Index(self.levels).get_indexer(labels))[None, codes]
        if self.kind == "number":
            return read_numbers(cells)[None]
        dates = pd.DatetimeIndex(to_datetimes(cells, date_order))
        days = (dates - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return np.array([days, dates.month, dates.day_of_week, dates.hour], float)


def kind_of_column(cells: pd.Series) -> str:
    """`number`, `date` or `category`. Codes such as 007, and short scales such as 1, 2, 3+, are categories."""
    if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if cells.dtype.kind in "iufm":
        return "number"
    if cells.dtype.kind == "M":
        return "date"
    texts = pd.Series(spelled(sample(cells))[1])
    numeric, missing = cell_kinds(texts)
    if (len(texts) <= _SHORT_SCALE and not (numeric | missing).all()) or texts.str.fullmatch(r"0\d+").any():
        return "category"
    return "number" if looks_numeric(cells) else "date" if looks_like_periods(cells) else "category"


def learn_column(cells: pd.Series, kind: str) -> Column:
    """The column that `cells` are the training values of."""
    name, no_levels = str(cells.name), np.array([], str)
    if kind == "category":
        codes, labels = _labels(cells)
        counts = pd.Series(np.bincount(codes, minlength=len(labels))).groupby(labels).sum().drop("")
        return Column(name, kind, np.array(counts.nlargest(_MOST_LEVELS).index.sort_values(), str))
    if kind == "date":
        return Column(name, kind, no_levels)
    try:
        x = pd.Series(read_numbers(cells))
    except InputError as error:
        raise InputError(f"{error} If the column holds codes, name it in {option('categorical')}.") from None
    if not x.between(x.min(), x.max(), inclusive="neither").any():
        return Column(name, kind, no_levels)
    low, high = x.quantile([0.2, 0.8]).tolist()
    return Column(name, kind, no_levels, (low, high))


def read_numbers(cells: pd.Series) -> Floats:
    """As `to_numbers`, but a duration is in days, and an infinity is just the largest value."""
    if cells.dtype.kind == "m":
        cells = cells / pd.Timedelta(days=1)
    if cells.dtype.kind == "f":
        cells = cells.astype(float).clip(-HUGE, HUGE)
    elif cells.dtype.kind in "OU" and (infinite := cells.isin(_INFINITIES)).any():
        cells = cells.astype(object)
        cells = cells.mask(infinite, cells[infinite].map(_INFINITIES))
    return to_numbers(cells)


def read_fields(columns: Sequence[Column], frame: pd.DataFrame, date_order: str | None) -> Floats:
    """A row for each case and a column for each field."""
    values = np.empty((len(frame), sum(column.width for column in columns)), order="F")
    for column, start in zip(columns, first_fields(columns), strict=True):
        values[:, start : start + column.width] = column.read(frame[column.name], date_order).T
    return values


def date_order_of(columns: Sequence[Column], frame: pd.DataFrame) -> str | None:
    """The order of day and month, if the dates show just one. A few new cases seldom show it themselves."""
    dates = (frame[column.name] for column in columns if column.kind == "date")
    orders = {read_periods(cells[~is_missing(cells)])[1].style.order for cells in dates} - {""}
    return orders.pop() if len(orders) == 1 else None


def first_fields(columns: Sequence[Column]) -> Ints:
    """Where each column's fields start."""
    return np.cumsum([0, *(column.width for column in columns)])[:-1]


def field_columns(columns: Sequence[Column]) -> Ints:
    """Which column each field comes from."""
    return np.repeat(np.arange(len(columns)), [column.width for column in columns])


def _labels(cells: pd.Series) -> tuple[Ints, pd.Index]:
    codes, texts = spelled(cells)
    return codes, keys(texts).str[:_LONGEST_LEVEL]

"""Numbers as people type them: `1.234,5`, `(120)`, `12%`, `€ 5`, `3.1 [p]`. A column has one decimal mark."""

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Bools, Floats
from kernelcast.core.errors import InputError
from kernelcast.tables.cells import (
    DASHES,
    MISSING,
    SUPERSCRIPTS,
    TEXT,
    CellError,
    as_arrow,
    cell,
    composed,
    matches,
    placing,
    sample,
    to_parse,
)
from kernelcast.tables.utf8 import from_bytes, is_digit, keeping, to_bytes

_CODES = "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|SEK|NOK|DKK|PLN|CZK|HUF|RUB|ZAR|TRY|KRW|HKD|SGD"
_CURRENCY = rf"(?:[A-Z]{{0,2}}\p{{Sc}}|{_CODES}|kr\.?|Rs\.?|Rp|Fr\.|zł|Kč|Ft|руб\.?|元|円|원)"
_FOOTNOTE = rf"(?:[*†‡{SUPERSCRIPTS}]+|\[[\w ,]+\]|\([a-zA-Z]{{1,2}}\)| (?:[bdeiprsu]{{1,3}}|[PER]))"
_DRESSED = (
    rf"^(?P<before>(?:[-+( ]|{_CURRENCY})*)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?(?:[eE][-+]?\d+)?)"
    rf"(?P<after>(?:[-)% ]|{_CURRENCY})*)$"
)
_REWRITES = (
    (f"[{DASHES}△▲]", "-"),
    ("[’ʼ]", "'"),
    (r"(\d[.,])--?", r"\100"),  # 5.- is a round amount, not a negative one
    (r"([.,]\d+)[perPER]$", r"\1"),  # a flag with no space before it; 12E may be a code
    (rf"^(?:{_CURRENCY} *-|- *{_CURRENCY}|(?i:false))$", "0"),  # accountants write a zero amount as "$ -"
    ("^(?i:true)$", "1"),
)
_SIGNS = {"|": 1, "+|": 1, "-|": -1, "|-": -1, "(|)": -1}
_GROUPED = r"[1-9]\d{0,2}(?:G\d{3})+|[1-9]\d?(?:G\d\d)+G\d{3}"  # by thousands, or by lakhs and crores
_STYLE = {
    mark: rf"^(?:(?:\d+|{_GROUPED.replace('G', group)})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    for mark, group in ((".", "[,' ]"), (",", "[.' ]"))
}
_NAMES = {".": "point", ",": "comma"}


def check_decimal(decimal: str | None) -> None:
    """Refuse anything but a point, a comma or None."""
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is {decimal!r}; it must be '.' or ','.")


def to_numbers(column: pd.Series, decimal: str | None = None) -> Floats:
    """The column as float64, with NaN for every mark of a missing value. 12% is 0.12.

    `decimal` is "." or ","; left out, the cells settle it.
    """
    check_decimal(decimal)
    if column.dtype.kind in "biuf":
        numbers = column.to_numpy(np.float64, na_value=np.nan)
    else:
        codes, values = to_parse(column)
        with placing(column, codes):
            numbers = np.append(_Cells(values).numbers(decimal), np.nan)[codes]
    if (infinite := np.isinf(numbers)).any():
        raise InputError(
            f"{cell(column, int(infinite.argmax()))} is infinite. Correct it, or leave it empty."
        )
    return numbers


def looks_numeric(column: pd.Series) -> bool:
    """Whether the column has a number, and four in five of the cells that are not missing are numbers."""
    if column.dtype.kind in "biufmM" or isinstance(column.dtype, pd.PeriodDtype):
        return column.dtype.kind in "biuf"
    numeric, missing = cell_kinds(sample(column))
    return bool(numeric.any() and numeric.sum() >= 0.8 * (~missing).sum())


def cell_kinds(column: pd.Series) -> tuple[Bools, Bools]:
    """Which cells are numbers in some style, and which are empty or marked as missing."""
    codes, values = to_parse(column)
    cells = _Cells(values)
    return np.append(cells.numeric, False)[codes], np.append(cells.missing, True)[codes]


def decimal_mark(column: pd.Series) -> str | None:
    """The decimal mark that the column's text shows, if it shows one: a file's clear columns settle the rest."""
    return None if column.dtype.kind in "biufmM" else _Cells(to_parse(column)[1]).shown_mark()


class _Cells:
    """Distinct values. Patterns are matched against their few shapes, in which most digits are made 1."""

    def __init__(self, values: pd.Index) -> None:
        self.text, self.given = _split(values)
        shapes = _shapes(self.text)
        self.codes = shapes.indices.to_numpy()
        self.digits, factor, missing = _undress(shapes.dictionary)
        self.factor, self.missing = factor[self.codes], missing[self.codes]
        self.fits = {mark: self._having(style) for mark, style in _STYLE.items()}
        self.written = self.fits["."] | self.fits[","]
        self.numeric = self.written | ~np.isnan(self.given)
        figures = pc.replace_substring_regex(keeping(shapes.dictionary, ".,eE+-"), "^-", "")
        confusing = pc.not_equal(figures, keeping(self.digits, ".,eE+-")).to_numpy(zero_copy_only=False)

        if (rows := confusing[self.codes] & self.written).any():  # "Rs. 5", "5 [note 2]" or wide digits
            self.text = pc.replace_with_mask(self.text, pa.array(rows), _undress(self.text.filter(rows))[0])

    def _having(self, pattern: str) -> Bools:
        return matches(self.digits, pattern)[self.codes]

    def numbers(self, decimal: str | None) -> Floats:
        if (other := ~self.numeric & ~self.missing).any():
            raise CellError(other.argmax(), "{cell} is not a number. Correct it, or leave it empty.")
        mark = decimal or self.shown_mark() or self._usual_mark()
        if (misfit := self.written & ~self.fits[mark]).any():
            message = (
                f"{{cell}} is no number with a decimal {_NAMES[mark]}. A column has one style of numbers"
            )
            raise CellError(misfit.argmax(), f"{message}: correct the cell, or set --decimal.")
        numbers = self.given.copy()
        numbers[self.written] = self._read(self.written, mark) / self.factor[self.written]
        self._check_percents(numbers)
        return numbers

    def shown_mark(self) -> str | None:
        """The mark that most cells need. Failing that, 950 beside 1,500 shows thousands, and 2 beside 1,125 not."""
        points, commas = (self.fits["."] & ~self.fits[","]).sum(), (self.fits[","] & ~self.fits["."]).sum()
        if points or commas:
            return "." if points >= commas else ","
        point, comma = self._having(r"\."), self._having(",")
        point, comma = point & self.written, comma & self.written
        if point.any() == comma.any():
            return None
        mark, other = ".," if point.any() else ",."
        bare = self._read(self.written & ~point & ~comma, ".")
        if not bare.any():
            return None
        as_fractions = self._read(point | comma, mark)
        if bare.max() >= 1000 or bare.max() <= 10 * as_fractions.min():
            return mark if bare.max() < 30 or mark == "." else None
        padded = (np.round(as_fractions * 1000) % 10 == 0).any()  # no program writes 1.500 beside 950
        return other if bare.max() >= 100 and (padded or len(as_fractions) > 3 or mark == ",") else None

    def _usual_mark(self) -> str:
        """Where no cell settles it, 1.500 is what any program means by it, and 1,500 is a question."""
        if (unclear := self.written & self._having(",")).any():
            raise CellError(
                unclear.argmax(),
                "The comma of {cell} may mark thousands or decimals. Give --decimal . for thousands or "
                "--decimal , for decimals (in Python, read_table's decimal=).",
            )
        return "."

    def _read(self, which: Bools, mark: str) -> Floats:
        """The cells' sizes, without their signs."""
        data, offsets = to_bytes(keeping(self.text.filter(which), mark + "eE+-"))
        pointed = from_bytes(np.where(data == ord(","), np.uint8(ord(".")), data), offsets)
        return np.abs(pointed.cast(pa.float64()).to_numpy())

    def _check_percents(self, numbers: Floats) -> None:
        """13 among 12% and 14% has probably lost its sign."""
        percent = np.abs(self.factor) == 100
        if 2 * percent.sum() > self.numeric.sum():
            size = np.abs(numbers)
            if (bare := ~percent & (size > 5 * size[percent].max()) & (size > 0)).any():
                raise CellError(
                    bare.argmax(), "{cell} has no % sign, unlike the cells round it. Give it one."
                )


def _split(values: pd.Index) -> tuple[pa.Array, Floats]:
    """The values as text, and as numbers those that already are: a workbook's column holds both."""
    given = np.full(len(values), np.nan)
    if values.inferred_type == "string":
        return as_arrow(values), given
    cells = values.to_numpy(object)
    real = np.array([isinstance(value, Real | Decimal | np.bool_) for value in cells], bool)
    given[real] = cells[real].astype(float)
    return pa.array(map(str, np.where(real, "", cells)), TEXT), given


def _shapes(text: pa.Array) -> pa.DictionaryArray:
    """Each text with its digits made 1, but for a leading 0, which shows that 0,125 has no thousands."""
    data, offsets = to_bytes(text)
    digit = is_digit(data)
    inner = np.append(False, digit)
    inner[offsets] = False
    return from_bytes(
        np.where(digit & (inner[:-1] | (data != 48)), np.uint8(49), data), offsets
    ).dictionary_encode()


def _undress(text: pa.Array) -> tuple[pa.Array, Floats, Bools]:
    """Each cell's digits, what to divide them by for its sign and percent, and whether it is a missing mark."""
    factor, missing = np.ones(len(text)), np.zeros(len(text), bool)
    dressed = ~matches(text, r"^\d[\d.,]*$")
    if not dressed.any():
        return text, factor, missing
    rest = pc.utf8_trim_whitespace(text.filter(dressed))
    missing[dressed] = matches(rest, f"(?i)^(?:{MISSING})$")
    rest = composed(pc.replace_substring_regex(rest, rf"(?: *{_FOOTNOTE})+$", ""), "NFKC")
    for old, new in _REWRITES:
        rest = pc.replace_substring_regex(rest, old, new)
    before, digits, after = (part.fill_null("") for part in pc.extract_regex(rest, _DRESSED).flatten())
    around = pc.binary_join_element_wise(before, after, pa.scalar("|", text.type)).dictionary_encode()
    factors = np.array([_factor(signs) for signs in around.dictionary.to_pylist()])[around.indices.to_numpy()]
    factor[dressed] = factors
    digits = pc.if_else(np.isnan(factors), pa.scalar("", text.type), digits)
    return pc.replace_with_mask(text, pa.array(dressed), digits), factor, missing


def _factor(around: str) -> float:
    """From the text before and after the digits, joined by `|`. NaN if the signs make no sense."""
    signs = "".join(sign for sign in around if sign in "+-(|)")
    return _SIGNS.get(signs, np.nan) * {0: 1, 1: 100}.get(around.count("%"), np.nan)

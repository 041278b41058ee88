"""The spellings of periods, and cutting text into their fields.

A value's shape is its text with every digit made 0. A column has few shapes, so each is matched against the
spellings once, and the digits of all its values are then read from the same places by array arithmetic.
"""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from kernelcast.core.arrays import Ints
from kernelcast.tables.cells import DASHES, SUPERSCRIPTS, TEXT, CellError, composed
from kernelcast.tables.months import MONTHS
from kernelcast.tables.utf8 import from_bytes, is_digit, to_bytes

NO_PERIOD = "{cell} is not a date or a period. Write periods as 2019, 2019Q1, 2019-01 or 2019-01-31."

# Quarters by their months: Jan-Mar, January to March.
QUARTER_SPANS = tuple(
    tuple(MONTHS[first][:letters] + link + MONTHS[first + 2][:letters] for first in (0, 3, 6, 9))
    for letters in (3, None)
    for link in ("-", " - ", " to ")
)
_SPANS = "|".join(span for spans in QUARTER_SPANS for span in spans)

# In the spellings, <x> stands for piece x, and ~ for any separator or none.
_PIECES = {
    "Y": "(?P<year>0000)",
    "y": "'?(?P<year>0000|00)",
    "next": "(?: ?[-/] ?| to )(?P<next>0000|00)",
    "p": "(?P<part>00?)",
    "d": "(?P<day>00?)<th>",
    "th": r"(?:(?:(?P<th>st|nd|rd|th)|er|e|ème|\.?o|°)(?![^\W\d_])|\.)?",
    "name": r"(?P<name>(?:[^\W\d_]|[\u0900-\u0e7f]){2,12}\.?)",
    "FY": "(?:[FCT]Y|SFY|YE|YR|GJ|(?:fiscal|financial|calendar|tax)(?: year)?|year)",
    "fy": "(?:<FY>~)?<y>(?:<next>)?",
    "H": "(?:HY?|S|HJ|half|halbjahr|semest(?:er|re))",
    "Q": r"(?:[QTK]|qtr|qrt|quarter|quartal|trim|trimestre|kw|kv|kwartał|kwartaal|kvartal|кв|квартал)\.?",
    "roman": "(?P<name>I{1,3}|IV)",
    "W": "(?:W|wk|week|[CK]W|semaine|semana|woche)",
    "of": "(?:~| of | del? )",
    "年": "<Y> ?[年년] ?",
    "weekday": r"(?:(?:w/?[bce]|week (?:of|ending|ended|beginning|commencing|starting)):? )?"
    r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6})\.?,? )?",
    "time": r"(?:(?:T|,? +|_)(?P<hour>00?)(?:[:h](?P<minute>00)(?::(?P<second>00)(?:[.,]0+)?)?|(?= ?[AP]M))"
    r"(?: ?(?P<noon>[AP](?:\.?M\.?)?))?"
    r"(?: ?(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[-+])(?P<zh>00):?(?P<zm>00)?)| [A-Z]{1,3}T)?)?",
}
# "numbered" is a year and a number that the whole column shows to be a month, a quarter, a week or the next year.
_SPELLINGS = (
    ("day", r"<weekday><Y>(?:[-/.]|\. | )<p>(?:[-/.]|\. | )(?P<day>00?)\.?<time>"),
    ("day", r"<weekday>(?P<a>00?)(?:[-/.]|\. | )(?P<b>00?)(?:[-/.]|\. | )(?P<c>0000|00)\.?<time>"),
    ("day", "<Y>(?P<part>00)(?P<day>00)(?:T?(?P<hour>00)(?P<minute>00)?(?P<second>00)?Z?)"),
    ("day", "<Y>(?P<part>00)(?P<day>00)<time>"),
    ("day", r"<Y>M(?P<part>00)D(?P<day>00)"),
    ("day", "<年><p> ?[月월] ?(?P<day>00?) ?[日일号]<time>"),
    ("year", r"<Y>(?: ?(?:年度?|년|г\.?|год|r\.|JJ00|<FY>)|\.)?"),
    ("year", "<FY>~<y>"),
    ("numbered", "<Y>[-/.: _]?<p>"),
    ("numbered", "(?P<year>00)[-/](?P<part>00)"),
    ("month", "<Y>~MM?<p>"),
    ("month", "M?<p>[-/. ]<Y>"),
    ("month", "(?P<part>000)[./]<Y>"),
    ("split year", "(?:<FY>~)?<y><next>"),
    ("split year", "apr(?:il)? <Y>(?: to | ?- ?)mar(?:ch)? (?P<next>0000)"),
    ("split year", "july? <Y>(?: to | ?- ?)june? (?P<next>0000)"),
    ("month", "(?P<part>0)/(?P<year>00)"),
    ("month", "<年><p> ?[月월]份?"),
    ("quarter", "<fy>~<Q>~<p>"),
    ("quarter", "<Q>~(?P<part>0)<of><fy>"),
    ("quarter", "(?P<part>0)<th>~<Q><of><fy>"),
    ("quarter", "<Y>~(?P<part>0)(?:<th>~<Q>|/0)"),
    ("quarter", "<Y>~(?:<Q>~)?<roman>(?:~<Q>)?"),
    ("quarter", "(?:<Q>[- ]|Q)?<roman>~(?:<Q><of>)?<Y>"),
    ("quarter", "<年>第?(?:(?P<part>0)|(?P<name>[一二三四])) ?(?:季度?|四半期|분기)"),
    ("quarter", f"(?P<name>{_SPANS})~<y>"),
    ("quarter", f"<Y>~(?P<name>{_SPANS})"),
    ("half-year", "<fy>~<H>~(?P<part>0)"),
    ("half-year", "<H>~(?P<part>0)<of><fy>"),
    ("half-year", "(?P<part>0)<th>~<H><of><fy>"),
    ("half-year", "<年>(?P<name>[上下])半[年期]"),
    ("week", "<y>~<W>~<p>"),
    ("week", "<W>~<p>(?:[-/., ]+| of )<y>"),
    ("week", "<年>第?<p>[周週주]"),
    ("count", "(?:[dtpwmy]|day|week|wk|month|year|period|step|time)[ _]?(?P<count>0{1,9})"),
    ("day", r"<weekday><d><of><name><of><y>(?: ?г\.)?<time>"),
    ("day", "<weekday><name>~<d>[-/, ]+<y><time>"),
    ("day", "<Y>~<name>~<d><time>"),
    ("month", r"(?:year (?:ending|ended|to) )?<name><of><y>(?: ?г\.)?"),
    ("month", "<y>~<name>"),
    ("month", "(?P<year>0)-<name>"),
)
_FLAG = (
    "prov(?:isional)?|prelim(?:inary)?|est(?:imated?)?|revised|forecast|proj(?:ected|ection)?|actuals?|budget"
)
_IN_PART = r"jan|months|[ym]td|[a-z]-[a-z]|partial|part year|incomplete|to date|so far|through|until|0 ?m\b"
_ASIDE = rf"[\[(](?![QH]0|[^\])]*(?:{_IN_PART}))[^\])]*[\])]"  # but "(Jan-Jun)" changes a year
_RANGE_END = r"(?:/| - | to )(?:0000-00-00|00?[/.]00?[/.]0000)"
# Footnotes, flags such as "p" and the end of a range of dates follow a period without changing it.
_MARK = rf"(?: ?(?:[*†‡#]+|{_ASIDE}|(?:{_FLAG})\.?|(?<=[0 ])[abefpr])| 0[/)]|{_RANGE_END}){{0,3}}"
_WORD_FIELDS = ("name", "th", "weekday", "noon", "zone", "sign")


@dataclass(frozen=True)
class Shape:
    """The values that share a shape, and where its fields are."""

    grain: str
    match: re.Match[str]
    rows: Ints

    def word(self, field: str) -> str:
        return self.match.groupdict().get(field) or ""


class Fields:
    """A column's distinct texts, cut up. `fields["day"]` is every value's day, -1 where it has none."""

    def __init__(self, text: pa.Array) -> None:
        self.text = tidy(text)
        data, offsets = to_bytes(self.text)
        shapes = shapes_of(self.text)
        self.codes = shapes.indices.to_numpy()
        self.shapes: list[Shape] = []
        self._numbers: dict[str, Ints] = {}
        groups = np.split(
            np.argsort(self.codes.astype(np.min_scalar_type(len(shapes.dictionary))), kind="stable"),
            np.cumsum(np.bincount(self.codes))[:-1],
        )
        for shape, rows in zip(shapes.dictionary.to_pylist(), groups, strict=True):
            if (spelled := spelling(shape)) is None:
                raise CellError(rows[0], NO_PERIOD)
            self.shapes.append(Shape(*spelled, rows))
            self._read_digits(self.shapes[-1], data, offsets[rows])

    def __getitem__(self, field: str) -> Ints:
        return self._numbers[field] if field in self._numbers else np.full(len(self.codes), -1)

    def each(self, by_shape: list[int] | list[bool]) -> Ints:
        """One value for each shape, as one for each text."""
        return np.array(by_shape)[self.codes]

    def widths(self, field: str) -> Ints:
        return self.each([len(shape.word(field)) for shape in self.shapes])

    def template(self, row: int, roles: dict[str, str]) -> str:
        """The text of one value as a `Style.template`. `roles` renames fields that the column has settled."""
        shape, text = self.shapes[self.codes[row]], self.text[row].as_py()
        found = [field for field, word in shape.match.groupdict().items() if word and field != "period"]
        template, done = "", 0
        for field in sorted(set(found) - {"zone", "sign", "zh", "zm"}, key=shape.match.start):
            template += text[done : shape.match.start(field)] + self._slot(
                shape, field, roles.get(field, field)
            )
            done = shape.match.end(field)
        return template + text[done : shape.match.end("period")]

    def _slot(self, shape: Shape, field: str, role: str) -> str:
        width = len(shape.word(field))
        if role in ("year", "next") and width <= 2:
            return "{yy:2}" if role == "year" else "{nn:2}"
        if role == "weekday" and width <= 4:
            return "{wkd}"
        if field in _WORD_FIELDS:
            return f"{{{role}}}"
        if role in ("part", "day", "hour"):
            width = self._padding(field)
        elif role == "count":
            width = self.widths(field).min() * (self[field] < 10 ** (self.widths(field) - 1.0)).any()
        return f"{{{'hour12' if role == 'hour' and shape.word('noon') else role}:{width}}}"

    def _padding(self, field: str) -> int:
        """2 for 01 and 1 for 1, by the field's own numbers under 10, or else by its neighbours'."""
        for other in (field, "part", "day", "a", "b"):
            if (small := (self[other] >= 0) & (self[other] < 10)).any():
                return int(self.widths(other)[small].max())
        return 2

    def _read_digits(self, shape: Shape, data: Ints, starts: Ints) -> None:
        for field, zeros in shape.match.groupdict().items():
            if zeros and field not in (*_WORD_FIELDS, "period"):
                first = len(shape.match.string[: shape.match.start(field)].encode())
                number = np.zeros(len(starts), np.int32)
                for place in range(first, first + len(zeros)):
                    number = number * 10 + (data[place:][starts] - 48)
                self._numbers[field] = self[field]
                self._numbers[field][shape.rows] = number


def shapes_of(text: pa.Array) -> pa.DictionaryArray:
    """Each text with its digits made 0."""
    data, offsets = to_bytes(text)
    return from_bytes(np.where(is_digit(data), np.uint8(48), data), offsets).dictionary_encode()


def spelling(shape: str) -> tuple[str, re.Match[str]] | None:
    """The grain and the match of the first spelling that fits a shape."""
    if len(shape) <= 80 and "0" in shape:
        for index, (grain, _) in enumerate(_SPELLINGS):
            if match := _pattern(index).fullmatch(shape):
                return grain, match
    return None


@cache
def _pattern(index: int) -> re.Pattern[str]:
    pattern = _SPELLINGS[index][1]
    for _ in range(2):
        pattern = re.sub(r"(?<!\?P)<(\w+)>", lambda piece: _PIECES[piece[1]], pattern)
    return re.compile(f"(?P<period>{pattern.replace('~', '[-/.,: _]{0,3}')}){_MARK}", re.IGNORECASE)


def tidy(text: pa.Array) -> pa.Array:
    """Without stray spaces, and with plain digits, dashes and spaces for their typographic twins."""
    text = text.cast(TEXT)
    if not pc.all(pc.string_is_ascii(text)).as_py():
        for old, new in ((f"[{SUPERSCRIPTS}]+", "*"), (f"[{DASHES}]", "-"), ("’", "'")):
            text = pc.replace_substring_regex(text, old, new)
        text = composed(text, "NFKC")
    return pc.utf8_trim_whitespace(text)

"""The names of months and weekdays. A column is in one language; Babel is loaded only if that is not English."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import cache, lru_cache

Names = tuple[str, ...]

_ENGLISH = "January February March April May June July August September October November December"
MONTHS = tuple(_ENGLISH.split())
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_LANGUAGES = (
    "de de_AT fr es es_PE pt it nl sv da nb fi pl cs sk hu ro tr ru uk bg el hr sl sr sr_Latn lt lv et ca gl eu "
    "is cy ga sq id ms fil sw af ar he hi th zh"
)


def month_numbers(words: Collection[str], likely: bool = True) -> tuple[dict[str, int], Names]:
    """The month of each word, in the language that knows most of them, and all twelve in the words' style.

    Other languages are slow to load, so are tried only if the words are `likely` months, or some are English.
    """
    best: tuple[dict[str, int], list[Names]] = {}, []
    for forms in _languages():
        known = {word: month for word in words if (month := _month(word, forms))}
        if len(known) > len(best[0]):
            best = known, forms
        if len(known) == len(words) or not (likely or best[0]):
            break
    known, forms = best
    if not known:
        return {}, ()
    nearest = max(
        forms, key=lambda names: sum(_plain(names[known[word] - 1]) == _plain(word) for word in known)
    )
    dotted = any(word.endswith(".") for word in known)
    case = next((f for f in (str.lower, str.upper) if all(f(word) == word for word in known)), str.capitalize)
    typed = {month: word for word, month in known.items()}
    names = (case(name if dotted else name.rstrip(".")) for name in nearest)
    return known, tuple(typed.get(month, name) for month, name in enumerate(names, 1))


def _languages() -> Iterator[list[Names]]:
    yield [tuple(name[:3] for name in MONTHS), MONTHS]
    yield from map(_forms, _LANGUAGES.split())


@cache
def _forms(language: str) -> list[Names]:
    """Short and long, alone and within a date."""
    from babel.dates import get_month_names

    forms = [
        get_month_names(width, context, language)
        for width in ("abbreviated", "wide")
        for context in ("stand-alone", "format")
    ]
    names = [tuple(re.sub("^(?:de |d’)", "", form[month]) for month in range(1, 13)) for form in forms]
    return [*names, tuple(name.replace("März", "Mrz") for name in names[0])]  # as Excel shortens it


def _month(word: str, forms: list[Names]) -> int:
    """The one month that the word names or begins, or 0."""
    plain = _plain(word)
    spelled = [(_plain(name), month) for names in forms for month, name in enumerate(names, 1)]
    months = {month for name, month in spelled if name == plain}
    if not months and len(plain) >= 3:
        months = {month for name, month in spelled if name.startswith(plain)}
    return months.pop() if len(months) == 1 else 0


@lru_cache(4096)
def _plain(word: str) -> str:
    """Without case, accents and the dot of an abbreviation."""
    letters = unicodedata.normalize("NFKD", word.casefold().replace("ı", "i").rstrip("."))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))

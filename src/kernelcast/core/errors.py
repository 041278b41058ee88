"""The one error that a user's mistake raises, and the wording that messages share."""

from collections.abc import Iterable


class InputError(ValueError):
    """The data or the settings cannot be used. The message names the cause and, if there is one, the cure."""


def listing(items: Iterable[object], most: int = 8) -> str:
    """`a, b, c and 12 more`."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def option(name: str, value: object = None) -> str:
    """A setting as both the command and Python spell it."""
    flag = "--" + name.replace("_", "-")
    if value is None:
        return f"{flag} (in Python, {name}=)"
    typed = flag if value is True else f"{flag} {value}"
    return f"{typed} (in Python, {name}={value!r})"

"""Notes: what the user should know about their data and the choices made for them.

A note goes to the `kernelcast` logger, which the command prints, and to every open `collect` block,
which is how results and reports keep them.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

logger = logging.getLogger("kernelcast")
_open: ContextVar[tuple[list[str], ...]] = ContextVar("open", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)


def note(text: str, *, warning: bool = False) -> None:
    """Tell the user `text`. Python shows a warning by default, and other notes at logging level INFO."""
    if _muted.get():
        return
    logger.log(logging.WARNING if warning else logging.INFO, text)
    for notes in _open.get():
        if text not in notes:
            notes.append(text)


@contextmanager
def collect() -> Iterator[list[str]]:
    """Keep the notes made inside the block."""
    notes: list[str] = []
    token = _open.set((*_open.get(), notes))
    try:
        yield notes
    finally:
        _open.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Drop the notes made inside the block: those of inner folds and windows."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)

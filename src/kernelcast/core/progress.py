"""Progress of long work. Only the outermost task is shown, and only if something is watching."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], None]
Watcher = Callable[[str, int], AbstractContextManager[Advance]]

watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def task(label: str, total: int) -> Iterator[Advance]:
    """Announce `total` units of work, and yield the function that counts those done."""
    watch = watcher.get()
    if watch is None:
        yield lambda done: None
        return
    token = watcher.set(None)
    try:
        with watch(label, total) as advance:
            yield advance
    finally:
        watcher.reset(token)

"""How every hot loop is compiled.

numba's cache misses an edit to a callee in another file, so a jitted function calls only jitted functions
of its own module.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import event

from kernelcast.core.notes import logger

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered, so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def jit(function: F) -> F:
    """Compile on first call, release the GIL, and cache wherever a folder can be written."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder is writable
        return numba.njit(**options)(function)


class _FirstCompile(event.Listener):
    """Explains the wait, once, when the cache lacks one of our functions."""

    told = False

    def on_start(self, started: event.Event) -> None:
        if not self.told and started.data["dispatcher"].py_func.__module__.startswith("kernelcast."):
            self.told = True
            logger.warning("Compiling for this machine. It takes some seconds, and later runs skip it.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())

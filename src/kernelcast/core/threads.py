"""Threads. Work is cut into pieces that do not depend on the thread count, so neither do results."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from kernelcast.core.errors import InputError

T = TypeVar("T")
R = TypeVar("R")

_controller = cache(ThreadpoolController)
_cores = cache(cpu_count)
_lock = threading.Lock()
_limit = ExitStack()
_holders = 0
_in_pool: ContextVar[bool] = ContextVar("in_pool", default=False)


@contextmanager
def single_blas() -> Iterator[None]:
    """Hold BLAS at one thread until the last of any concurrent callers leaves."""
    global _holders
    with _lock:
        if _holders == 0:
            _limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if _holders == 0:
                _limit.close()


def thread_count(n_jobs: int | None) -> int:
    """scikit-learn's convention: None is one thread, -1 every core, -2 all but one."""
    if n_jobs == 0:
        raise InputError("The number of jobs cannot be 0: use 1 or more, or -1 for every core.")
    return 1 if n_jobs is None else n_jobs if n_jobs > 0 else max(1, _cores() + 1 + n_jobs)


def blocks(n: int, size: int) -> list[slice]:
    """Slices of at most `size` that cover `range(n)`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def thread_map(function: Callable[[T], R], items: Sequence[T], n_jobs: int | None) -> list[R]:
    """`function` of each item, in order. A map inside a map runs on its caller's thread."""
    workers = 1 if _in_pool.get() else min(thread_count(n_jobs), len(items))

    def run(item: T) -> R:
        _in_pool.set(True)
        return function(item)

    with single_blas():
        if workers <= 1:
            return [function(item) for item in items]
        pool = ThreadPoolExecutor(workers)
        try:
            return [job.result() for job in [pool.submit(copy_context().run, run, item) for item in items]]
        finally:
            pool.shutdown(cancel_futures=True)

"""Large problems of `smo`, by working sets.

Each round solves for a working set, the free rows and the worst violators, on their own small Gram matrix.
Only the rows whose beta moved are then needed at full length, to bring the gradient up to date. So one fit
needs no whole matrix, and a long fit on a whole matrix takes its steps in the processor's cache.
"""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.limits import memory_budget
from kernelcast.solvers import smo
from kernelcast.solvers.gram import Distances, HeldRows, RowCache

_VIOLATORS = 512  # taken in each round
_WHOLE_ROWS = 1500  # up to here, the whole matrix costs less than the rounds
_HELD_ROWS = 2500  # up to here, a step on a whole matrix is quick enough


def solve(
    x: Floats,
    gamma: float,
    y: Floats,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    max_steps: int,
    n_jobs: int | None,
) -> smo.Solution:
    """The solution for the rows of x, as a batch of one."""
    n, half = len(x), memory_budget() // 2  # for the working set, and for the cache
    most = int((max(half - smo.NEWTON_BYTES, half / 3) / 8) ** 0.5)
    if n <= min(most, _WHOLE_ROWS):
        return smo.solve(Distances(x).gram(gamma), y[None], lo[None], hi[None], eps, tol, max_steps)
    cache = RowCache(x, gamma, max(1, min(n, half // (4 * n))), n_jobs)
    state = smo.Solution.at(np.zeros((1, n)), -y[None])
    _rounds(cache, lo, hi, eps, tol, max_steps, state, most, n)
    return state


def solve_held(
    gram: Floats,
    y: Floats,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    max_steps: int,
    *start: Floats | None,
) -> smo.Solution:
    """`smo.solve`, but a large problem that outlasts its first steps goes on by working sets while they are small."""
    n = len(gram)
    if n <= _HELD_ROWS:
        return smo.solve(gram, y, lo, hi, eps, tol, max_steps, *start)
    state = smo.solve(gram, y, lo, hi, eps, tol, n // 2, *start)
    for p in range(len(y)):
        one = smo.Solution._make(field[p : p + 1] for field in state)
        _rounds(HeldRows(gram), lo[p], hi[p], eps, tol, max_steps, one, n, n // 2)
    return smo.resume(gram, lo, hi, eps, tol, max_steps, state)


def _rounds(
    source: HeldRows | RowCache,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    max_steps: int,
    state: smo.Solution,
    most: int,
    too_many: int,
) -> None:
    """Improve a batch of one in place. Working sets are cut to `most` rows; one of over `too_many` ends it."""
    beta, g, up, down = state.beta[0], state.gradient[0], np.empty(len(lo)), np.empty(len(lo))
    while True:
        gap, state.bias[0], _ = smo.slopes(g, beta, lo, hi, eps, up, down)
        state.converged[0] = gap < tol
        left = int(max_steps - state.steps[0])
        if state.converged[0] or left <= 0:
            return
        rows = _working_set(up, down, most)
        if len(rows) > too_many:
            return
        part = smo.Solution.at(beta[None, rows], g[None, rows])
        smo.resume(
            source.block(rows), lo[None, rows], hi[None, rows], eps, max(tol / 2, gap / 10), left, part
        )
        change = part.beta[0] - beta[rows]
        source.add(g, rows[change != 0], change[change != 0])
        beta[rows] = part.beta[0]
        state.steps[0] += max(1, part.steps[0])


def _working_set(up: Floats, down: Floats, most: int) -> Ints:
    """The rows that most want to rise and to fall, and as many free rows as there is room for."""
    half = min(_VIOLATORS, most // 2) // 2
    chosen = np.zeros(len(up), bool)
    chosen[np.argpartition(up, half)[:half]] = chosen[np.argpartition(-down, half)[:half]] = True
    free, room = np.flatnonzero((up == down) & ~chosen), most - 2 * half
    if len(free) > room:
        free = free[np.argpartition(-np.abs(up[free] - np.median(up[free])), room)[:room]]
    chosen[free] = True
    return np.flatnonzero(chosen)

"""Sequential minimal optimisation: one solver for SVR, SVC and the enclosing ball.

    minimise   beta'K beta / 2 - y'beta + eps sum |beta_i|
    subject to lo_i <= beta_i <= hi_i, and sum beta = 0

K is a float32 Gaussian Gram matrix, so K_ii = 1. A row whose box has zero width takes no part, but its
gradient g = K beta - y is kept, which is how a fold predicts its held-out rows.

`up_i` and `down_j` are the objective's slopes as beta_i rises and as beta_j falls (negated). beta is optimal
when max down - min up < tol. Bursts of pair steps run in float32; the gradient is then brought up to date,
and convergence judged, in float64. Where pair steps crawl, as at large C, a Newton step takes over.
"""

from typing import NamedTuple

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.jit import jit

_WORK_PER_CALL = 2**29  # steps times rows between returns to Python, where Ctrl-C is heard
_STEP_OVERHEAD = 128  # a pair step's fixed cost, in rows
_JUST_OVER_ONE = np.nextafter(np.float32(1), np.float32(2))
_OVERSHOOT = 1.2  # going a little past the pair's own minimum saves steps
_MOST_NEWTON_ROWS = 2048
NEWTON_BYTES = 16 * _MOST_NEWTON_ROWS**2  # the most that a Newton step holds
_RIDGE = 1e-5  # rounding to float32 leaves K a little short of positive definite


class Solution(NamedTuple):
    """A row for each problem. The model's value at the data is `gradient + y + bias`."""

    beta: Floats
    gradient: Floats
    bias: Floats
    steps: Ints
    converged: Bools

    @classmethod
    def at(cls, beta: Floats, gradient: Floats) -> "Solution":
        """A point to go on from."""
        count = len(beta)
        return cls(beta, gradient, np.zeros(count), np.zeros(count, np.int64), np.zeros(count, np.bool_))


def step_cap(n: int) -> int:
    """The pair steps after which a problem of n rows is given up."""
    return max(10**6, 500 * n)


def solve(
    gram: Floats,
    y: Floats,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    max_steps: int,
    near: Floats | None = None,
    product: Floats | None = None,
) -> Solution:
    """Solve a problem for each row of y, lo and hi.

    `near` is the beta of like problems, with another C, eps or K, and its best feasible multiple is the start.
    `product` is K times it, if that is known.
    """
    beta, g = (np.zeros(y.shape) if given is None else given.copy() for given in (near, product))
    _begin(gram, y, lo, hi, float(eps), beta, g, product is None)
    return resume(gram, lo, hi, eps, tol, max_steps, Solution.at(beta, g))


def resume(
    gram: Floats, lo: Floats, hi: Floats, eps: float, tol: float, max_steps: int, state: Solution
) -> Solution:
    """Improve `state` in place, keeping each problem's sum of beta."""
    done, allowance = 0, _WORK_PER_CALL // (len(gram) + _STEP_OVERHEAD)
    while done < len(lo):
        done = _advance(gram, lo, hi, float(eps), float(tol), max_steps, done, allowance, *state)
    return state


@jit
def _begin(
    gram: Floats, y: Floats, lo: Floats, hi: Floats, eps: float, beta: Floats, g: Floats, multiply: bool
) -> None:
    """Scale each beta to the objective's least value along its ray inside the box, and make g the gradient.

    g comes as K beta or, with `multiply`, as 0.
    """
    for p in range(len(beta)):
        b, gain, curvature, most = beta[p], 0.0, 0.0, np.inf
        if multiply:
            _add_product(g[p], gram, b)
        for k in range(len(b)):
            if b[k] != 0:
                most = min(most, (hi[p, k] if b[k] > 0 else lo[p, k]) / b[k])
            gain += y[p, k] * b[k] - eps * abs(b[k])
            curvature += g[p, k] * b[k]
        scale = min(gain / curvature, most) if gain > 0 and curvature > 0 else 0.0
        for k in range(len(b)):
            bound = hi[p, k] if b[k] > 0 else lo[p, k]
            b[k] = bound if abs(scale * b[k]) > abs(bound) * (1 - 1e-12) else scale * b[k]
            g[p, k] = scale * g[p, k] - y[p, k]


@jit
def _advance(
    gram: Floats,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    max_steps: int,
    first: int,
    allowance: int,
    beta: Floats,
    g: Floats,
    bias: Floats,
    steps: Ints,
    converged: Bools,
) -> int:
    """Work through the problems from `first` until the allowance of steps is spent. Returns the next to do."""
    n = len(gram)
    up, down, change = np.empty(n), np.empty(n), np.empty(n)
    for p in range(first, len(beta)):
        b, since_newton = beta[p], 0
        while True:
            gap, bias[p], free = slopes(g[p], b, lo[p], hi[p], eps, up, down)
            converged[p] = gap < tol
            if converged[p] or steps[p] >= max_steps:
                break
            if allowance <= 0:
                return p
            for k in range(n):
                change[k] = -b[k]
            # A Newton step is taken once the pair steps since the last have cost as much as it will.
            if (
                free <= _MOST_NEWTON_ROWS
                and since_newton * (n + _STEP_OVERHEAD) > free**2 * (free + 100) / 10
            ):
                _newton(gram, g[p], bias[p], b, lo[p], hi[p], eps)
                since_newton = 0
            else:
                burst = min(max(3 * free + 32, 0 if steps[p] else n), max_steps - steps[p])
                taken = _pair_steps(gram, up, down, b, lo[p], hi[p], eps, 0.9 * tol, burst)
                steps[p] += taken
                since_newton += taken
                allowance -= taken + 16  # a burst has its own cost
            for k in range(n):
                change[k] += b[k]
            _add_product(g[p], gram, change)
    return len(beta)


@jit
def _add_product(g: Floats, gram: Floats, change: Floats) -> None:
    """g += K change, reading only the rows that changed."""
    rows, scales, count = np.empty(len(g), np.int64), np.empty(len(g)), 0
    for k in range(len(g)):
        rows[count], scales[count] = k, change[k]
        count += change[k] != 0
    add_rows(g, scales, gram, rows[:count])


@jit
def add_rows(g: Floats, scales: Floats, matrix: Floats, rows: Ints) -> None:
    """g += scales @ matrix[rows] in float64, four rows at a time, which memory delivers faster than one."""
    spare = len(rows) % 4
    for a in range(spare, len(rows), 4):
        s, t, u, v = scales[a], scales[a + 1], scales[a + 2], scales[a + 3]
        p, q, r, w = rows[a], rows[a + 1], rows[a + 2], rows[a + 3]
        for k in range(len(g)):
            g[k] += s * matrix[p, k] + t * matrix[q, k] + u * matrix[r, k] + v * matrix[w, k]
    for a in range(spare):
        scale, row = scales[a], matrix[rows[a]]
        for k in range(len(g)):
            g[k] += scale * row[k]


@jit
def _slope(g: float, beta: float, lo: float, hi: float, eps: float) -> tuple[float, float]:
    up = g + eps if beta >= 0 else g - eps
    down = g + eps if beta > 0 else g - eps
    return up if beta < hi else np.inf, down if beta > lo else -np.inf


@jit
def slopes(
    g: Floats, beta: Floats, lo: Floats, hi: Floats, eps: float, up: Floats, down: Floats
) -> tuple[float, float, int]:
    """Fill `up` and `down`, measured from the largest `down`. Returns the gap, the bias and the free rows' count."""
    low, high, total, free = np.inf, -np.inf, 0.0, 0
    for k in range(len(g)):
        u, d = _slope(g[k], beta[k], lo[k], hi[k], eps)
        up[k], down[k] = u, d
        low = u if u < low else low
        high = d if d > high else high
        total += u if u == d else 0.0
        free += u == d
    for k in range(len(g)):
        up[k] -= high
        down[k] -= high
    middle = low if high == -np.inf else high if low == np.inf else (low + high) / 2
    return high - low, -total / free if free else -middle, free


@jit
def _pair_steps(
    gram: Floats,
    up64: Floats,
    down64: Floats,
    beta: Floats,
    lo: Floats,
    hi: Floats,
    eps: float,
    tol: float,
    most: int,
) -> int:
    """At most `most` steps, each raising beta_i and lowering beta_j. Returns their number, at least 1.

    i has the least `up`, and j the largest gain (down_j - up_i)^2 / (1 - K_ij). Both loops vectorise, because
    each arg-max is an integer max over a float's bits, with the row number in the lowest of them. The slopes
    are shifted at each step, so that those that matter are near zero and the remaining bits tell them apart.
    A float's bits are also nearly its logarithm, which spares the gain its division.
    """
    n = len(beta)
    up, down, number = np.empty(n, np.float32), np.empty(n, np.float32), np.empty(n, np.int32)
    mask = 1
    while mask < n:
        mask = 2 * mask + 1
    keep, i = np.int32(~mask), 0
    for k in range(n):
        up[k], down[k], number[k] = up64[k], down64[k], k
        i = k if up[k] < up[i] else i
    for step in range(most):
        up_i, best, gap = up[i], np.int32(-(2**31)), np.int32(0)
        for k in range(n):
            rise = max(np.float32(down[k] - up_i).view(np.int32), np.int32(0))
            curve = np.float32(_JUST_OVER_ONE - gram[i, k]).view(np.int32)
            gain = np.int32(rise - np.int32(curve >> 1))
            best = max(best, np.int32(np.int32(gain & keep) | number[k]))
            gap = max(gap, rise)
        if np.int32(gap).view(np.float32) <= tol:
            return max(step, 1)
        j = best & mask
        down_j, old_i, old_j = down[j], beta[i], beta[j]
        stop_i, stop_j = 0.0 if old_i < 0 else hi[i], 0.0 if old_j > 0 else lo[j]
        t = min(
            _OVERSHOOT * (down_j - up_i) / max(2.0 - 2.0 * gram[i, j], 1e-12),
            min(stop_i - old_i, old_j - stop_j),
        )
        beta[i] = stop_i if t == stop_i - old_i else old_i + t
        beta[j] = stop_j if t == old_j - stop_j else old_j - t
        up[i], down[i] = _slope(up_i - (eps if old_i >= 0 else -eps), beta[i], lo[i], hi[i], eps)
        up[j], down[j] = _slope(down_j - (eps if old_j > 0 else -eps), beta[j], lo[j], hi[j], eps)
        t32, least = np.float32(t), np.uint32(0)
        for k in range(n):
            change = t32 * (gram[i, k] - gram[j, k]) - down_j
            down[k] += change
            slope = up[k] + change
            up[k] = slope
            least = max(least, np.uint32(np.int32(np.float32(slope).view(np.int32) & keep) | number[k]))
        i = int(least & mask)
    return most


@jit
def _newton(gram: Floats, g: Floats, bias: float, beta: Floats, lo: Floats, hi: Floats, eps: float) -> None:
    """Minimise over the free rows, pinning each that meets a bound or zero on the way.

    With their K = LL' and z = L^-1 slope, the step is -L'^-1 z, once z is made orthogonal to L^-1 a for every
    constraint a'step = 0: first the sum, then each pinned row. So one factor serves the whole path.
    """
    rows, m = np.empty(len(beta), np.int64), int(np.int64(0))  # a literal 0 would compile each callee twice
    for k in range(len(beta)):
        if lo[k] < beta[k] < hi[k] and beta[k] != 0:
            rows[m] = k
            m += 1
    factor, normals, z, step = np.empty((m, m)), np.empty((m, m)), np.empty(m), np.empty(m)
    if not _factorise(gram, rows, factor):
        return
    for a in range(m):
        z[a] = g[rows[a]] + bias + (eps if beta[rows[a]] > 0 else -eps)
    _forward(factor, z, m)
    pinned = -1
    for count in range(m - 1):
        normal = normals[count]
        for a in range(m):
            normal[a] = count == 0 or a == pinned
        _forward(factor, normal, m)
        for c in range(count):
            _subtract(normal, _dot(normal, normals[c], m) / _dot(normals[c], normals[c], m), normals[c], m)
        _subtract(z, _dot(z, normal, m) / _dot(normal, normal, m), normal, m)
        for a in range(m):
            step[a] = -z[a]
        for a in range(m - 1, -1, -1):
            step[a] *= factor[a, a]
            _subtract(step, step[a], factor[a], a)
        t, pinned, stop = 1.0, -1, 0.0
        for a in range(m):
            r = rows[a]
            if r >= 0 and step[a] != 0:
                end = 0.0 if step[a] * beta[r] < 0 else hi[r] if step[a] > 0 else lo[r]
                if (end - beta[r]) / step[a] < t:
                    t, pinned, stop = (end - beta[r]) / step[a], a, end
        for a in range(m):
            z[a] *= 1 - t
            if rows[a] >= 0:
                beta[rows[a]] += t * step[a]
        if pinned < 0:
            return
        beta[rows[pinned]] = stop
        rows[pinned] = -1


@jit
def _factorise(gram: Floats, rows: Ints, factor: Floats) -> bool:
    """Cholesky's L for these rows, with its diagonal inverted, two columns at a time. Returns whether it exists."""
    m = len(factor)
    for c in range(0, m, 2):
        d = min(c + 1, m - 1)
        for a in range(c, m):
            first, second = np.float64(gram[rows[c], rows[a]]), np.float64(gram[rows[d], rows[a]])
            for k in range(c):
                first -= factor[a, k] * factor[c, k]
                second -= factor[a, k] * factor[d, k]
            factor[a, c] = 1 / np.sqrt(first + _RIDGE) if a == c else first * factor[c, c]
            if a > c:
                second -= factor[a, c] * factor[d, c]
                factor[a, d] = 1 / np.sqrt(second + _RIDGE) if a == d else second * factor[d, d]
        if not factor[d, d] < np.inf:
            return False
    return True


@jit
def _forward(factor: Floats, v: Floats, m: int) -> None:
    """v <- L^-1 v over the first m entries."""
    for a in range(m):
        v[a] = (v[a] - _dot(factor[a], v, a)) * factor[a, a]


@jit
def _dot(u: Floats, v: Floats, m: int) -> float:
    total = 0.0
    for k in range(m):
        total += u[k] * v[k]
    return total


@jit
def _subtract(u: Floats, scale: float, v: Floats, m: int) -> None:
    for k in range(m):
        u[k] -= scale * v[k]

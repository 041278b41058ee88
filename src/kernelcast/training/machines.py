"""One fit of each kernel machine, on arrays. A row of weight zero is dropped."""

from itertools import combinations

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.limits import memory_budget
from kernelcast.core.notes import note
from kernelcast.core.stored import stored
from kernelcast.core.threads import blocks, thread_map
from kernelcast.solvers import least_squares, smo, working_set
from kernelcast.solvers.gram import GroupBlocks
from kernelcast.solvers.ridge import weighted_gram

TOLERANCE = 1e-3
_SHARED_ROWS = 1500  # of a pair of classes


@stored("machine")
class Machine:
    """A fitted machine. The expansion's centres are the rows `support`, and its weights their coefficients.

    A classifier of k > 2 classes has an output for each of `class_pairs(k)`, positive for the later class.
    """

    expansion: Expansion
    support: Ints
    steps: Ints
    converged: bool = True


def fit_svr(
    x: Floats,
    y: Floats,
    C: float,
    gamma: float,
    epsilon: float,
    weights: Floats | None = None,
    tol: float = TOLERANCE,
    max_steps: int | None = None,
    n_jobs: int | None = None,
) -> Machine:
    """Epsilon-insensitive regression. `tol` follows a target whose spread is under 1 or over 10,000."""
    rows, bound = _weighted_rows(len(x), C, weights)
    unit = spread(y[rows])
    tol *= max(min(1.0, unit), unit / 1e4)
    cap = max_steps or smo.step_cap(len(rows))
    found = working_set.solve(x[rows], gamma, y[rows].astype(float), -bound, bound, epsilon, tol, cap, n_jobs)
    return _machine(x, gamma, [rows], [found])


def fit_svc(
    x: Floats,
    labels: Ints,
    C: float,
    gamma: float,
    weights: Floats | None = None,
    tol: float = TOLERANCE,
    max_steps: int | None = None,
    n_jobs: int | None = None,
) -> Machine:
    """Classification of labels 0 to k - 1, one class against one."""
    kept, bounds = _weighted_rows(len(x), C, weights)
    groups: list[Ints] = [np.flatnonzero(labels[kept] == label) for label in range(int(labels.max()) + 1)]
    pairs = class_pairs(len(groups))
    members = [np.concatenate([groups[first], groups[second]]) for first, second in pairs]
    # Each class is in several pairs, which share its block of the Gram matrix if the blocks are small.
    small = max(map(len, members)) <= _SHARED_ROWS and 4 * len(kept) * _SHARED_ROWS <= memory_budget()
    shared = GroupBlocks(x[kept], groups, gamma) if small and len(pairs) > 1 else None

    def fit_pair(pair: Ints, rows: Ints) -> smo.Solution:
        y, cap = np.where(labels[kept[rows]] == pair[1], 1.0, -1.0), max_steps or smo.step_cap(len(rows))
        lo, hi = np.minimum(y * bounds[rows], 0), np.maximum(y * bounds[rows], 0)
        if shared:
            return smo.solve(shared.pair(*pair), y[None], lo[None], hi[None], 0.0, tol, cap)
        return working_set.solve(x[kept[rows]], gamma, y, lo, hi, 0.0, tol, cap, n_jobs)

    if not shared:
        members = [np.sort(rows) for rows in members]
    return _machine(x, gamma, [kept[rows] for rows in members], list(map(fit_pair, pairs, members)))


def fit_lssvr(
    x: Floats, y: Floats, C: float, gamma: float, weights: Floats | None = None, n_jobs: int | None = None
) -> Machine:
    """Least-squares regression: exact inside the memory budget, and past it on fixed centres."""
    rows, precision = _weighted_rows(len(x), C, weights)
    most = exact_lssvr_rows()
    if len(rows) <= most:
        gram = least_squares.gram_matrix(x[rows], gamma)
        alpha, bias = least_squares.solve(gram, y[rows], 1 / precision)
        return Machine(Expansion(x[rows], gamma**-0.5, alpha, bias), rows, np.ones(1, int))
    support = np.sort(np.random.default_rng(0).choice(rows, most // 3, replace=False))
    note(
        f"{len(rows):,} rows are too many for an exact LSSVR in memory, so it uses {len(support):,} centres."
    )
    expansion = _on_centres(x[rows], y[rows], precision, x[support], gamma, n_jobs)
    return Machine(expansion, support, np.ones(1, int))


def class_pairs(classes: int) -> Ints:
    """(0, 1), (0, 2), ... (1, 2), ..."""
    return np.array(list(combinations(range(classes), 2)))


def pair_signs(labels: Ints, classes: int) -> Floats:
    """A row for each pair of classes: -1 on the earlier class, 1 on the later and 0 on the rest."""
    first, second = class_pairs(classes).T[:, :, None]
    return (labels == second).astype(float) - (labels == first)


def balance(labels: Ints, classes: int) -> Floats:
    """The class weights that give each class the same total."""
    return len(labels) / (classes * np.bincount(labels, minlength=classes).clip(1))


def exact_lssvr_rows() -> int:
    """The most rows whose three float64 matrices fit the memory budget."""
    return int((memory_budget() / 24) ** 0.5)


def spread(y: Floats) -> float:
    """The standard deviation, or for a constant target its size, or 1."""
    return float(y.std() if np.ptp(y) else abs(y[0])) or 1.0


def _weighted_rows(n: int, C: float, weights: Floats | None) -> tuple[Ints, Floats]:
    if weights is None:
        return np.arange(n), np.full(n, float(C))
    rows = np.flatnonzero(weights > 0)
    return rows, float(C) * weights[rows]


def _machine(x: Floats, gamma: float, rows: list[Ints], solutions: list[smo.Solution]) -> Machine:
    beta = np.zeros((len(x), len(rows)))
    for column, (used, solution) in enumerate(zip(rows, solutions, strict=True)):
        beta[used, column] = solution.beta[0]
    support = np.flatnonzero(beta.any(axis=1))
    bias = np.concatenate([solution.bias for solution in solutions])
    outputs = 0 if len(rows) == 1 else slice(None)
    return Machine(
        Expansion(x[support], gamma**-0.5, beta[support, outputs], bias[outputs]),
        support,
        np.concatenate([solution.steps for solution in solutions]),
        all(solution.converged[0] for solution in solutions),
    )


def _on_centres(
    x: Floats, y: Floats, precision: Floats, centres: Floats, gamma: float, n_jobs: int | None
) -> Expansion:
    """Minimise sum precision_i (y_i - f(x_i))^2 + w'K w over the weights w of the centres (Nystrom)."""
    network, level = Expansion(centres, gamma**-0.5, np.zeros(len(centres))), y.mean()
    values, vectors = np.linalg.eigh(network.hidden(centres))
    kept = values > 1e-10 * values[-1]
    whiten = vectors[:, kept] / np.sqrt(values[kept])

    def moments(rows: slice) -> Floats:
        features = network.hidden(x[rows]) @ whiten
        return weighted_gram(
            np.column_stack([features, np.ones(len(features)), y[rows] - level]), precision[rows]
        )

    parts = blocks(len(x), len(centres))
    total = np.asarray(sum(sum(thread_map(moments, parts[pair], n_jobs)) for pair in blocks(len(parts), 2)))
    found = np.linalg.solve(total[:-1, :-1] + np.diag(np.r_[np.ones(kept.sum()), 0]), total[:-1, -1])
    return Expansion(centres, network.widths, whiten @ found[:-1], float(level + found[-1]))

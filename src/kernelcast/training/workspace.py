"""Workspaces own the data and the folds while a machine is tuned, so that candidates share their work.

Distances are computed once, and a Gram matrix once for each gamma. The order of the work, and so every warm
start and result, does not depend on the number of threads.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from math import log
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.limits import memory_budget
from kernelcast.core.threads import blocks, single_blas, thread_count, thread_map
from kernelcast.solvers import krylov, least_squares, smo, working_set
from kernelcast.solvers.gram import Distances
from kernelcast.training.folds import Folds
from kernelcast.training.machines import (
    TOLERANCE,
    Machine,
    balance,
    fit_lssvr,
    fit_svc,
    fit_svr,
    pair_signs,
    spread,
)

Candidate = Mapping[str, float]
Ranges = dict[str, tuple[float, float]]
Group = tuple[Floats, list[Candidate]]  # a Gram matrix, and its candidates by rising C

_THREADED_ROWS = 300  # below this, threads cost more than they save
_REMEMBERED = 16  # solutions kept for warm starts
_MOST_ITERATIVE_C = 4000  # beyond it, the rounding of K to float32 shows beside I / C


class Workspace(ABC):
    """Held-out predictions of a machine on fixed folds. `rows` are the folds' held-out rows, end to end."""

    def __init__(
        self,
        x: Floats,
        y: NDArray[Any],
        folds: Folds,
        weights: Floats | None = None,
        n_jobs: int | None = None,
        tol: float = TOLERANCE,
    ) -> None:
        self.x, self.y, self.folds, self.tol = x, y, folds, tol
        self.weights = np.ones(len(x)) if weights is None else weights.astype(float)
        self.rows = np.concatenate([test for _, test in folds])
        self.fold_of_row = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        self.converged = True  # every fit so far
        self._n_jobs = n_jobs if len(x) >= _THREADED_ROWS else 1

    @abstractmethod
    def space(self) -> Ranges:
        """Ranges worth searching, in the data's units."""

    def fit(self, **candidate: float) -> Machine:
        """The machine on all rows."""
        return self._fit(candidate, self.weights)

    def held_out(self, candidates: Sequence[Candidate]) -> Floats:
        """A row for each candidate and a column for each of `rows`; with several outputs, one more axis."""
        by_gamma: dict[float, list[int]] = {}
        for index in sorted(range(len(candidates)), key=lambda i: candidates[i]["C"]):
            by_gamma.setdefault(candidates[index]["gamma"], []).append(index)
        gammas, at_once = sorted(by_gamma), self._grams_at_once()
        if at_once < 1:
            return np.array([self._refit(candidate) for candidate in candidates])
        found: dict[int, Floats] = {}
        with single_blas():
            gram = self._gram_maker
            for wave in (gammas[part] for part in blocks(len(gammas), at_once)):
                grams = thread_map(gram, wave, self._n_jobs)
                chains = [[candidates[index] for index in by_gamma[gamma]] for gamma in wave]
                for gamma, rows in zip(
                    wave, self._predict(list(zip(grams, chains, strict=True))), strict=True
                ):
                    found.update(zip(by_gamma[gamma], rows, strict=True))
                del grams
        return np.array([found[index] for index in range(len(candidates))])

    @abstractmethod
    def _fit(self, candidate: Candidate, weights: Floats) -> Machine: ...

    @abstractmethod
    def _predict(self, groups: list[Group]) -> list[list[Floats]]: ...

    @abstractmethod
    def _bytes(self) -> tuple[int, int]:
        """The memory that tuning holds throughout, and that for each gamma in hand."""

    def _grams_at_once(self) -> int:
        """As many as fit the memory budget, but no more than keep the threads busy: fewer stay in cache."""
        fixed, each = self._bytes()
        wanted = max(3 * thread_count(self._n_jobs) - 2, 2**17 // len(self.x) ** 2)
        return min((memory_budget() - fixed) // each, wanted)

    def _refit(self, candidate: Candidate) -> Floats:
        """Past the memory budget each fold is an ordinary fit, which keeps to it."""
        parts = []
        for train, test in self.folds:
            machine = self._fit(candidate, self._training_weights(train))
            self.converged &= machine.converged
            parts.append(machine.expansion.predict(self.x[test], self._n_jobs))
        return np.concatenate(parts)

    def _training_weights(self, train: Ints) -> Floats:
        return np.bincount(train, minlength=len(self.x)) * self.weights

    def _ranges(self, least_c: float, most_c: float) -> Ranges:
        unit = 1 / (float(self.x.var(axis=0).sum()) or 1.0)
        weight = float(self.weights.mean())
        return {"C": (least_c / weight, most_c / weight), "gamma": (unit / 300, unit * 30)}

    @cached_property
    def _gram_maker(self) -> Callable[[float], Floats]:
        return Distances(self.x, self._n_jobs).gram

    @cached_property
    def _fold_weights(self) -> Floats:
        return np.array([self._training_weights(train) for train, _ in self.folds])


class _SmoWorkspace(Workspace):
    """Each fold and output is one problem of `smo`, with a box of zero width on the rows that it leaves out."""

    _outputs = 1

    @abstractmethod
    def _problems(self) -> tuple[Floats, Floats, Floats, float]:
        """y, and lo and hi at C = 1, a row for each problem; and the unit of y."""

    def held_out(self, candidates: Sequence[Candidate]) -> Floats:
        self._starts = list(
            self._solved
        )  # of earlier batches only: the order inside one depends on the threads
        return super().held_out(candidates)

    def _bytes(self) -> tuple[int, int]:
        n = len(self.x)
        per_array = 8 * n * len(self.folds) * self._outputs
        return 4 * n * n + (2 * _REMEMBERED + 8) * per_array, 5 * n * n + 4 * per_array

    def _predict(self, groups: list[Group]) -> list[list[Floats]]:
        """Each gamma's first candidate starts from the nearest solved before, and the rest from the last C."""
        y, lo, hi, unit = self._boxes
        parts = blocks(len(y), max(1, len(y) // 8) if thread_count(self._n_jobs) > 1 else len(y))
        betas = [self._nearest(chain[0]) for _, chain in groups]
        products = np.empty((len(groups), *y.shape))
        biases = np.empty((len(groups), len(y)))
        found: list[list[Floats]] = [[] for _ in groups]

        def solve(job: tuple[int, int, slice]) -> None:
            k, level, part = job
            gram, chain = groups[k]
            C, eps, cap = chain[level]["C"], chain[level].get("epsilon", 0.0), smo.step_cap(len(gram))
            start = betas[k][part], products[k, part] if level else None
            solved = working_set.solve_held(
                gram, y[part], C * lo[part], C * hi[part], eps, self.tol * unit, cap, *start
            )
            betas[k][part], products[k, part], biases[k, part] = (
                solved.beta,
                solved.gradient + y[part],
                solved.bias,
            )
            if not solved.converged.all():
                self.converged = False

        for level in range(max(len(chain) for _, chain in groups)):
            live = [k for k, (_, chain) in enumerate(groups) if level < len(chain)]
            thread_map(solve, [(k, level, part) for k in live for part in parts], self._n_jobs)
            for k in live:
                found[k].append((products[k] + biases[k, :, None]).take(self._cells))
        for (_, chain), beta in zip(groups, betas, strict=True):
            self._solved.append((log(chain[-1]["C"]), log(chain[-1]["gamma"]), beta))
        return found

    def _nearest(self, candidate: Candidate) -> Floats:
        if not self._starts:
            return np.zeros(self._boxes[0].shape)
        c, gamma = log(candidate["C"]), log(candidate["gamma"])
        return min(self._starts, key=lambda seen: abs(seen[0] - c) + 2 * abs(seen[1] - gamma))[2].copy()

    @cached_property
    def _solved(self) -> deque[tuple[float, float, Floats]]:
        return deque(maxlen=_REMEMBERED)

    @cached_property
    def _boxes(self) -> tuple[Floats, Floats, Floats, float]:
        return self._problems()

    @cached_property
    def _cells(self) -> Ints:
        """Where the held-out values lie among those of all problems at all rows."""
        first = self.fold_of_row * self._outputs * len(self.x) + self.rows
        return first if self._outputs == 1 else first[:, None] + np.arange(self._outputs) * len(self.x)


class SvrWorkspace(_SmoWorkspace):
    """Candidates are C, gamma and epsilon."""

    def space(self) -> Ranges:
        unit = spread(self.y)
        return self._ranges(unit / 30, unit * 1000) | {"epsilon": (unit / 300, unit)}

    def _fit(self, candidate: Candidate, weights: Floats) -> Machine:
        C, gamma, epsilon = candidate["C"], candidate["gamma"], candidate["epsilon"]
        return fit_svr(self.x, self.y, C, gamma, epsilon, weights, self.tol, n_jobs=self._n_jobs)

    def _problems(self) -> tuple[Floats, Floats, Floats, float]:
        y = np.tile(self.y.astype(float), (len(self.folds), 1))
        return y, -self._fold_weights, self._fold_weights, spread(self.y)


class SvcWorkspace(_SmoWorkspace):
    """y holds labels 0 to k - 1, candidates are C and gamma, and the predictions are decision values."""

    def space(self) -> Ranges:
        return self._ranges(1 / 30, 1000)

    @cached_property
    def _outputs(self) -> int:  # type: ignore[override]
        return len(self._signs)

    @cached_property
    def _signs(self) -> Floats:
        return pair_signs(self.y, int(self.y.max()) + 1)

    def _fit(self, candidate: Candidate, weights: Floats) -> Machine:
        return fit_svc(
            self.x, self.y, candidate["C"], candidate["gamma"], weights, self.tol, n_jobs=self._n_jobs
        )

    def _problems(self) -> tuple[Floats, Floats, Floats, float]:
        reach = (self._fold_weights[:, None] * self._signs).reshape(-1, len(self.x))
        return np.tile(self._signs, (len(self.folds), 1)), np.minimum(reach, 0), np.maximum(reach, 0), 1.0


class BalancedSvcWorkspace(SvcWorkspace):
    """Each row also weighs inversely to its class's count in the fold."""

    def fit(self, **candidate: float) -> Machine:
        return self._fit(candidate, self._training_weights(np.arange(len(self.x))))

    def _training_weights(self, train: Ints) -> Floats:
        labels = self.y[train[self.weights[train] > 0]]  # a row drawn twice counts twice
        return super()._training_weights(train) * balance(labels, int(self.y.max()) + 1)[self.y]


class LssvrWorkspace(Workspace):
    """Candidates are C and gamma.

    Leave-one-out folds and expanding windows take one factor a candidate, and are exact. A few large folds
    are solved by `krylov`, for all C at once, to about a thousandth of the target's spread.
    """

    def space(self) -> Ranges:
        return self._ranges(1 / 30, 3000)

    def _fit(self, candidate: Candidate, weights: Floats) -> Machine:
        return fit_lssvr(self.x, self.y, candidate["C"], candidate["gamma"], weights, self._n_jobs)

    def _bytes(self) -> tuple[int, int]:
        n, folds = len(self.x), len(self.folds)
        if self._iterative:
            return 4 * n * n, 4 * n * (n + folds * krylov.MOST_STEPS)
        return 8 * n * folds, 16 * n * n

    def _predict(self, groups: list[Group]) -> list[list[Floats]]:
        def predict(group: Group) -> list[Floats]:
            gram, chain = group
            return (
                self._iterate(gram, chain) if self._iterative else [self._exact(gram, c["C"]) for c in chain]
            )

        return thread_map(predict, groups, self._n_jobs)

    def _iterate(self, gram: Floats, chain: list[Candidate]) -> list[Floats]:
        """A candidate that float32 or the steps allowed cannot settle is refitted exactly."""
        penalties = np.array([candidate["C"] for candidate in chain], float)
        penalties = penalties[penalties * self.weights.mean() <= _MOST_ITERATIVE_C]
        found = {}
        if len(penalties):
            values, converged = krylov.fitted_values(gram, self.y, self._fold_weights, penalties)
            found = {k: values[k, self.fold_of_row, self.rows] for k in np.flatnonzero(converged).tolist()}
        return [found[k] if k in found else self._refit(candidate) for k, candidate in enumerate(chain)]

    def _exact(self, gram: Floats, C: float) -> Floats:
        if self._ends is not None:
            return least_squares.expanding(gram, self.y, 1 / (C * self.weights), self._ends, self.rows)
        if self._leaves_one_out:
            return least_squares.leave_one_out(gram, self.y, 1 / (C * self.weights))[self.rows]
        parts = []
        for weights, (_, test) in zip(self._fold_weights, self.folds, strict=True):
            train = np.flatnonzero(weights)
            inner = gram.take(train, axis=0).take(train, axis=1)
            alpha, bias = least_squares.solve(inner, self.y[train], 1 / (C * weights[train]))
            parts.append(gram[test][:, train] @ alpha + bias)
        return np.concatenate(parts)

    @cached_property
    def _iterative(self) -> bool:
        return len(self.x) >= 400 and len(self.folds) <= 30

    @cached_property
    def _gram_maker(self) -> Callable[[float], Floats]:
        return super()._gram_maker if self._iterative else partial(least_squares.gram_matrix, self.x)

    @cached_property
    def _ends(self) -> Ints | None:
        """If the folds are expanding windows, where each held-out row's training rows end."""
        ends = np.array([len(train) for train, _ in self.folds])
        leading = (self._fold_weights > 0) == (np.arange(len(self.x)) < ends[:, None])
        ends = ends[self.fold_of_row]
        return ends if self.weights.all() and leading.all() and (self.rows >= ends).all() else None

    @cached_property
    def _leaves_one_out(self) -> bool:
        others = self.weights * (np.arange(len(self.x)) != self.rows[: len(self.folds), None])
        single = all(len(test) == 1 for _, test in self.folds)
        return single and bool(self.weights.all()) and np.array_equal(self._fold_weights, others)

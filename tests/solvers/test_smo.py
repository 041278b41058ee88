import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from kernelcast.solvers import smo, working_set
from kernelcast.solvers.gram import Distances, RowCache
from kernelcast.training.objectives import squared_radius


def kernel(x, gamma):
    return np.exp(-gamma * cdist(x, x, "sqeuclidean"))


def violation(gram, y, lo, hi, eps, beta):
    g = gram.astype(float) @ beta - y
    up, down = g + np.where(beta >= 0, eps, -eps), g + np.where(beta > 0, eps, -eps)
    return down[beta > lo].max(initial=-np.inf) - up[beta < hi].min(initial=np.inf)


@given(st.integers(0, 999), st.integers(2, 90), st.floats(-2, 4), st.floats(-3, 1), st.sampled_from([0, 0.1]))
def test_cold_and_warm_solutions_are_feasible_and_optimal(seed, n, log_c, log_gamma, eps):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(n, 3)).round(seed % 3), rng.normal(size=(2, n))
    gram, hi = Distances(x).gram(10**log_gamma), 10**log_c * rng.integers(0, 3, (2, n)).astype(float)
    other = smo.solve(Distances(x).gram(1.0), y, -3 * hi, 3 * hi, 0.3, 1e-3, 10**6).beta
    for near in (None, other):
        found = smo.solve(gram, y, -hi, hi, eps, 1e-6, 10**6, near)
        assert found.converged.all()
        assert (np.abs(found.beta) <= hi * (1 + 1e-12)).all()
        np.testing.assert_allclose(found.beta.sum(axis=1), 0, atol=1e-8 * 10**log_c)
        np.testing.assert_allclose(found.gradient, found.beta @ gram - y, atol=1e-7)
        assert all(violation(gram, y[p], -hi[p], hi[p], eps, found.beta[p]) < 2e-6 for p in range(2))


@pytest.mark.parametrize("scale", [1e-25, 1, 1e25])
def test_gram_is_exact_to_float32_in_any_units(scale):
    x = np.random.default_rng(0).normal(size=(300, 4)) * [1, 1, 1, 1e4] + 1e6
    x[1::2] = x[::2] + 0.5
    np.testing.assert_allclose(Distances(x * scale).gram(0.7 / scale**2), kernel(x, 0.7), atol=1e-6)


def test_row_cache_gives_the_right_rows_as_it_evicts():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3))
    cache, gram = RowCache(x, 0.5, capacity=7), kernel(x, 0.5)
    for _ in range(40):
        rows = rng.permutation(40)[: rng.integers(0, 15)]
        g, scales = np.zeros(40), rng.normal(size=len(rows))
        cache.add(g, rows, scales)
        np.testing.assert_allclose(g, scales @ gram[rows], atol=1e-5)


@pytest.mark.parametrize("gamma", [0.1, 10])
def test_working_sets_reach_the_optimum(gamma, monkeypatch):
    monkeypatch.setenv("KERNELCAST_MEMORY_MB", "1")
    rng = np.random.default_rng(0)
    x, y, hi = rng.normal(size=(600, 3)), rng.normal(size=600), np.full(600, 3.0)
    found = working_set.solve(x, gamma, y, -hi, hi, 0.1, 1e-3, 10**6, None)
    assert violation(kernel(x, gamma), y, -hi, hi, 0.1, found.beta[0]) < 1.1e-3


@pytest.mark.parametrize("gamma", [0.1, 30], ids=["few free rows", "many"])
def test_a_held_matrix_reaches_the_optimum_by_working_sets_or_without(gamma, monkeypatch):
    monkeypatch.setattr(working_set, "_HELD_ROWS", 0)
    monkeypatch.setattr(working_set, "_VIOLATORS", 32)
    rng = np.random.default_rng(0)
    gram, y, hi = (
        Distances(rng.normal(size=(300, 3))).gram(gamma),
        rng.normal(size=(2, 300)),
        np.full((2, 300), 9.0),
    )
    found = working_set.solve_held(gram, y, -hi, hi, 0.1, 1e-3, 10**6)
    np.testing.assert_allclose(found.gradient, found.beta @ gram - y, atol=1e-7)
    assert all(violation(gram, y[p], -hi[p], hi[p], 0.1, found.beta[p]) < 1e-3 for p in range(2))


def test_enclosing_ball_matches_a_general_optimiser():
    x = np.random.default_rng(0).normal(size=(15, 2))
    gram, total = kernel(x, 0.3), {"type": "eq", "fun": lambda p: p.sum() - 1}
    best = minimize(
        lambda p: p @ gram @ p, np.full(15, 1 / 15), bounds=[(0, 1)] * 15, constraints=total, tol=1e-10
    )
    assert squared_radius(x, 0.3) == pytest.approx(1 - best.fun, abs=1e-5)


def test_both_loops_of_a_pair_step_are_vectorised_in_32_bits():
    uncached = numba.jit(**smo._pair_steps.targetoptions)(smo._pair_steps.py_func)
    uncached(np.eye(2, dtype=np.float32), *np.zeros((5, 2)), 0.0, 1.0, 1)
    code = uncached.inspect_llvm(uncached.signatures[0])
    for reduction in ("smax", "umax"):
        assert any(f"llvm.vector.reduce.{reduction}.v{lanes}i32" in code for lanes in (4, 8, 16))

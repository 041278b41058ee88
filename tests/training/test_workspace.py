import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.metrics import roc_auc_score

from kernelcast.solvers import krylov
from kernelcast.training.folds import shuffled_folds
from kernelcast.training.machines import fit_lssvr
from kernelcast.training.objectives import auc, radius_margin, squared_radius
from kernelcast.training.workspace import LssvrWorkspace, SvcWorkspace, SvrWorkspace


def rolling_origin(n, windows, horizon=1):
    """Train on all before each of the last `windows` rows, and hold out up to `horizon` rows from there."""
    return [(np.arange(end), np.arange(end, min(end + horizon, n))) for end in range(max(1, n - windows), n)]


CANDIDATES = [{"C": C, "gamma": gamma, "epsilon": 0.1} for C in (30, 1) for gamma in (0.5, 0.05)]


def problem(n):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] + 0.3 * rng.normal(size=n), rng.uniform(0.5, 2, n)


def k_folds(n):
    return shuffled_folds(n, 4, np.random.default_rng(0))


def refits(x, y, weights, folds):
    def held_out(c, train, test):
        return fit_lssvr(x[train], y[train], c["C"], c["gamma"], weights[train]).expansion.predict(x[test])

    return [np.concatenate([held_out(c, *fold) for fold in folds]) for c in CANDIDATES]


@pytest.mark.parametrize("least_weight", [0, 1])
@pytest.mark.parametrize(
    "folds",
    [
        rolling_origin(30, 12, horizon=3),
        shuffled_folds(30, 30, np.random.default_rng(0)),
        k_folds(30),
        [(np.arange(5, 20), np.array([25]))],
        [(np.array([0, 0, 1, 2]), np.array([2, 9]))],
    ],
    ids=["expanding", "leave-one-out", "k-fold", "sliding", "repeated rows"],
)
def test_lssvr_shortcuts_equal_refits(folds, least_weight):
    x, y, weights = problem(30)
    weights[7] = least_weight
    found = LssvrWorkspace(x, y, folds, weights).held_out(CANDIDATES)
    np.testing.assert_allclose(found, refits(x, y, weights, folds), atol=1e-9)


@pytest.mark.parametrize("steps", [3, krylov.MOST_STEPS])
def test_lanczos_folds_are_close_to_refits_even_when_cut_short(steps, monkeypatch):
    monkeypatch.setattr(krylov, "MOST_STEPS", steps)
    x, y, weights = problem(410)
    found = LssvrWorkspace(x, y + 1e6, k_folds(410), weights).held_out(CANDIDATES) - 1e6
    assert np.sqrt(np.mean((found - refits(x, y, weights, k_folds(410))) ** 2, axis=1)).max() < 2e-3 * y.std()


@pytest.mark.parametrize("kind", [SvrWorkspace, SvcWorkspace, LssvrWorkspace])
def test_threads_change_nothing_and_a_small_budget_little(kind, monkeypatch):
    x, y, weights = problem(400)
    y = np.digitize(y, [-0.5, 0.5]) if kind is SvcWorkspace else y
    tried = [{"C": c["C"], "gamma": c["gamma"]} for c in CANDIDATES] if kind is SvcWorkspace else CANDIDATES

    def two_batches(n_jobs):
        workspace = kind(x, y, k_folds(400), weights, n_jobs)
        return np.concatenate([workspace.held_out(tried[:3]), workspace.held_out(tried[3:])])

    whole = two_batches(1)
    np.testing.assert_array_equal(two_batches(3), whole)
    monkeypatch.setenv("KERNELCAST_MEMORY_MB", "1")
    assert np.median(np.abs(two_batches(1) - whole)) < (0.03 if kind is LssvrWorkspace else 1e-3)


@pytest.mark.parametrize("kind", [SvrWorkspace, LssvrWorkspace])
def test_held_out_targets_do_not_reach_their_predictions(kind):
    x, y, _ = problem(40)
    folds, changed = rolling_origin(40, 5), np.r_[y[:35], y[35:][::-1]]
    before, after = (kind(x, target, folds).held_out(CANDIDATES)[:, 0] for target in (y, changed))
    np.testing.assert_allclose(before, after, atol=1e-9)


def test_radius_margin_is_the_papers_bound():
    x, y, _ = problem(40)
    peer = svm.SVR(**CANDIDATES[0], tol=1e-6).fit(x, y)
    beta, centres = peer.dual_coef_[0], peer.support_vectors_
    margin = beta @ np.exp(-0.5 * cdist(centres, centres, "sqeuclidean")) @ beta
    expected = squared_radius(x, 0.5) * margin / 40 / y.var()
    assert radius_margin(x, y)(CANDIDATES[:1]) == pytest.approx([expected], rel=5e-3)


def test_auc_with_ties():
    rng = np.random.default_rng(0)
    actual, predicted = rng.integers(0, 2, 50), rng.integers(0, 5, (3, 50))
    np.testing.assert_allclose(auc(actual, predicted), [roc_auc_score(actual, row) for row in predicted])

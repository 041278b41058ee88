import _thread
import multiprocessing
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import kernelcast as kc


def problem(seed=0, n=120):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4))
    return x, np.sin(2 * x[:, 0]) + x[:, 1] + 0.4 * rng.normal(size=n), rng.uniform(0.2, 3, n)


@pytest.mark.parametrize("estimator", [kc.SVR(), kc.SVC(), kc.LSSVR()], ids=str)
def test_scikit_learns_checks(estimator):
    # scikit-learn's own SVR and SVC fail these: they ask for seven digits from a solver that stops at three.
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    excused = {} if isinstance(estimator, kc.LSSVR) else dict.fromkeys(names, "solver tolerance")
    assert check_estimator(estimator, expected_failed_checks=excused, on_skip=None)


@pytest.mark.parametrize(
    ("C", "gamma", "n"), [(0.01, 1, 120), (1, "scale", 120), (300, "auto", 120), (3, 0.3, 1600)]
)
def test_svr_reaches_scikit_learns_objective_and_predictions(C, gamma, n):
    x, y, weights = problem(n=n)
    ours, peer = (kind(C=C, gamma=gamma, tol=1e-5).fit(x, y, weights) for kind in (kc.SVR, svm.SVR))

    def dual(model):
        beta, gram = model.dual_coef_[0], rbf_kernel(model.support_vectors_, gamma=ours.gamma_)
        return beta @ gram @ beta / 2 - y[model.support_] @ beta + 0.1 * np.abs(beta).sum()

    assert dual(ours) == pytest.approx(dual(peer), rel=1e-6)
    np.testing.assert_allclose(ours.predict(x + 0.1), peer.predict(x + 0.1), atol=1e-3)


@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1.5]])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"a": 3}])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_svc_is_scikit_learns(cuts, class_weight, shape):
    x, y, weights = problem(1)
    labels = np.array(list("badc"))[np.digitize(y, cuts)]
    settings = {"C": 5, "class_weight": class_weight, "decision_function_shape": shape, "tol": 1e-6}
    ours, peer = (kind(**settings).fit(x, labels, weights) for kind in (kc.SVC, svm.SVC))
    np.testing.assert_array_equal(ours.predict(x + 0.1), peer.predict(x + 0.1))
    np.testing.assert_allclose(ours.decision_function(x), peer.decision_function(x), atol=1e-4)
    for name in ("support_", "n_support_", "dual_coef_", "intercept_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(peer, name), atol=2e-3)


def test_lssvr_solves_its_linear_system_and_leaves_one_out():
    x, y, _ = problem(n=30)
    system = np.block([[0, np.ones(30)], [np.ones((30, 1)), rbf_kernel(x, gamma=0.2) + np.eye(30) / 7]])
    model = kc.LSSVR(C=7, gamma=0.2).fit(x, y)
    np.testing.assert_allclose([*model.intercept_, *model.dual_coef_[0]], np.linalg.solve(system, [0, *y]))
    refits = [model.fit(np.delete(x, k, 0), np.delete(y, k)).predict(x[[k]])[0] for k in range(30)]
    np.testing.assert_allclose(model.leave_one_out(x, y), refits)


@pytest.mark.parametrize("model", [kc.SVR(), kc.SVC(class_weight="balanced"), kc.LSSVR()], ids=str)
def test_a_weight_of_zero_drops_the_row(model):
    x, y, weights = problem()
    y = np.digitize(y, [-1, 0, 1])
    weights[(y == 1) | (x[:, 2] > 1)] = 0
    kept, respond = weights > 0, getattr(model, "decision_function", model.predict)
    model.fit(x, y, weights)
    with_zeros = respond(x)
    model.fit(x[kept], y[kept], weights[kept])
    np.testing.assert_allclose(with_zeros, respond(x), atol=1e-10)


@pytest.mark.parametrize("scale", [1e-8, 1e10])
def test_svr_in_extreme_units(scale):
    x, y, _ = problem()
    scaled = kc.SVR(C=10 * scale, epsilon=0.1 * scale).fit(x * scale, y * scale).predict(x * scale)
    np.testing.assert_allclose(scaled / scale, kc.SVR(C=10).fit(x, y).predict(x), atol=5e-3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_unscaled_duplicates_with_opposite_labels_and_huge_c_end():
    x = np.tile(problem(n=30)[0] * [1, 1e3, 1e6, 1e-3], (2, 1))
    model = kc.SVC(C=1e12).fit(x, np.repeat([0, 1], 30))
    assert np.isfinite(model.decision_function(x)).all()


def test_the_cap_on_steps_warns():
    with pytest.warns(ConvergenceWarning, match="cap on steps"):
        assert kc.SVR(max_iter=5).fit(*problem()).n_iter_ == 5


def test_ctrl_c_stops_a_fit_that_would_not_end():
    x, y, _ = problem(n=1000)
    kc.SVR().fit(x, y)
    timer = threading.Timer(0.1, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        kc.SVR(C=1e6, tol=1e-300, max_iter=10**15).fit(x, y)


def threaded_fit(_=None):
    x, y, _ = problem(n=1600)
    return kc.SVR(n_jobs=2).fit(x, y).predict(x)


def test_calling_threads_and_a_fork_agree_with_one_thread():
    x, y, _ = problem(n=1600)
    expected = kc.SVR().fit(x, y).predict(x)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(list(pool.map(threaded_fit, range(3))), [expected] * 3)
    fork = multiprocessing.get_context("fork")
    child = fork.Process(target=lambda: np.testing.assert_array_equal(threaded_fit(), expected), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("model", [kc.SVR(), kc.LSSVR()], ids=str)
def test_a_fit_keeps_to_the_memory_budget(model, monkeypatch):
    x, y, _ = problem(n=2500)
    expected = model.fit(x, y).predict(x)
    monkeypatch.setenv("KERNELCAST_MEMORY_MB", "8")
    model.fit(x[:700], y[:700])
    tracemalloc.start()
    model.fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2**20
    assert np.median(np.abs(model.predict(x) - expected)) < 0.02


@pytest.mark.parametrize(
    "settings",
    [{"C": 0}, {"C": np.inf}, {"gamma": "wide"}, {"epsilon": -1}, {"tol": 0}, {"max_iter": 0}],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(kc.InputError, match=f"^{next(iter(settings))} is"):
        kc.SVR(**settings).fit(*problem())


def test_one_wild_cell_costs_the_other_rows_no_digits():
    x = np.random.default_rng(0).normal(size=(120, 3))
    y = np.sin(x[:, 0])
    x[0, 1] = 1e9
    ours, theirs = (module.SVR(gamma=0.5).fit(x, y).predict(x[1:]) for module in (kc, svm))
    assert np.abs(ours - theirs).max() < 5e-3

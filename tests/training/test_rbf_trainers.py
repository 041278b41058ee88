import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from kernelcast.core.kernels import basis, squared_distances
from kernelcast.training.immune import Immune, train_ais, train_vis
from kernelcast.training.machines import fit_svr
from kernelcast.training.ols import forward_selection
from kernelcast.training.population import Antigens, suppress
from kernelcast.training.svr_network import origins, svr_network
from kernelcast.training.units import Units, loo_ridge, paper_width


def wave(n, seed=0, noise=0.05):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (n, 2))
    y = np.sin(2 * x[:, 0]) * x[:, 1] + noise * rng.normal(size=n)
    return x, y - y.mean()


def ridge(h, y, penalty):
    return np.linalg.solve(h.T @ h + penalty * np.eye(h.shape[1]), h.T @ y)


def refitted_loo(h, y, penalty):
    misses = [y[i] - h[i] @ ridge(np.delete(h, i, 0), np.delete(y, i), penalty) for i in range(len(y))]
    return np.mean(np.square(misses))


def test_the_closed_leave_one_out_error_equals_refits():
    x, y = wave(40)
    hidden = basis(squared_distances(x, x[:12]), 1.0)
    error, penalty = loo_ridge(hidden, y)
    assert error == pytest.approx(refitted_loo(hidden, y, penalty))
    assert error <= min(refitted_loo(hidden, y, penalty * factor) for factor in (0.1, 10))


@pytest.mark.parametrize("seed", range(5))
def test_ols_picks_what_brute_force_picks_and_stops_where_leave_one_out_does(seed):
    x, y = wave(30, seed, noise=0.3)
    p = basis(squared_distances(x, x), 0.9)

    def squared_error(picked):
        return np.sum((y - ridge(p[picked].T, y, 0) @ p[picked]) ** 2)

    picks = []
    for _ in range(10):
        picks.append(min(set(range(30)) - set(picks), key=lambda j: squared_error([*picks, j])))
    size = 1 + np.argmin([refitted_loo(p[picks[:k]].T, y, 0) for k in range(1, 11)])
    chosen, weights = forward_selection(p, y, 0.0, 10)
    assert list(chosen) == picks[:size]
    np.testing.assert_allclose(weights, ridge(p[chosen].T, y, 0), rtol=1e-6)


def test_regularised_ols_equals_explicit_gram_schmidt():
    x, y = wave(40)
    p, penalty = basis(squared_distances(x, x), 1.2), 0.3
    chosen, weights = forward_selection(p, y, penalty, 6)
    q, fit = p.copy(), np.zeros(40)
    for pick in chosen:
        lengths = (q * q).sum(axis=1)
        assert pick == np.argmax((q @ y) ** 2 / (lengths + penalty))
        fit += q[pick] * (q[pick] @ y) / (lengths[pick] + penalty)
        q -= np.outer(q @ q[pick] / lengths[pick], q[pick])
    assert len(chosen) > 2
    np.testing.assert_allclose(weights @ p[chosen], fit, atol=1e-9)


def test_suppression_keeps_the_more_useful_of_two_close_centres():
    candidates = np.array([[[0.0], [0.1], [1.0], [4.0], [9.0]]])
    centres, counts, apart = suppress(candidates, np.array([[2, 3, 1, 0, -np.inf]]), 0.5, 4)
    assert counts[0] == 3
    np.testing.assert_allclose(centres[0, :3, 0], [0.1, 1, 4])
    np.testing.assert_allclose(apart[0, :3], np.array([4.8, 3.9, 6.9]) / 6.9)


def test_a_padded_population_fits_as_its_networks_do_alone():
    (x, y), rng = wave(60), np.random.default_rng(1)
    centres, widths, counts = rng.normal(size=(3, 8, 2)), rng.uniform(1, 2, (3, 8)), np.array([8, 3, 5])
    population = Antigens(x, y, 45, Units(8, 1.0, 1.5, 0.01), None).fit(centres, widths, counts)
    for i, m in enumerate(counts):
        h = np.exp(-((cdist(x, centres[i, :m]) / widths[i, :m]) ** 1.5))

        def cost(h):
            w = ridge(h[:45], y[:45], 0.01)
            return np.sum((y[:45] - h[:45] @ w) ** 2) + 0.01 * w @ w

        weights = ridge(h[:45], y[:45], 0.01)
        np.testing.assert_allclose(population.network(i, 1.5).predict(x), h @ weights, atol=1e-8)
        assert population.errors[i] == pytest.approx(np.sqrt(np.mean((y - h @ weights)[45:] ** 2)))
        rises = [cost(np.delete(h, j, 1)) - cost(h) for j in range(m)]
        np.testing.assert_allclose(population.merits[i, :m], rises, rtol=1e-5, atol=1e-9)


def test_vis_improves_and_keeps_the_papers_rules():
    x, y = wave(200)
    settings = Immune(8, 30, first_recruits=5, patience=None)
    network, errors = train_vis(x, y, Units(30, 0.5, 2.0, 1e-6), settings, np.random.default_rng(0), None)
    assert len(errors) == 31
    assert (np.diff(errors) <= 0).all()
    assert errors[-1] < errors[0] / 3
    assert errors[-1] == pytest.approx(np.sqrt(np.mean((network.predict(x) - y)[144:] ** 2)))
    assert 5 < len(network.centres) <= 30
    assert pdist(network.centres).min() >= paper_width(x)
    assert network.widths.min() > 0.5
    assert network.widths.max() == pytest.approx(1.0)


def test_ais_improves_at_one_width():
    x, y = wave(200)
    settings = Immune(1, 60, first_recruits=5, patience=None)
    network, errors = train_ais(x, y, Units(30, 0.9, 2.0, 1e-6), settings, np.random.default_rng(0))
    assert errors[-1] < errors[0] / 3
    assert (network.widths == 0.9).all()


def test_vis_stops_once_it_no_longer_improves():
    x, y = wave(120, noise=1.0)
    _, errors = train_vis(x, y, Units(20, 1.0, 2.0, 0.1), Immune(), np.random.default_rng(0), None)
    assert len(errors) < Immune().generations / 4


def test_the_svr_network_keeps_some_support_vectors_at_the_svrs_width():
    x, y = wave(300, noise=0.2)
    svr = fit_svr(x, y, 10.0, 0.5, 0.01).expansion
    network, _ = svr_network(x, y, svr, 2.0, 400)
    assert len(network.centres) < len(svr.centres) / 3
    assert cdist(network.centres, svr.centres).min(axis=1).max() == 0
    assert network.widths == pytest.approx(0.5**-0.5)


@pytest.mark.parametrize("n", [2, 3, 4, 29, 600])
def test_tuning_tests_only_on_rows_after_those_it_trains_on(n):
    folds = origins(n)
    assert all(train.max() + 1 == test.min() for train, test in folds)
    assert folds[-1][1][-1] == n - 1

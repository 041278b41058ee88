import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import kernelcast as kc
from kernelcast.training.networks import LAYOUT_ROWS, TRAINERS


def bowl(n, seed=0):
    """The B2 function."""
    a, b = np.random.default_rng(seed).uniform(-100, 100, (2, n))
    y = a**2 + 2 * b**2 - 0.3 * np.cos(3 * np.pi * a) - 0.4 * np.cos(4 * np.pi * b) + 0.7
    return np.column_stack([a, b]), y


def held_out_rmse(network):
    x, y = bowl(200, seed=1)
    return np.sqrt(np.mean((network.predict(x) - y) ** 2))


@parametrize_with_checks([kc.RBFNetwork(trainer) for trainer in TRAINERS])
def test_the_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_defaults_reach_a_twentieth_of_the_papers_error(trainer):
    assert held_out_rmse(kc.RBFNetwork(trainer, random_state=0).fit(*bowl(400))) < 1422.5 / 20


@pytest.mark.parametrize("trainer", TRAINERS)
def test_threads_do_not_change_the_result(trainer):
    x, y = bowl(400)
    one, two = (kc.RBFNetwork(trainer, generations=3, n_jobs=n, random_state=3).fit(x, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict(x), two.predict(x))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_units_do_not_matter(trainer):
    x, y = bowl(90)
    units = np.array([2.0**-30, 2.0**30])
    plain = kc.RBFNetwork(trainer, generations=3, random_state=0).fit(x, y).predict(x)
    scaled = kc.RBFNetwork(trainer, generations=3, random_state=0).fit(x * units, y * 2.0**-27)
    np.testing.assert_allclose(scaled.predict(x * units) * 2.0**27, plain)


@pytest.mark.parametrize("preset", [None, "paper"])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_constant_targets_and_inputs_give_the_mean(trainer, preset):
    x, y = bowl(20)
    network = kc.RBFNetwork(trainer, preset=preset, generations=3, random_state=0)
    np.testing.assert_allclose(network.fit(x, np.full(20, 7.0)).predict(x), 7)
    np.testing.assert_allclose(network.fit(np.ones((20, 2)), y).predict(np.ones((1, 2))), y.mean(), rtol=1e-4)


@pytest.mark.parametrize("trainer", TRAINERS)
def test_shape_width_and_size_are_obeyed(trainer):
    x, y = bowl(90)
    fitted = kc.RBFNetwork(trainer, shape=1.3, width=1.5, max_centres=9, generations=2, random_state=0).fit(
        x, y
    )
    network = fitted.network_
    distances = np.linalg.norm(fitted.scaler_.transform(x)[:, None] - network.centres, axis=2)
    direct = np.exp(-((distances / network.widths) ** 1.3)) @ network.weights + network.bias
    np.testing.assert_allclose(fitted.predict(x), direct, rtol=1e-5, atol=1e-3)
    assert 1 < len(network.centres) <= 9
    assert np.max(network.widths) == pytest.approx(3 if trainer == "vis" else 1.5)


def test_the_papers_preset_is_narrow_and_runs_every_generation():
    x, y = bowl(300)
    paper = kc.RBFNetwork("vis", preset="paper", generations=15, random_state=0).fit(x, y)
    assert len(paper.loss_curve_) == 16
    assert paper.network_.widths.max() == pytest.approx(np.ptp(paper.scaler_.transform(x), axis=0).max() / 10)


def test_the_radius_margin_fitness_prefers_a_flatter_model():
    x, y = bowl(100)
    by_error, by_bound = (
        kc.RBFNetwork(fitness=f, random_state=0).fit(x, y) for f in ("error", "radius-margin")
    )
    assert by_bound.loss_curve_[-1] < 1e-3
    assert held_out_rmse(by_error) < held_out_rmse(by_bound)


def test_more_rows_than_lay_out_the_centres():
    assert held_out_rmse(kc.RBFNetwork("ols", random_state=0).fit(*bowl(2 * LAYOUT_ROWS))) < 50


@pytest.mark.parametrize("wrong", [{"trainer": "mlp"}, {"shape": 0}, {"preset": "book"}, {"clone_ratio": 2}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        kc.RBFNetwork(**wrong).fit(*bowl(20))

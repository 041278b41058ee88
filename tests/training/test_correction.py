import numpy as np
from sklearn.linear_model import Ridge

from kernelcast.solvers.ridge import ridge
from kernelcast.training.correction import Corrector


def test_ridge_is_scikit_learns():
    rng = np.random.default_rng(0)
    a, y, weights = rng.normal(size=(5000, 6)), rng.normal(size=(5000, 2)), rng.random(5000)
    theirs = Ridge(alpha=30, fit_intercept=False).fit(a, y, sample_weight=weights)
    np.testing.assert_allclose(ridge(a, y, 30, weights), theirs.coef_.T)


def test_a_correction_recovers_gated_terms_and_a_curve_from_the_known_targets():
    rng = np.random.default_rng(0)
    x, terms = rng.normal(size=(3000, 2)), rng.normal(size=(3000, 3, 4))
    gates = np.column_stack([np.ones(3000), x[:, 0]])
    mix = np.array([[0.5, 0, -0.3], [0, 0.4, 0]])
    truth = np.einsum("ik,ikh->ih", gates @ mix, terms) + np.cos(x[:, 1:]) * np.arange(4)
    known = rng.random(truth.shape) < 0.8
    given = np.where(known, truth, 1e6)
    correction, fitted = Corrector(gates, x, np.ones(3000), rng, 1).fit(
        terms, lambda c: given - c, known, 0.01
    )
    np.testing.assert_allclose(correction.mix, mix, atol=0.01)
    np.testing.assert_allclose(correction.predict(terms, gates, x), fitted, atol=1e-8)
    assert np.abs(fitted - truth).mean() < 0.03

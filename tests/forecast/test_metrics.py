import numpy as np
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.stats import ttest_1samp

from kernelcast.forecast.metrics import diebold_mariano, paired_t

DIFFERENCES = np.convolve(np.random.default_rng(0).normal(0.1, 1, 42), np.ones(3), "valid")


def test_the_paired_t_test_is_scipys_and_diebold_mariano_one_step_ahead():
    expected = tuple(ttest_1samp(DIFFERENCES, 0))
    assert_allclose(paired_t(DIFFERENCES), expected)
    assert_allclose(diebold_mariano(DIFFERENCES, 1), expected)


def test_diebold_mariano_is_a_corrected_newey_west_statistic():
    fit = sm.OLS(DIFFERENCES, np.ones(40)).fit(cov_type="HAC", cov_kwds={"maxlags": 2})
    assert_allclose(diebold_mariano(DIFFERENCES, 3)[0], fit.tvalues[0] * np.sqrt((41 - 6 + 6 / 40) / 40))

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import kernelcast as kc


@pytest.mark.parametrize(
    "estimator", [kc.SVR(C=100, epsilon=0.01), kc.LSSVR(C=1000), kc.RBFNetwork(trainer="ols")], ids=str
)
def test_estimators_forecast_inside_mlforecast_and_skforecast(months, estimator):
    mlforecast = pytest.importorskip("mlforecast", reason="a peer: install the bench extra")
    skforecast = pytest.importorskip("skforecast.recursive", reason="a peer: install the bench extra")
    panel = mlforecast.MLForecast({"ours": estimator}, "MS", lags=[12]).fit(months.assign(unique_id=1))
    assert_allclose(panel.predict(3)["ours"], [1, 2, 3], atol=0.3)
    single = skforecast.ForecasterRecursive(estimator, lags=[12])
    single.fit(months.set_index("ds")["y"].asfreq("MS"))
    assert_allclose(single.predict(3), [1, 2, 3], atol=0.3)


def test_several_threads_may_call_at_once(shops):
    def forecast(_):
        return kc.Forecaster(6, target="sales", id="shop").fit(shops).predict()

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(forecast, range(3))
    for other in others:
        assert_frame_equal(first, other, check_exact=True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork on this system")
def test_a_forked_child_forecasts_the_same():
    script = """
import multiprocessing, numpy as np, pandas as pd, kernelcast as kc
def forecast(_):
    frame = pd.DataFrame({"ds": np.arange(60), "y": 5 + np.sin(np.arange(60))})
    return kc.Forecaster(2, n_jobs=2).fit(frame).predict()["forecast"][0]
print(forecast(0), *multiprocessing.get_context("fork").Pool(1).map(forecast, [0]))
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True, timeout=200
    ).stdout
    parent, child = np.array(printed.split(), float)
    assert parent == child

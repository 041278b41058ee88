import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kernelcast as kc


@pytest.fixture(scope="session")
def loans():
    """Makes n loans, whose risk comes from a low income and from the region `west`."""

    def make(n=300, seed=0, bias=-2.0):
        rng = np.random.default_rng(seed)
        cases = pd.DataFrame(
            {
                "income": rng.lognormal(8, 1, n).round(2),
                "age": rng.integers(20, 70, n),
                "region": rng.choice(["north", "south", "east", "west"], n),
            }
        )
        log_odds = bias - 1.5 * (np.log(cases.income) - 8) + 2 * (cases.region == "west")
        return cases.assign(bad=(rng.random(n) < expit(log_odds)).astype(int))

    return make


@pytest.fixture(scope="session")
def fitted(loans):
    return kc.RiskModel("bad", 1).fit(loans())


@pytest.fixture(scope="session")
def quick():
    """Fits the cheapest model, for tests of what all models share."""
    return lambda cases, **settings: kc.RiskModel(
        **{"target": "bad", "positive": 1, "model": "logistic", "n_jobs": 1} | settings
    ).fit(cases)

"""Writes advertising_risk_synthetic.csv. Every figure in it is invented.

The table is shaped like paper 3's private one: a row for each month of 2001 to 2011, ten risk factors between
0 and 1, and a state of -1 for a month at risk and 1 otherwise. Three more months have no state yet. The risk
comes from sales, from heavy advertising in a crowded market, and from very weak management.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, ndtr

FACTORS = [
    "customer",
    "supplier",
    "market_competition",
    "similar_competitors",
    "sales",
    "advertising_management",
    "advertising_investment",
    "brand_building",
    "brand_extension",
    "brand_management",
]


def advertising() -> pd.DataFrame:
    """The same table on every run."""
    rng = np.random.default_rng(2001)
    months = pd.period_range("2001-01", "2012-03", freq="M")
    drifting = lfilter([0.9], [1, -0.4], rng.normal(size=(len(months), len(FACTORS))), axis=0)
    f = pd.DataFrame(ndtr(drifting).round(3), columns=FACTORS)
    log_odds = 20 * f.sales + 20 * f.advertising_investment * f.market_competition - 19
    log_odds += 6 * (f.advertising_management > 0.85)
    state = pd.Series(np.where(rng.random(len(f)) < expit(log_odds), -1, 1), dtype="Int8")
    f.insert(0, "month", months)
    return f.assign(state=state.where(months.year < 2012))


if __name__ == "__main__":
    advertising().to_csv(Path(__file__).with_name("advertising_risk_synthetic.csv"), index=False)

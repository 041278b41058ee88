"""Writes the seeded, synthetic files of the guides into the current folder."""

import numpy as np
import pandas as pd
from scipy.special import expit

rng = np.random.default_rng(1)

# A city's taxes by month to June 2024. The wage tax follows jobs, and the sales tax was raised by a fifth in 2021.
months = pd.period_range("2014-07", "2025-06", freq="M")
t = np.arange(len(months))
jobs = 600 * np.exp(0.001 * t + 0.03 * np.sin(t / 14))
spending = 100 * np.exp(rng.normal(0.003, 0.006, len(t)).cumsum())
taxes = pd.DataFrame({"month": months.astype(str), "jobs": jobs.round(1), "spending": spending.round(1)})
taxes["wage_tax"] = (
    200 * jobs * 1.002**t * np.where(months.month == 1, 1.25, 1) * rng.lognormal(0, 0.02, len(t))
)
taxes["sales_tax"] = 300 * spending * np.where(months.month == 2, 1.3, 1) * rng.lognormal(0, 0.02, len(t))
taxes["sales_tax"] *= np.where(months >= "2021-07", 1.2, 1)
taxes["all_taxes"] = taxes["wage_tax"] + taxes["sales_tax"] + 50_000 * rng.lognormal(0, 0.05, len(t))
taxes = taxes.round(1)
taxes[months <= "2024-06"].to_csv("taxes.csv", index=False)
taxes[months <= "2024-09"].to_csv("taxes-september.csv", index=False)

last, ramp = taxes[months == "2024-06"].iloc[0], np.arange(1, 16) / 12
economy = [
    pd.DataFrame(
        {"scenario": name, "month": pd.period_range("2024-07", periods=15, freq="M").astype(str)}
    ).assign(
        jobs=(last["jobs"] * (1 + growth * ramp)).round(1),
        spending=(last["spending"] * (1 + (0.02 + growth) * ramp)).round(1),
    )
    for name, growth in {"base": 0.01, "low": -0.04, "high": 0.03}.items()
]
pd.concat(economy).to_csv("economy.csv", index=False)
measures = [
    ("2021-07", "sales_tax", "rate rise", None, 20, "permanent"),
    ("2025-03", "wage_tax", "rebate", -8000, None, "one-off"),
]
pd.DataFrame(measures, columns=["month", "target", "name", "amount", "percent", "kind"]).to_csv(
    "measures.csv", index=False
)

# Three stores and two items by day, closed on Sundays, with a promotion in about one week of three.
days = pd.date_range("2023-01-02", "2024-08-11")
sales = pd.MultiIndex.from_product(
    [["north", "south", "west"], ["tea", "coffee"], days], names=["store", "item", "date"]
)
sales = sales.to_frame(index=False)
week = (sales["date"] - days[0]).dt.days // 7
sales["open"] = (sales["date"].dt.day_of_week < 6).astype(int)
sales["promo"] = (rng.random(week.max() + 1) < 0.35).astype(int)[week]
sales["price"] = np.where(sales["item"] == "tea", 3, 5) * rng.uniform(0.9, 1.1, week.max() + 1).round(2)[week]
rate = np.repeat(rng.uniform(100, 300, 6), len(days)) * (1 + 0.4 * (sales["date"].dt.day_of_week == 5))
sales["units"] = rng.poisson(rate * sales["open"] * 1.35 ** sales["promo"] * sales["price"] ** -1.2)
past = sales["date"] <= "2024-06-30"
sales[past].round({"price": 2}).to_csv("sales.csv", index=False)
plan = sales[~past].drop(columns="units").round({"price": 2})
plans = [plan.assign(scenario="no promotion", promo=0), plan.assign(scenario="promotion", promo=1)]
pd.concat(plans).to_csv("plan.csv", index=False)

# Loans, whose risk comes from a balance near its limit, a low or unstated income, and a business purpose.
rng, n = np.random.default_rng(0), 1300
limit = rng.lognormal(8.5, 0.8, n).round(-1)
loans = pd.DataFrame(
    {
        "customer": [f"C{k:04}" for k in rng.integers(3000, size=n)],
        "opened": pd.Timestamp("2022-01-01") + pd.to_timedelta(np.sort(rng.integers(1000, size=n)), "D"),
        "amount": rng.lognormal(8, 0.6, n).round(-1),
        "income": np.where(rng.random(n) < 0.08, np.nan, rng.lognormal(10.4, 0.5, n).round(-2)),
        "balance": (limit * rng.beta(3, 2, n)).round(),
        "limit": limit,
        "purpose": rng.choice(["car", "home", "business", "other"], n),
        "branch": rng.choice([101, 102, 205, 310], n),
        "sex": rng.choice(["female", "male"], n),
    }
)
log_odds = 9 * (loans.balance / limit - 0.6) - 1.5 * (np.log(loans.income).fillna(9.8) - 10.4) - 3.4
loans["default"] = np.where(
    rng.random(n) < expit(log_odds + 1.2 * (loans.purpose == "business")), "yes", "no"
)
loans[:1200].to_csv("loans.csv", index=False)
loans[1200:].drop(columns="default").to_csv("applicants.csv", index=False)

"""Forecast US consumer spending under two scenarios, and write the report to out/report.html.

The history is statsmodels' `macrodata`, which is in the public domain: spending and income from the US Bureau
of Economic Analysis by way of FRED, and unemployment from the US Bureau of Labor Statistics. The scenarios
are made up.
"""

import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.datasets import macrodata

HORIZON = 9  # quarters, to the end of 2011
# Each quarter's growth of income, and its change in the unemployment rate.
SCENARIOS = {"base": (0.007, -0.15), "low": (-0.002, 0.25)}


def history() -> pd.DataFrame:
    """From 1985. Money is in billions of 2005 dollars a quarter; the source gives it at annual rates."""
    data = macrodata.load_pandas().data.query("year >= 1985")
    return pd.DataFrame(
        {
            "quarter": pd.period_range("1985Q1", periods=len(data), freq="Q"),
            "US consumer spending": data["realcons"] / 4,
            "income": data["realdpi"] / 4,
            "unemployment": data["unemp"],
        }
    )


def future(last: pd.Series, scenario: str) -> pd.DataFrame:
    """The drivers carried on from their `last` values."""
    steps, (growth, change) = np.arange(1, HORIZON + 1), SCENARIOS[scenario]
    return pd.DataFrame(
        {
            "quarter": last["quarter"] + steps,
            "income": last["income"] * (1 + growth) ** steps,
            "unemployment": last["unemployment"] + change * steps,
            "scenario": scenario,
        }
    )


def main() -> None:
    """Write the sheet, whose last rows hold the scenarios, and run the command on it."""
    past = history()
    sheet = pd.concat([past, *(future(past.iloc[-1], scenario) for scenario in SCENARIOS)])
    Path("out").mkdir(exist_ok=True)
    sheet.to_csv("out/spending.csv", index=False, float_format="%.2f")
    command = (
        f"kernelcast forecast out/spending.csv --target 'US consumer spending' --horizon {HORIZON} "
        "--report out/report.html"
    )
    print(command, flush=True)
    subprocess.run([sys.executable, "-m", *shlex.split(command)], check=True)
    print("Open out/report.html in a browser.")


if __name__ == "__main__":
    main()

"""What a report adds to a forecast. Both sides run the command, so that importing Matplotlib counts."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import Race, Setup

MONTHS, HORIZON = 60, 12


def races(setup: Setup) -> Iterator[Race]:
    count = 100 if setup.quick else 10_000
    with TemporaryDirectory() as name:
        folder = Path(name)
        panel(count).to_csv(folder / "sales.csv", index=False)
        yield Race(
            f"Forecast {count:,} monthly series by the command, with a report",
            partial(forecast, folder, "--report", "report.html"),
            "the same with no report",
            partial(forecast, folder),
            target=None if setup.quick else 1 / 1.2,
            check=lambda *_: f"the report is {(folder / 'report.html').stat().st_size / 1000:,.0f} kB",
        )


def panel(count: int) -> pd.DataFrame:
    """Seasonal random walks of many sizes."""
    rng = np.random.default_rng(0)
    season = 0.2 * np.sin(np.arange(MONTHS) * np.pi / 6 + rng.uniform(0, 1, (count, 1)))
    logs = rng.normal(5, 1, (count, 1)) + season + rng.normal(0.003, 0.03, (count, MONTHS)).cumsum(axis=1)
    return pd.DataFrame(
        {
            "unique_id": np.repeat(np.arange(count), MONTHS),
            "ds": np.tile(pd.period_range("2020-01", periods=MONTHS, freq="M").astype(str), count),
            "y": np.exp(logs + rng.normal(0, 0.05, logs.shape)).round(1).ravel(),
        }
    )


def forecast(folder: Path, *options: str) -> None:
    command = ["kernelcast", "forecast", "sales.csv", "--horizon", str(HORIZON), "--out", "forecast.csv"]
    subprocess.run([sys.executable, "-m", *command, *options], cwd=folder, check=True, capture_output=True)

"""What a report adds to a forecast. Both sides run the command, so that importing Matplotlib counts."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Race, Setup
from benchmarks.synthetic import monthly_panel

MONTHS, HORIZON = 60, 12


def races(setup: Setup) -> Iterator[Race]:
    count = 100 if setup.quick else 10_000
    with TemporaryDirectory() as name:
        folder = Path(name)
        monthly_panel(count, MONTHS).to_csv(folder / "sales.csv", index=False)
        yield Race(
            f"Forecast {count:,} monthly series by the command, with a report",
            partial(forecast, folder, "--report", "report.html"),
            "the same with no report",
            partial(forecast, folder),
            target=None if setup.quick else 1 / 1.2,
            check=lambda *_: f"the report is {(folder / 'report.html').stat().st_size / 1000:,.0f} kB",
        )


def forecast(folder: Path, *options: str) -> None:
    command = [
        "kernelcast",
        "forecast",
        "sales.csv",
        "--horizon",
        str(HORIZON),
        "--out",
        "forecast.csv",
        "--jobs",
        "1",
    ]
    subprocess.run([sys.executable, "-m", *command, *options], cwd=folder, check=True, capture_output=True)

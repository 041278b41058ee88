import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which the project does not ship."""
    folder = Path(os.environ.get("KERNELCAST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no real data: set KERNELCAST_DATA to its folder")
    return folder


@pytest.fixture
def months():
    """36 months from 2020-01 whose value is the month's number, so that 1 and 2 come next."""
    dates = pd.date_range("2020-01-01", periods=36, freq="MS")
    return pd.DataFrame({"ds": dates, "y": dates.month.astype(float)})


@pytest.fixture
def shops():
    """Three shops' monthly sales, with a known price effect, a promotion and a season; 60 months and 6 to come."""
    rng = np.random.default_rng(0)
    dates = pd.date_range("2018-01-01", periods=66, freq="MS")
    frame = pd.DataFrame({"shop": np.repeat(["a", "b", "c"], 66), "month": np.tile(dates, 3)})
    frame["price"] = rng.uniform(8, 12, len(frame)).round(2)
    frame["promo"] = (rng.random(len(frame)) < 0.3).astype(int)
    season = 1 + 0.2 * np.sin(frame["month"].dt.month * np.pi / 6)
    effects = (frame["price"] / 10) ** -1.5 * 1.3 ** frame["promo"] * rng.lognormal(0, 0.02, len(frame))
    frame["sales"] = (np.repeat([100, 200, 400], 66) * season * effects).where(frame["month"] < "2023")
    return frame


@pytest.fixture
def run(capsys):
    """Runs the command in this process, and gives its exit code, standard output and standard error."""
    from kernelcast.cli.app import main

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return call

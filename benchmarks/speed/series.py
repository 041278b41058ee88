"""Forecasts without drivers, from a frame to a table with intervals, beside statsforecast."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

import kernelcast as kc
from benchmarks.accuracy.competitions import ours, statsforecast, windows
from benchmarks.competitions import Competition, competitions
from benchmarks.harness import Race, Setup


def races(setup: Setup) -> Iterator[Race]:
    sets = competitions()
    monthly = sets["M3 monthly"]

    def some(data: Competition, count: int) -> Competition:
        return data.take(data.sample(min(count, 5) if setup.quick else count))

    for title in ("M3", "Tourism"):
        whole = [some(data, len(data.train)) for name, data in sets.items() if name.startswith(title)]
        yield against(f"auto, {title}", whole, "auto", "AutoETS", 10)
    for kind in ("monthly", "quarterly", "yearly"):
        yield against(f"auto, 200 {kind} series", [some(sets[f"M3 {kind}"], 200)], "auto", "AutoETS", 10)
    yield against(
        "auto, one monthly series", [monthly.take(np.array([len(monthly.train) // 2]))], "auto", "AutoETS", 2
    )
    yield against("theta, 200 monthly series", [some(monthly, 200)], "theta", "AutoTheta", 2)
    yield against("damped, 200 quarterly series", [some(sets["M3 quarterly"], 200)], "damped", "AutoETS", 2)
    sold = pd.read_csv(setup.data / "sales/car_parts_monthly.csv").pivot(
        index="part", columns="month", values="units"
    )
    parts = windows("Car parts", sold.dropna().to_numpy(float), 12, 6, 1)[0]
    yield against("intermittent, car parts", [some(parts, len(parts.train))], "intermittent", "IMAPA", 2)
    yield from scaling(200 if setup.quick else 30_000)


def against(job: str, sets: list[Competition], model: str, peer: str, target: float) -> Race:
    def check(*results: object) -> str:
        errors = [
            np.mean([np.abs(f[..., 0] - data.test).mean() for f, data in zip(made, sets, strict=True)])
            for made in results
        ]
        return f"MAE {errors[0] / errors[1]:.2f} of the peer's"

    return Race(
        job,
        lambda: [ours(data, model, "mean") for data in sets],
        peer,
        lambda: [statsforecast(peer, data) for data in sets],
        target,
        check,
    )


def scaling(count: int) -> Iterator[Race]:
    """`auto` beside itself. Ten times the work in at most twelve times the time is a ratio of 1/12."""
    large, small = (made_up(n, 120, "MS", 12) for n in (count, count // 10))
    yield Race(
        f"auto, {count:,} series of 10 years",
        partial(run, large, 12),
        "a tenth of the series",
        partial(run, small, 12),
        1 / 12,
    )
    yield Race(
        f"auto, {count:,} series, two threads",
        partial(run, large, 12, 2),
        "one thread",
        partial(run, large, 12),
        1.6,
    )
    long, short = (made_up(1, n, "h", 24) for n in (87_600, 8_760))
    yield Race(
        "auto, ten years of hours", partial(run, long, 168), "one year", partial(run, short, 168), 1 / 12
    )


def run(frame: pd.DataFrame, horizon: int, n_jobs: int = 1) -> pd.DataFrame:
    return kc.Forecaster(horizon, n_jobs=n_jobs).fit(frame).predict()


def made_up(count: int, length: int, freq: str, season: int) -> pd.DataFrame:
    """Seasonal series that wander, with noise."""
    rng = np.random.default_rng(0)
    wave = rng.uniform(0, 0.3, (count, 1)) * np.sin(
        2 * np.pi * (np.arange(length) / season + rng.random((count, 1)))
    )
    walk, noise = rng.normal(size=(2, count, length))
    logs = wave + walk.cumsum(axis=1) * 0.2 / np.sqrt(length) + noise / 20
    periods = pd.date_range("2010", periods=length, freq=freq)
    return pd.DataFrame(
        {
            "unique_id": np.repeat(np.arange(count), length),
            "ds": np.tile(periods, count),
            "y": 100 * np.exp(logs).ravel(),
        }
    )

"""Writes a small model file of each kind, with what it predicts, into a folder named for the format's version.

Run it once for each new version of the format. Never change or remove a folder that has been released.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import kernelcast as kc
from kernelcast.forecast.models import MODELS, find_model
from kernelcast.io.model_file import VERSION


def quarters(series):
    rng = np.random.default_rng(0)
    periods = pd.period_range("2015Q1", periods=34, freq="Q").astype(str)
    frame = pd.DataFrame({"unique_id": np.repeat(np.arange(series), 34), "ds": np.tile(periods, series)})
    frame["base"] = 100 * rng.lognormal(0.01, 0.02, (series, 34)).cumprod(axis=1).ravel()
    y = (
        frame["base"]
        * np.resize([1, 1.1, 0.9, 1.2], 34)[frame.index % 34]
        * rng.lognormal(0, 0.02, len(frame))
    )
    return frame.assign(y=y.where(frame["ds"] < "2023"))


def days():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"ds": pd.date_range("2024-01-01", periods=153), "sky": rng.choice(["sun", "rain"], 153)}
    )
    y = rng.poisson(np.where(frame["sky"] == "sun", 80, 50)) * (frame["ds"].dt.day_of_week < 6)
    return frame.assign(y=y[:150])


def cases():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"debt": rng.lognormal(size=80), "trade": rng.choice(["farm", "shop", "mill"], 80)})
    return frame.assign(failed=(frame["debt"] * rng.lognormal(0, 0.5, 80) > 1.5).astype(int))


def models():
    for name in MODELS:
        yield (
            name,
            kc.Forecaster(2, name, drivers=[] if find_model(name).drivers == "never" else None).fit(
                quarters(1)
            ),
        )
    yield "auto-panel", kc.Forecaster(2, drivers=[], hierarchy=True).fit(quarters(3))
    fair = pd.DataFrame([{"ds": "2024-05-31", "name": "fair", "percent": 20, "kind": "one-off"}])
    yield "auto-days", kc.Forecaster(3, holidays="DE").fit(days(), measures=fair)
    for name in ("auto", "osvm", "pso-svm", "gps-svm", "logistic"):
        yield f"risk-{name}", kc.RiskModel("failed", 1, name).fit(cases())


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{VERSION}"
    folder.mkdir()
    cases()[:5].to_csv(folder / "cases.csv", index=False)
    expected = {}
    for name, model in models():
        kc.save(model, folder / f"{name}.kc")
        table = model.predict(cases()[:5]) if name.startswith("risk") else model.predict()
        expected[name] = table.select_dtypes(float).round(6).to_dict("list")
    pd.Series(expected).to_json(folder / "expected.json")

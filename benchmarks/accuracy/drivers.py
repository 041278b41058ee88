"""Accuracy with drivers: three sales sets, national revenue, and a city's taxes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import driven_sets as sets
from benchmarks.driven_sets import Case, Window, ours
from benchmarks.harness import Setup, Table

CACHE = Path("out/peers")
PEERS = {
    "AutoETS": sets.auto_ets,
    "LightGBM, L1": partial(sets.lightgbm, loss="l1"),
    "LightGBM, L2": sets.lightgbm,
    "Chronos-2": sets.chronos,
}


def tables(setup: Setup) -> Iterator[Table]:
    def cases(load: Callable[[Path], list[Case]]) -> list[Case]:
        return [shortened(case) if setup.quick else case for case in load(setup.data)]

    peers = list(PEERS)[: 1 if setup.quick else None]
    yield sales(cases(sets.sales), peers)
    yield revenue(cases(sets.revenue), [peer for peer in peers if not peer.startswith("LightGBM")])
    yield city(cases(sets.philadelphia))


def shortened(case: Case) -> Case:
    frame = case.frame[case.frame["unique_id"] < 2]
    return replace(case, name=f"{case.name} quick", frame=frame, backs=case.backs[:1])


def run(method: Callable[[Window], np.ndarray], case: Case) -> np.ndarray:
    return np.concatenate([method(window) for window in case.windows()])


def alone(case: Case, **settings: object) -> np.ndarray:
    """Our forecasts with each series fitted by itself."""

    def each(window: Window) -> np.ndarray:
        pairs = zip(window.history.groupby("unique_id"), window.test.groupby("unique_id"), strict=True)
        return np.vstack([ours(replace(window, history=h, test=t), **settings) for (_, h), (_, t) in pairs])

    return run(each, case)


def cached(peer: str, case: Case) -> np.ndarray:
    """A peer's forecasts, which take minutes to make and so are kept."""
    path = CACHE / f"{peer} drivers {case.name}.npy".replace(",", "").replace(" ", "-")
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, run(PEERS[peer], case))
    return np.load(path)


def actual(case: Case) -> np.ndarray:
    return run(lambda window: window.test["y"].to_numpy(), case)


def wape(forecast: np.ndarray, y: np.ndarray) -> float:
    return float(np.abs(forecast - y).sum() / y.sum())


def coverage(made: np.ndarray, y: np.ndarray) -> str:
    return " / ".join(f"{100 * np.mean((made[:, k] <= y) & (y <= made[:, k + 1])):.0f}" for k in (1, 3))


def sales(cases: list[Case], peers: list[str]) -> Table:
    header = ["WAPE", "auto, median", "auto, mean", *peers, "Mean's sum / sold", "80% / 95% bands cover"]
    table = Table("drivers-sales", header)
    for case in cases:
        y, mean, median = actual(case), run(ours, case), run(partial(ours, point="median"), case)
        scores = [wape(f, y) for f in (median[:, 0], mean[:, 0], *(cached(peer, case) for peer in peers))]
        sold = y > 0  # a closed shop is certain, and would flatter the bands
        cells = [f"{mean[:, 0].sum() / y.sum():.3f}", coverage(mean[sold], y[sold])]
        table.rows.append([case.name, *(f"{score:.4f}" for score in scores), *cells])
    return table


def revenue(cases: list[Case], peers: list[str]) -> Table:
    header = ["MAPE, %", "auto", "kernel", "elasticity", "auto, no drivers", *peers, "80% / 95% bands cover"]
    table = Table("drivers-revenue", header)
    for case in cases:
        y = actual(case)
        made = [alone(case, model=model) for model in header[1:4]] + [alone(case, drivers=False)]
        forecasts = [f[:, 0] for f in made] + [cached(peer, case) for peer in peers]
        scores = (f"{100 * np.abs(forecast / y - 1).mean():.2f}" for forecast in forecasts)
        table.rows.append([case.name, *scores, coverage(made[0], y)])
    return table


def city(cases: list[Case]) -> Table:
    header = ["Mean WAPE", "auto", "auto, no drivers", "seasonal-naive", "AutoETS", "80% / 95% bands cover"]
    table = Table("drivers-city", header)
    for case in cases:
        y, series = actual(case), run(lambda window: window.test["unique_id"].to_numpy(), case)
        made = [alone(case), alone(case, drivers=False), alone(case, model="seasonal-naive", drivers=False)]
        forecasts = [*(f[:, 0] for f in made), cached("AutoETS", case)]
        scores = (np.mean(np.bincount(series, np.abs(f - y)) / np.bincount(series, y)) for f in forecasts)
        table.rows.append([case.name, *(f"{score:.3f}" for score in scores), coverage(made[0], y)])
    return table

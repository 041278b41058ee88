"""The papers' trainers against direct NumPy versions of the same algorithms, and ARIMA against its peer."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import clone

import kernelcast as kc
from benchmarks.competitions import Competition, competitions
from benchmarks.functions import rmse, sample
from benchmarks.harness import Race, Setup
from kernelcast.training.immune import PAPER_FUNCTIONS
from kernelcast.training.ols import forward_selection


def races(setup: Setup) -> Iterator[Race]:
    for points, generations in ((100, 100), (1000, 50)):
        yield vis(points, 2 if setup.quick else generations)
    for points in (200, 400 if setup.quick else 2000):
        yield ols(points)
    monthly = competitions()["M3 monthly"]
    for count in (1, 2 if setup.quick else 50):
        yield arima(monthly.take(monthly.sample(count)))


def vis(points: int, generations: int) -> Race:
    x, y, held_x, held_y = sample("B2", 0, points)
    network = kc.RBFNetwork("vis", preset="paper", generations=generations, random_state=0)

    def check(*_: object) -> str:
        """One seed's error varies severalfold, so more are run."""
        seeds = range(20 if points <= 100 else 3)
        ours = [clone(network).set_params(random_state=seed).fit(x, y).predict(held_x) for seed in seeds]
        peer = [direct_vis(x, y, held_x, generations, seed) for seed in seeds]
        means = [np.mean([rmse(held_y, made) for made in runs]) for runs in (ours, peer)]
        return f"held-out RMSE {means[0]:,.0f} against {means[1]:,.0f}, over {len(seeds)} seeds"

    return Race(
        f"VIS, the paper's population, {generations} generations, {len(x)} rows",
        lambda: network.fit(x, y).predict(held_x),
        "direct NumPy",
        lambda: direct_vis(x, y, held_x, generations),
        3,
        check,
    )


def direct_vis(
    x: np.ndarray, y: np.ndarray, new_x: np.ndarray, generations: int, seed: int = 0
) -> np.ndarray:
    """VIS at the paper's settings, one network at a time. Returns the predictions for `new_x`."""
    rng, settings, mean = np.random.default_rng(seed), PAPER_FUNCTIONS, y.mean()
    n, most, width = len(x) * 65 // 90, min(len(x) // 3, 100), np.ptp(x, axis=0).max() / 20

    def hidden(rows: np.ndarray, centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
        return np.exp(-((rows[:, None] - centres) ** 2).sum(axis=2) / widths**2)

    def grow(candidates: np.ndarray, merits: np.ndarray) -> dict:
        distances, kept = np.linalg.norm(candidates[:, None] - candidates, axis=2), []
        for j in np.argsort(-merits):
            if len(kept) < most and (distances[j, kept] >= width).all():
                kept.append(j)
        centres, apart = candidates[kept], distances[np.ix_(kept, kept)].mean(axis=1)
        widths = width * (1 + apart / apart.max())
        h = hidden(x, centres, widths)
        inverse = np.linalg.inv(h[:n].T @ h[:n] + 1e-8 * np.eye(len(kept)))
        weights = inverse @ (h[:n].T @ (y[:n] - mean))
        squares = (y - mean - h @ weights) ** 2
        fit = {"misses": squares[:n], "merits": weights**2 / inverse.diagonal(), "error": squares[n:].mean()}
        return {"centres": centres, "widths": widths, "weights": weights, **fit}

    first = settings.first_recruits
    population = [grow(x[rng.choice(n, first)], np.zeros(first)) for _ in range(settings.population)]
    for g in range(generations):
        for i, parent in enumerate(population):
            centres, merits, misses = parent["centres"], parent["merits"], parent["misses"]
            cloned = rng.choice(
                len(centres), int(np.ceil(settings.clone_ratio * len(centres))), p=merits / merits.sum()
            )
            clones = centres[cloned] + rng.normal(0, width / np.sqrt(x.shape[1]), (len(cloned), x.shape[1]))
            rows = rng.choice(
                n, round(most * settings.recruit_ratio * (1 - g / generations)), p=misses / misses.sum()
            )
            inherited = merits[cloned] * rng.lognormal(size=len(cloned))
            child = grow(
                np.vstack([centres, clones, x[rows]]), np.concatenate([merits, inherited, misses[rows]])
            )
            population[i] = min(parent, child, key=lambda network: network["error"])
    best = min(population, key=lambda network: network["error"])
    return hidden(new_x, best["centres"], best["widths"]) @ best["weights"] + mean


def ols(points: int) -> Race:
    x, y, _, _ = sample("B2", 0, points)
    p, y, most = np.exp(-cdist(x, x, "sqeuclidean") / 30**2), y - y.mean(), min(len(x) // 3, 100)
    return Race(
        f"OLS, {most} centres from {len(x):,} rows",
        lambda: forward_selection(p, y, 1e-6, most)[0],
        "direct NumPy",
        lambda: direct_ols(p, y, 1e-6, most),
        2,
        lambda ours, peer: f"{np.sum(ours == peer[: len(ours)])} of {len(ours)} picks are the same",
    )


def direct_ols(p: np.ndarray, y: np.ndarray, penalty: float, most: int) -> np.ndarray:
    """The picks of modified Gram-Schmidt on every candidate."""
    q, picks = p.copy(), []
    for _ in range(most):
        lengths = np.einsum("ij,ij->i", q, q)
        picks.append(j := np.argmax((q @ y) ** 2 / (lengths + penalty)))
        q -= np.outer(q @ q[j] / lengths[j], q[j])
    return np.array(picks)


def arima(data: Competition) -> Race:
    from statsforecast import StatsForecast
    from statsforecast.models import AutoARIMA

    def mase(forecast: object) -> str:
        errors = np.abs(np.reshape(forecast, data.test.shape) - data.test)
        return f"{np.mean(errors.mean(axis=1) / data.scales()):.3f}"

    frame, ours = data.frame(), partial(kc.Forecaster, data.horizon, "arima", point="median", n_jobs=1)
    peer = StatsForecast([AutoARIMA(season_length=data.season)], freq=data.freq, n_jobs=1)
    return Race(
        f"arima with intervals, {len(data.train)} monthly series",
        lambda: ours().fit(frame).predict().forecast.to_numpy(),
        "statsforecast AutoARIMA",
        lambda: peer.forecast(df=frame, h=data.horizon, level=[80, 95]).AutoARIMA.to_numpy(),
        2,
        lambda ours, peer: f"MASE {mase(ours)} against {mase(peer)}",
    )

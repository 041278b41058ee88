"""Accuracy without drivers: M3 and Tourism, as panels and series by series, car parts and a city's taxes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kernelcast as kc
from benchmarks.competitions import Competition, competitions
from benchmarks.harness import Setup, Table

CACHE = Path("out/peers")
BANDS = ["lo-95", "lo-80", "hi-80", "hi-95"]
PEERS = ["AutoETS", "AutoTheta", "Chronos-2"]

Forecasts = dict[str, list[np.ndarray]]  # by method, for each set (series, step, 5): the forecast, then BANDS


def tables(setup: Setup) -> Iterator[Table]:
    sets = list(competitions().values())
    if setup.quick:
        sets = [data.take(data.sample(4)) for data in sets]
    peers = {peer: [cached(peer, data) for data in sets] for peer in PEERS[: 1 if setup.quick else None]}
    panels = {
        "auto, median": [ours(data, "auto", "median") for data in sets],
        "auto, mean": [ours(data, "auto", "mean") for data in sets],
        **{
            f"{name}, median": [ours(data, name, "median") for data in sets]
            for name in ("kernel", "theta", "damped")
        },
    }
    yield errors("competitions-errors", sets, panels | peers)
    yield intervals("competitions-intervals", sets, {"auto": panels["auto, mean"]} | peers)

    chosen = [data.sample(min(100, len(data.train))) for data in sets]
    samples = [data.take(which) for data, which in zip(sets, chosen, strict=True)]
    alone = {f"auto, {point}": [one_by_one(data, point) for data in samples] for point in ("median", "mean")}
    peers = {peer: [f[which] for f, which in zip(made, chosen, strict=True)] for peer, made in peers.items()}
    yield errors("alone-errors", samples, alone | peers)
    yield intervals("alone-intervals", samples, {"auto": alone["auto, mean"]} | peers)

    yield totals([data for data in sets if data.season == 12])
    yield car_parts(setup)
    yield city_taxes(setup)


def ours(data: Competition, model: str, point: str) -> np.ndarray:
    forecaster = kc.Forecaster(data.horizon, model=model, point=point, season=data.season, n_jobs=1)
    table = forecaster.fit(data.frame()).predict()
    return table[["forecast", *BANDS]].to_numpy().reshape(-1, data.horizon, 5)


def one_by_one(data: Competition, point: str) -> np.ndarray:
    return np.concatenate([ours(data.take(np.array([i])), "auto", point) for i in range(len(data.train))])


def cached(peer: str, data: Competition) -> np.ndarray:
    """A peer's forecasts, which take minutes to make and so are kept."""
    path = CACHE / f"{peer} {data.name} {len(data.train)}.npy".replace(" ", "-")
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, chronos(data) if peer == "Chronos-2" else statsforecast(peer, data))
    return np.load(path)


def statsforecast(name: str, data: Competition) -> np.ndarray:
    """The models for intermittent demand have no season and no bands."""
    from statsforecast import StatsForecast, models

    seasonal = name.startswith("Auto")
    model = getattr(models, name)(**({"season_length": data.season} if seasonal else {}))
    peer = StatsForecast([model], freq=data.freq)
    table = peer.forecast(df=data.frame(), h=data.horizon, level=[80, 95] if seasonal else None)
    columns = [name, *(f"{name}-{band}" for band in BANDS)]
    return table.reindex(columns=columns).to_numpy().reshape(-1, data.horizon, 5)


def chronos(data: Competition) -> np.ndarray:
    from chronos import Chronos2Pipeline

    pipeline = Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")
    quantiles, _ = pipeline.predict_quantiles(
        data.train, data.horizon, quantile_levels=[0.5, 0.025, 0.1, 0.9, 0.975], batch_size=64
    )
    return np.array([q[0].numpy() for q in quantiles], float)


def scaled(losses: np.ndarray, data: Competition) -> float:
    return float((losses.mean(axis=1) / data.scales()).mean())


def mase(made: np.ndarray, data: Competition) -> float:
    return scaled(np.abs(made[..., 0] - data.test), data)


def geometric_mean(values: np.ndarray) -> float:
    return float(np.exp(np.log(values).mean()))


def errors(name: str, sets: list[Competition], forecasts: Forecasts) -> Table:
    table = Table(name, ["MASE", *(data.name for data in sets), "Ratio to AutoETS", "M3 sMAPE"])
    scores = {method: np.array(list(map(mase, made, sets))) for method, made in forecasts.items()}
    for method, made in forecasts.items():
        m3 = [
            (f[..., 0], data.test) for f, data in zip(made, sets, strict=True) if data.name.startswith("M3")
        ]
        smape = np.concatenate(
            [(200 * np.abs(f - y) / (np.abs(f) + np.abs(y))).ravel() for f, y in m3]
        ).mean()
        ratio = geometric_mean(scores[method] / scores["AutoETS"])
        table.rows.append(
            [method, *(f"{score:.3f}" for score in scores[method]), f"{ratio:.3f}", f"{smape:.2f}"]
        )
    return table


def covered(made: np.ndarray, data: Competition, level: int) -> float:
    low, high = (made[..., 1 + BANDS.index(f"{side}-{level}")] for side in ("lo", "hi"))
    return float(((low <= data.test) & (data.test <= high)).mean())


def interval_score(made: np.ndarray, data: Competition) -> float:
    """Of the 80% band: its width, plus ten times the distance by which the value falls outside it."""
    low, high = made[..., 2], made[..., 3]
    return scaled(high - low + 10 * np.abs(data.test - np.clip(data.test, low, high)), data)


def intervals(name: str, sets: list[Competition], forecasts: Forecasts) -> Table:
    header = ["80% / 95% bands cover", *(data.name for data in sets), "Mean", "80% interval score"]
    table = Table(name, header)
    for method, made in forecasts.items():
        cover = [[covered(f, data, level) for level in (80, 95)] for f, data in zip(made, sets, strict=True)]
        cells = [
            f"{100 * narrow:.1f} / {100 * wide:.1f}" for narrow, wide in [*cover, np.mean(cover, axis=0)]
        ]
        table.rows.append(
            [method, *cells, f"{geometric_mean(np.array(list(map(interval_score, made, sets)))):.2f}"]
        )
    return table


def totals(sets: list[Competition]) -> Table:
    table = Table("twelve-month-totals", ["Twelve-month totals", "80% band covers", "95% band covers"])
    for data in sets:
        made = kc.Forecaster(data.horizon, n_jobs=1).fit(data.frame()).plan().lead_time(12)
        actual = pd.Series(data.test[:, :12].sum(axis=1))
        cover = (actual.between(made[f"lo-{level}"], made[f"hi-{level}"]).mean() for level in (80, 95))
        table.rows.append([data.name, *(f"{share:.1%}" for share in cover)])
    return table


def windows(name: str, values: np.ndarray, season: int, horizon: int, count: int) -> list[Competition]:
    """The last `count` back-to-back windows of `values`, which is (series, period)."""
    ends = values.shape[1] - horizon * np.arange(count, 0, -1)
    freq = {4: "QS", 12: "MS"}[season]
    return [
        Competition(f"{name} {end}", season, freq, list(values[:, :end]), values[:, end : end + horizon])
        for end in ends
    ]


def car_parts(setup: Setup) -> Table:
    sold = pd.read_csv(setup.data / "sales/car_parts_monthly.csv").pivot(
        index="part", columns="month", values="units"
    )
    cuts = windows("Car parts", sold.dropna().to_numpy(float)[:: 50 if setup.quick else 1], 12, 6, 3)
    forecasts = {name: [ours(cut, name, "mean") for cut in cuts] for name in ("auto", "intermittent")}
    forecasts |= {peer: [cached(peer, cut) for cut in cuts] for peer in ("IMAPA", "CrostonSBA")}
    actual = np.array([cut.test for cut in cuts])
    table = Table("car-parts", ["Car parts", "RMSE", "Forecast / sold"])
    for method, made in forecasts.items():
        mean = np.array(made)[..., 0]
        table.rows.append(
            [method, f"{np.sqrt(np.mean((mean - actual) ** 2)):.3f}", f"{mean.sum() / actual.sum():.3f}"]
        )
    return table


def city_taxes(setup: Setup) -> Table:
    """Philadelphia's taxes, each forecast alone and without drivers, from the last six yearly origins."""
    table = Table(
        "city-taxes",
        ["MASE", "auto, median", "auto, mean", "seasonal-naive", "AutoETS", "auto's bands cover"],
    )
    for kind, season, taxes in (("monthly", 12, 8), ("quarterly", 4, 4)):
        values = (
            pd.read_csv(setup.data / f"revenue/philadelphia_taxes_{kind}.csv").iloc[:, 1 : 1 + taxes].dropna()
        )
        cuts = windows(
            f"Philadelphia {kind}", values.to_numpy(float).T, season, season, 1 if setup.quick else 6
        )
        made = [
            [one_by_one(cut, "median") for cut in cuts],
            [one_by_one(cut, "mean") for cut in cuts],
            [ours(cut, "seasonal-naive", "mean") for cut in cuts],
            [cached("AutoETS", cut) for cut in cuts],
        ]
        scores = (f"{np.mean(list(map(mase, one, cuts))):.3f}" for one in made)
        cover = (
            np.mean([covered(*pair, level) for pair in zip(made[1], cuts, strict=True)]) for level in (80, 95)
        )
        table.rows.append(
            [f"Philadelphia, {kind}", *scores, " / ".join(f"{100 * share:.1f}" for share in cover)]
        )
    return table

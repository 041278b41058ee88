"""Risk models on five public tables. Fold k of three holds out the rows whose position modulo 3 is k."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

import kernelcast as kc
from benchmarks.harness import Setup, Table
from benchmarks.real_sets import CLASSIFICATION
from kernelcast.core.notes import muted

CACHE = Path("out/risk-peers.json")
Model = Callable[[pd.DataFrame, np.ndarray, pd.DataFrame], np.ndarray]  # past cases, outcomes, new cases


def tables(setup: Setup) -> Iterator[Table]:
    sets = {name: _read(setup, name) for name in CLASSIFICATION}
    results = _peer_results(sets, setup.quick)
    with muted():
        for model in ("logistic", "gps-svm", "pso-svm", "osvm", "auto"):
            results[f"`{model}`"] = {name: _scores(partial(_ours, model), *sets[name]) for name in sets}
        for k, (measure, digits) in enumerate([("auc", 3), ("brier", 4)]):
            yield _table(f"risk-{measure}", results, k, digits)
        yield _reasons(setup)
        yield _shuffled(sets)


def _read(setup: Setup, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    file, target, positive = CLASSIFICATION[name]
    frame = pd.read_csv(setup.data / file)
    frame = frame.sample(300, random_state=0) if setup.quick else frame
    return frame.drop(columns=target), (frame[target] == positive).to_numpy()


def _scores(model: Model, x: pd.DataFrame, y: np.ndarray) -> list[float]:
    """The AUC and the Brier score, each the mean over the folds."""
    scores = []
    for held in (np.arange(len(y)) % 3 == k for k in range(3)):
        p = model(x[~held], y[~held], x[held])
        brier = brier_score_loss(y[held], p) if 0 <= p.min() <= p.max() <= 1 else np.nan
        scores.append([roc_auc_score(y[held], p), brier])
    return np.mean(scores, axis=0).tolist()


def _ours(model: str, x: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    return kc.RiskModel("outcome", True, model).fit(x.assign(outcome=y)).predict(new).probability.to_numpy()


def _peer(estimator: object, x: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    both = pd.get_dummies(pd.concat([x, new])).to_numpy(float)
    estimator.fit(both[: len(x)], y)
    if hasattr(estimator, "predict_proba"):
        return estimator.predict_proba(both[len(x) :])[:, 1]
    return estimator.decision_function(both[len(x) :])


def _peer_results(sets: dict, quick: bool) -> dict:
    if CACHE.exists() and not quick:
        return json.loads(CACHE.read_text())
    from lightgbm import LGBMClassifier
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    filled, boosted = (
        SimpleImputer(strategy="median", add_indicator=True),
        LGBMClassifier(n_jobs=1, verbose=-1),
    )
    peers = {
        "scikit-learn SVC, scaled": make_pipeline(filled, StandardScaler(), SVC()),
        "Random forest": make_pipeline(filled, RandomForestClassifier(30 if quick else 200, random_state=0)),
        "LightGBM": boosted,
        "LightGBM, calibrated": CalibratedClassifierCV(boosted, cv=5),
    }
    results = {
        label: {
            name: _scores(partial(_peer, peer), x, y)
            for name, (x, y) in sets.items()
            if "SVC" not in label or len(y) < 10_000
        }
        for label, peer in peers.items()
    }
    if not quick:
        CACHE.parent.mkdir(exist_ok=True)
        CACHE.write_text(json.dumps(results))
    return results


def _table(name: str, results: dict, measure: int, digits: int) -> Table:
    table = Table(name, ["Model", *map(str.title, CLASSIFICATION), "Mean of the first four", "Mean"])
    for model, by_set in results.items():
        scores = [scores[measure] for scores in by_set.values()]
        if np.isfinite(scores).all():
            scores += [np.nan] * (len(CLASSIFICATION) - len(scores))
            cells = (f"{score:.{digits}f}" for score in [*scores, np.mean(scores[:4]), np.mean(scores)])
            table.rows.append([model, *(cell.replace("nan", "not run") for cell in cells)])
    return table


def _reasons(setup: Setup) -> Table:
    """Four of twelve columns each add 6 to log odds of -5, for one case in sixteen."""
    table = Table(
        "risk-reasons", ["Past cases", "Flagged new cases", "With a cause", "First reason is a cause"]
    )
    for n in (1000,) if setup.quick else (1000, 3000, 10_000):
        rng = np.random.default_rng(n)
        x = pd.DataFrame(rng.normal(size=(2 * n, 10)), columns=[*"abcdefghij"])
        x["kind"], x["k"] = rng.choice([*"ABCDEFGHIJKLMNOP"], 2 * n), rng.lognormal(size=2 * n)
        x.loc[rng.random(2 * n) < 1 / 16, "c"] = np.nan
        causes = pd.DataFrame(
            {"a": x.a > 1.53, "b": x.b.abs() > 1.86, "c": x.c.isna(), "kind": x.kind == "D"}
        )
        x["bad"] = rng.random(2 * n) < expit(6 * causes.sum(axis=1) - 5)
        scores = kc.RiskModel("bad").fit(x[:n]).predict(x[n:]).query("flag")
        causes = causes.loc[scores.index]
        named = scores.reason_1.str.split().str[0].to_numpy()[:, None] == causes.columns.to_numpy()
        shares = causes.any(axis=1).mean(), (causes & named).any(axis=1).mean()
        table.rows.append([f"{n:,}", f"{len(scores):,}", *(f"{share:.1%}" for share in shares)])
    return table


def _shuffled(sets: dict) -> Table:
    """The summary's AUC once the outcomes are shuffled, on at most 1,000 cases."""
    table = Table("risk-shuffled", ["Table", "Mean AUC of 10 shuffles", "Intervals that hold 0.5"])
    for name in ("australian", "german", "bank"):
        x, y = (part[:1000] for part in sets[name])
        shuffles = (x.assign(outcome=np.random.default_rng(seed).permutation(y)) for seed in range(10))
        found = [kc.RiskModel("outcome").fit(cases).performance_ for cases in shuffles]
        held = sum(p.auc_low <= 0.5 <= p.auc_high for p in found)
        table.rows.append([name.title(), f"{np.mean([p.auc for p in found]):.3f}", f"{held} of 10"])
    return table

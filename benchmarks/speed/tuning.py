"""Fits and searches against scikit-learn, scikit-learn-intelex and Optuna, on one thread."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn import svm
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV, cross_val_score

import kernelcast as kc
from benchmarks.harness import Race, Setup
from benchmarks.real_sets import CLASSIFICATION, classification, regression

GRID = {"C": [0.1, 1, 10, 100], "gamma": [0.001, 0.01, 0.1, 1]}
# rows: the sets, and the ratio wanted
GRID_RACES = {
    200: (["australian", "german", "bikes", "juice"], 30),
    1000: (["german", "bank", "taiwan", "juice", "rossmann"], 20),
    5000: (["taiwan", "rossmann"], 12),
}


def races(setup: Setup) -> Iterator[Race]:
    for rows, (names, target) in GRID_RACES.items():
        for name in names:
            kind, x, y = _problem(setup, name, rows)
            ours, peer = _grid(getattr(kc, kind)()), GridSearchCV(getattr(svm, kind)(), GRID)
            job = f"{kind} grid, {name}, {len(y):,} rows"
            yield Race(
                job, partial(ours.fit, x, y), "GridSearchCV", partial(peer.fit, x, y), target, _best_scores
            )
    for name in ("juice", "rossmann"):
        yield _lssvr_grid(setup, name)
    for rows in (1000, 10_000):
        for name in ("taiwan", "rossmann"):
            yield from _single_fits(setup, name, rows)
    digits = load_digits(return_X_y=True)
    ours, peer = (partial(module.SVC().fit, *digits) for module in (kc, svm))
    yield Race("SVC fit, ten classes of digits, 1,797 rows", ours, "scikit-learn", peer, 2)
    yield _optuna(setup)
    _, x, y = _problem(setup, "taiwan", 5000)
    two, one = (partial(_grid(kc.SVC(), n_jobs).fit, x, y) for n_jobs in (2, 1))
    yield Race(f"SVC grid on two threads, {len(y):,} rows", two, "one thread", one, 1.6, _best_scores)


def _lssvr_grid(setup: Setup, name: str) -> Race:
    _, x, y = _problem(setup, name, 1000)
    peer = GridSearchCV(
        KernelRidge(kernel="rbf"), {"alpha": [1 / C for C in GRID["C"]], "gamma": GRID["gamma"]}
    )
    job, ours = f"LSSVR grid, {name}, {len(y):,} rows", partial(_grid(kc.LSSVR()).fit, x, y)
    return Race(job, ours, "GridSearchCV on KernelRidge", partial(peer.fit, x, y), 20, _best_scores)


def _single_fits(setup: Setup, name: str, rows: int) -> Iterator[Race]:
    from sklearnex import svm as intelex

    kind, x, y = _problem(setup, name, rows)

    def scores(ours, peer) -> str:
        return f"training score {ours.score(x[:1000], y[:1000]):.4f} against {peer.score(x[:1000], y[:1000]):.4f}"

    peers = {"scikit-learn": getattr(svm, kind)(), "scikit-learn-intelex": getattr(intelex, kind)(n_jobs=1)}
    for peer_name, peer in peers.items():
        ours = partial(getattr(kc, kind)().fit, x, y)
        yield Race(
            f"{kind} fit, {name}, {len(y):,} rows", ours, peer_name, partial(peer.fit, x, y), 2, scores
        )


def _optuna(setup: Setup) -> Race:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    _, x, y = _problem(setup, "german", 1000)
    ours = kc.KernelSearchCV(kc.SVC(), random_state=0)
    space = ours.fit(x, y).space_

    def score(trial: optuna.Trial) -> float:
        settings = {name: trial.suggest_float(name, *ends, log=True) for name, ends in space.items()}
        return cross_val_score(svm.SVC(**settings), x, y).mean()

    def study() -> float:
        found = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0))
        found.optimize(score, n_trials=10 if setup.quick else 100)
        return found.best_value

    return Race(
        f"SVC search, auto, german, {len(y):,} rows",
        lambda: ours.fit(x, y).best_score_,
        "Optuna's 100 trials",
        study,
        10,
        lambda ours, peer: f"best score {ours:.4f} against {peer:.4f}",
    )


def _problem(setup: Setup, name: str, rows: int) -> tuple[str, np.ndarray, np.ndarray]:
    kind, load = ("SVC", classification) if name in CLASSIFICATION else ("SVR", regression)
    return kind, *load(setup.data, name, min(rows, 150) if setup.quick else rows)


def _grid(estimator, n_jobs: int | None = None):
    return kc.KernelSearchCV(estimator, "grid", GRID, n_jobs=n_jobs)


def _best_scores(ours, peer) -> str:
    return f"best score {ours.best_score_:.4f} against {peer.best_score_:.4f}"

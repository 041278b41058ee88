"""Paper 3 on public risk data: PSO, GPS and OSVM tune an SVM, with random search as a control."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from benchmarks.figures import draw
from benchmarks.harness import Setup, Table
from benchmarks.real_sets import CLASSIFICATION, classification
from kernelcast.forecast.metrics import paired_t
from kernelcast.search.driver import minimise
from kernelcast.training.folds import shuffled_folds
from kernelcast.training.objectives import held_out_loss
from kernelcast.training.workspace import SvcWorkspace

SEARCHES = {"OSVM": "paper-osvm", "PSO": "paper-pso", "GPS": "paper-gps", "random": "random"}
BUDGETS = {"equal": 60, "own": None}
CASES = 690  # of each set, as many as the smallest has
SEEDS = 20


def tables(setup: Setup) -> Iterator[Table]:
    cases, seeds = (150, 2) if setup.quick else (CASES, SEEDS)
    sets = {name: classification(setup.data, name, cases) for name in CLASSIFICATION}
    trial(*sets["german"], "random", 2, 0)  # so that loading compiled code is not timed
    runs = pd.DataFrame(
        {"set": name, "budget": rule, "search": label, **trial(x, y, search, budget, seed)}
        for name, (x, y) in sets.items()
        for seed in range(seeds)
        for rule, budget in BUDGETS.items()
        for label, search in SEARCHES.items()
    )
    for rule in BUDGETS:
        yield summary(f"paper3-{rule}", runs[runs.budget == rule])
    charts: dict[str, dict] = {name: {} for name in sets}
    for (name, label), group in runs[runs.budget == "equal"].groupby(["set", "search"], sort=False):
        steps = np.arange(BUDGETS["equal"])
        best = [np.minimum.accumulate(losses)[np.minimum(steps, len(losses) - 1)] for losses in group.losses]
        charts[name][label] = steps[4:] + 1, 100 * np.mean(best, axis=0)[4:]
    draw(setup, "paper3-convergence", charts, "evaluations", "least cross-validated error, %")


def trial(x: np.ndarray, y: np.ndarray, search: str, budget: int | None, seed: int) -> dict:
    """Tune on two thirds by the cross-validated share of wrong labels, and score the other third."""
    x, held_x, y, held_y = train_test_split(x, y, test_size=1 / 3, stratify=y, random_state=seed)
    scaler, rng, start = StandardScaler().fit(x), np.random.default_rng(seed), time.process_time()
    workspace = SvcWorkspace(scaler.transform(x), y, shuffled_folds(len(y), 3, rng, y))
    wrong = held_out_loss(workspace, lambda actual, decisions: ((decisions > 0) != actual).mean(axis=-1))
    history = minimise(wrong, workspace.space(), search, budget, rng=rng)
    machine, seconds = workspace.fit(**history.best), time.process_time() - start
    decisions = machine.expansion.predict(scaler.transform(held_x))
    return {
        "accuracy": 100 * np.mean((decisions > 0) == held_y),
        "auc": roc_auc_score(held_y, decisions),
        "seconds": seconds,
        "losses": history.losses,
    }


def summary(name: str, runs: pd.DataFrame) -> Table:
    """Accuracy on each set and over all, the paired t-test against OSVM, AUC, and cost against OSVM's."""
    header = ["Search", *CLASSIFICATION, "Mean accuracy", "p", "AUC", "Evaluations", "CPU time"]
    table, osvm = Table(name, header), runs[runs.search == "OSVM"]
    for label, own in runs.groupby("search", sort=False):
        p = paired_t(own.accuracy.to_numpy() - osvm.accuracy.to_numpy())[1]
        table.rows.append(
            [
                label,
                *(f"{accuracy:.1f}" for accuracy in own.groupby("set", sort=False).accuracy.mean()),
                f"{own.accuracy.mean():.2f}",
                "" if label == "OSVM" else f"{p:.2f}",
                f"{own.auc.mean():.3f}",
                f"{own.losses.map(len).mean():.0f}",
                f"{own.seconds.sum() / osvm.seconds.sum():.2f}",
            ]
        )
    return table

"""How near each search comes to the best of a 400-point grid, with a fifth of its evaluations."""

from collections.abc import Iterator

import numpy as np

import kernelcast as kc
from benchmarks.harness import Setup, Table
from benchmarks.real_sets import CLASSIFICATION, classification

RIVALS = ["auto", "gps", "pso-gps", "pso", "pso-inertia", "ga", "grid", "random"]
SEEDS = range(3)


def tables(setup: Setup) -> Iterator[Table]:
    header = ["Set", "Score", "Grid of 400", "Its standard error", "`auto`, mean", "`auto`, worst seed"]
    against_grid = Table("search-auto", header)
    shortfalls: dict[str, list[str]] = {search: [] for search in RIVALS}
    for name in CLASSIFICATION:
        x, y = classification(setup.data, name, 200 if setup.quick else 1000)
        for scoring in ("accuracy", "roc_auc"):
            grid = _search(x, y, "grid", scoring, 400, 0)
            error = grid.cv_results_["std_test_score"][grid.best_index_] / np.sqrt(grid.n_splits_ - 1)
            found = {
                search: [_search(x, y, search, scoring, 80, seed).best_score_ for seed in SEEDS]
                for search in (RIVALS if scoring == "roc_auc" else ["auto"])
            }
            figures = grid.best_score_, error, np.mean(found["auto"]), min(found["auto"])
            against_grid.rows.append([name, scoring, *(f"{figure:.4f}" for figure in figures)])
        for search, scores in found.items():
            shortfalls[search].append(f"{1000 * (np.mean(scores) - grid.best_score_):+.1f}")
    yield against_grid
    yield Table(
        "search-rivals", ["Search", *CLASSIFICATION], [[f"`{s}`", *row] for s, row in shortfalls.items()]
    )


def _search(x: np.ndarray, y: np.ndarray, search: str, scoring: str, budget: int, seed: int):
    return kc.KernelSearchCV(
        kc.SVC(), search, scoring=scoring, random_state=seed, budget=budget, refit=False
    ).fit(x, y)

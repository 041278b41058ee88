"""Paper 1: a search tunes an SVR, and the SVR lays out an RBF network."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from kernelcast.core.arrays import Floats
from kernelcast.core.expansion import Expansion
from kernelcast.core.kernels import basis, squared_distances
from kernelcast.search.driver import History, minimise
from kernelcast.training.folds import Folds
from kernelcast.training.machines import fit_svr
from kernelcast.training.objectives import held_out_loss, radius_margin
from kernelcast.training.units import loo_ridge
from kernelcast.training.workspace import SvrWorkspace

FITNESSES = ("error", "radius-margin")
_TUNING_ROWS = 600
_LUCK = 2.0  # Akaike's price of one parameter
_SLACK = 1.01  # a smaller network is preferred if its error is within this factor of the least


def origins(n: int) -> Folds:
    """Expanding windows that between them forecast the later half of n rows."""
    blocks = np.array_split(np.arange((n + 1) // 2, n), min(n // 2, 7 if n < 100 else 3))
    return [(np.arange(block[0]), block) for block in blocks]


def plainest(history: History, tested: int) -> dict[str, float]:
    """Of the candidates that `tested` rows cannot tell from the best, the one with the least C."""
    close = np.flatnonzero(history.losses <= history.best_loss * (1 + _LUCK / tested))
    return min((history.candidates[i] for i in close), key=lambda candidate: candidate["C"])


def tuned_svr(
    x: Floats,
    y: Floats,
    search: str,
    fitness: str,
    rng: np.random.Generator,
    n_jobs: int | None,
    width: float | None = None,
) -> tuple[Expansion, Floats]:
    """The SVR that `search` finds fittest, and the best loss after each candidate. Rows are oldest first."""
    rows = np.sort(rng.permutation(len(x))[:_TUNING_ROWS])
    workspace = SvrWorkspace(x[rows], y[rows], origins(len(rows)), n_jobs=n_jobs)
    objective = held_out_loss(workspace) if fitness == "error" else radius_margin(x[rows], y[rows])
    space = workspace.space() | ({"gamma": [width**-2]} if width else {})
    history = minimise(objective, space, search, rng=rng)
    best = plainest(history, len(workspace.rows)) if fitness == "error" else history.best
    return fit_svr(x, y, **best).expansion, np.minimum.accumulate(history.losses)


def svr_network(x: Floats, y: Floats, svr: Expansion, shape: float, most: int) -> tuple[Expansion, float]:
    """The support vectors, pruned, as centres of the SVR's width, and the ridge penalty to refit them.

    Pivoted Cholesky ranks the centres so that each adds the most to those before it. The network is the
    shortest start of that list whose leave-one-out error is as good as any.
    """
    width = float(np.mean(svr.widths))
    if not len(svr.centres):
        return Expansion(svr.centres, width, svr.weights, shape=shape), 0.0
    strongest = np.argsort(-np.abs(svr.weights), kind="stable")[: max(3 * most, 300)]
    centres = svr.centres[strongest]
    _, pivots, rank, _ = dpstrf(basis(squared_distances(centres, centres), width))
    ranked = strongest[pivots[: min(rank, most)] - 1]
    hidden = basis(squared_distances(x, svr.centres[ranked]), width, shape)
    sizes = np.unique(np.geomspace(1, len(ranked), 10).round().astype(int))
    errors, penalties = np.array([loo_ridge(hidden[:, :m], y) for m in sizes]).T
    best = np.argmax(errors <= _SLACK * errors.min())
    kept = ranked[: sizes[best]]
    return Expansion(svr.centres[kept], width, svr.weights[kept], shape=shape), penalties[best]

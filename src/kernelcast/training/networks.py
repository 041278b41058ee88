"""An RBF network from a recipe: the four trainers behind one call."""

from dataclasses import dataclass, replace

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.expansion import Expansion
from kernelcast.core.threads import blocks, single_blas
from kernelcast.training.immune import DEFAULTS, Immune, sigma0, train_ais, train_vis
from kernelcast.training.ols import train_ols
from kernelcast.training.svr_network import svr_network, tuned_svr
from kernelcast.training.units import Units, paper_width, tune_units

TRAINERS = ("svr", "ols", "ais", "vis")
LAYOUT_ROWS = 3000  # at most so many rows choose the centres; all rows then solve the weights
_NO_PENALTY = 1e-8


@dataclass(frozen=True)
class Recipe:
    """None leaves a setting to the defaults or, with `paper`, to the trainer's paper."""

    trainer: str
    paper: bool = False
    shape: float = 2.0
    width: float | None = None
    most: int | None = None  # centres
    fitness: str | None = None  # of the svr trainer
    immune: Immune | None = None


@single_blas()
def train_network(
    x: Floats, y: Floats, recipe: Recipe, rng: np.random.Generator, n_jobs: int | None = None
) -> tuple[Expansion, Floats]:
    """The network, and the best loss after each step of its search. The later rows are held out in it."""
    mean, spread = y.mean(), y.std() or 1.0
    target = (y - mean) / spread
    rows = np.sort(rng.permutation(len(x))[:LAYOUT_ROWS])
    network, penalty, losses = _lay_out(x[rows], target[rows], recipe, rng, n_jobs)
    if len(x) > LAYOUT_ROWS or recipe.trainer != "ols":
        network = _refit(network, x, target, penalty)
    losses = losses if recipe.trainer == "svr" else spread * losses
    return replace(network, weights=spread * network.weights, bias=mean), losses


def _lay_out(
    x: Floats, y: Floats, recipe: Recipe, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Expansion, float, Floats]:
    """A network, the penalty for its weights, and the search's losses."""
    if recipe.trainer == "svr":
        fitness = recipe.fitness or ("radius-margin" if recipe.paper else "error")
        svr, losses = tuned_svr(
            x, y, "paper-ga" if recipe.paper else "ga", fitness, rng, n_jobs, recipe.width
        )
        return *svr_network(x, y, svr, recipe.shape, recipe.most or (6 if recipe.paper else 400)), losses
    most = recipe.most or max(1, min(len(x) // 3, 100))
    if recipe.paper:
        units = Units(most, recipe.width or paper_width(x), recipe.shape, _NO_PENALTY)
    else:
        units = tune_units(x, y, most, recipe.shape, recipe.width, rng)
    if recipe.trainer == "ols":
        return train_ols(x, y, units, rng), units.penalty, np.zeros(0)
    settings = recipe.immune or DEFAULTS[recipe.trainer]
    if recipe.trainer == "ais":
        network, losses = train_ais(x, y, units, settings, rng)
    else:
        tuned = not (recipe.paper or recipe.width)
        network, losses = train_vis(x, y, sigma0(units) if tuned else units, settings, rng, n_jobs)
    return network, units.penalty, losses


def _refit(network: Expansion, x: Floats, y: Floats, penalty: float) -> Expansion:
    """Ridge weights from all the rows, a block at a time."""
    m = len(network.centres)
    gram, moment = np.zeros((m, m)), np.zeros(m)
    for rows in blocks(len(x), 1024):
        hidden = network.hidden(x[rows])
        gram += hidden.T @ hidden
        moment += y[rows] @ hidden
    penalty = max(penalty, 1e-15 * gram.trace())  # any less would be lost in rounding
    return replace(network, weights=np.linalg.solve(gram + penalty * np.eye(m), moment))

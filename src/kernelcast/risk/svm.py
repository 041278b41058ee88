"""The support vector machines of paper 3, whose C and gamma are found by a swarm, a pattern search or both."""

import numpy as np

from kernelcast.core.arrays import Bools, Floats
from kernelcast.risk.cases import Cases, deal, thin
from kernelcast.risk.encoding import Encoding
from kernelcast.risk.networks import Committee, Network, Trainer
from kernelcast.search.driver import minimise
from kernelcast.training.machines import fit_svc
from kernelcast.training.objectives import auc, held_out_loss
from kernelcast.training.workspace import SvcWorkspace

_TUNED_ON = 1000  # cases
_BUDGET = 80  # candidates


def tune_svm(search: str, z: Floats, cases: Cases, encoding: Encoding, rng: np.random.Generator) -> Trainer:
    """Search for the best cross-validated AUC, with both classes weighing the same."""
    rows, _ = thin(cases.y, _TUNED_ON, rng)
    y = cases.y[rows]
    space = SvcWorkspace(z[rows].astype(float), y, deal(y, cases.owners[rows], 3, rng), _balanced(y))
    objective = held_out_loss(space, lambda actual, scores: 1 - auc(actual.astype(int), scores))
    best = minimise(objective, space.space(), search, _BUDGET, rng=rng).best

    def train(z: Floats, y: Bools) -> Committee:
        machine = fit_svc(z.astype(float), y.astype(int), best["C"], best["gamma"], _balanced(y))
        return Committee(None, (Network(np.arange(z.shape[1]), np.ones(z.shape[1]), machine.expansion),))

    return train


def _balanced(y: Bools) -> Floats:
    return 0.5 / np.where(y, y.mean(), 1 - y.mean())

"""What a search minimises when it tunes a kernel machine."""

from collections.abc import Callable, Sequence

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.search.driver import Objective
from kernelcast.solvers import smo, working_set
from kernelcast.training.machines import fit_svr, spread
from kernelcast.training.workspace import Candidate, Workspace

Loss = Callable[[Floats, Floats], Floats]  # actual (m,) and predicted (candidates, m) to (candidates,)


def squared_error(actual: Floats, predicted: Floats) -> Floats:
    """The mean squared error of each row of `predicted`."""
    return np.square(predicted - actual).mean(axis=-1)


def auc(actual: Ints, predicted: Floats) -> Floats:
    """The area under the ROC curve of each row of `predicted`, for labels 0 and 1. A tie counts half."""
    negatives, positives = np.sort(predicted[:, actual == 0]), predicted[:, actual == 1]
    below = [
        low.searchsorted(high, "left").sum() + low.searchsorted(high, "right").sum()
        for low, high in zip(negatives, positives, strict=True)
    ]
    return np.array(below) / (2 * negatives.shape[1] * positives.shape[1] or np.nan)


def held_out_loss(workspace: Workspace, loss: Loss = squared_error) -> Objective:
    """The loss of all the folds' held-out predictions together."""
    actual = workspace.y[workspace.rows]
    return lambda candidates: loss(actual, workspace.held_out(candidates))


def radius_margin(x: Floats, y: Floats) -> Objective:
    """SVR's bound T = R^2 |w|^2 / n, in units of y's variance. The fitness 1 / (T + 0.05) ranks alike.

    T has no term for the errors, so it rewards a flat model.
    """

    def bound(candidate: Candidate) -> float:
        model = fit_svr(x, y, candidate["C"], candidate["gamma"], candidate["epsilon"]).expansion
        margin = float(model.weights @ (model.predict(model.centres) - model.bias))
        return squared_radius(x, candidate["gamma"]) * margin / (len(x) * spread(y) ** 2)

    def objective(candidates: Sequence[Candidate]) -> Floats:
        return np.array([bound(candidate) for candidate in candidates])

    return objective


def squared_radius(x: Floats, gamma: float) -> float:
    """R^2 of the smallest ball round x in feature space: the most of 1 - p'Kp over the simplex.

    With p = 1/n + beta this is the solver's problem with y = -K 1/n, and its gradient is K p.
    """
    even = np.full(len(x), 1 / len(x))
    y = -Expansion(x, gamma**-0.5, even).predict(x)
    found = working_set.solve(x, gamma, y, -even, 1 - even, 0.0, 1e-5, smo.step_cap(len(x)), None)
    return max(0.0, float(1 - (even + found.beta[0]) @ found.gradient[0]))

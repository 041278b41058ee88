"""The papers' regressors, and any of scikit-learn's, as forecasters. All learn from the same windows."""

from functools import partial
from typing import Any

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.notes import note
from kernelcast.forecast.model import Model, Task
from kernelcast.forecast.models.windows import Learner, Regressor, fit_windowed
from kernelcast.search.driver import minimise
from kernelcast.training.immune import PAPER_SALES
from kernelcast.training.networks import Recipe, train_network
from kernelcast.training.objectives import held_out_loss
from kernelcast.training.svr_network import origins, plainest, tuned_svr
from kernelcast.training.workspace import LssvrWorkspace

_SVR_PRESETS = ("paper", "radius-margin")
_LEAST_EXAMPLES = 10  # for a regressor of unknown needs: five folds of two rows


def _model(learn: Learner, most: int = 20_000, presets: tuple[str, ...] = ("paper",)) -> Model:
    return Model(
        partial(fit_windowed, learn=learn, most=most), drivers="optional", signs=True, presets=presets
    )


def _fitness(task: Task) -> str:
    return "radius-margin" if task.preset else "error"


def _network(trainer: str, x: Floats, y: Floats, task: Task) -> Regressor:
    paper = task.preset == "paper"
    recipe = Recipe(trainer, paper, fitness=_fitness(task), immune=PAPER_SALES if paper else None)
    return train_network(x, y, recipe, np.random.default_rng(task.seed), task.n_jobs)[0]


def _svr(x: Floats, y: Floats, task: Task) -> Regressor:
    return tuned_svr(x, y, "auto", _fitness(task), np.random.default_rng(task.seed), task.n_jobs)[0]


def _lssvr(x: Floats, y: Floats, task: Task) -> Regressor:
    workspace = LssvrWorkspace(x, y, origins(len(x)), n_jobs=task.n_jobs)
    history = minimise(held_out_loss(workspace), workspace.space(), rng=np.random.default_rng(task.seed))
    return workspace.fit(**plainest(history, len(workspace.rows))).expansion


def regressor_model(estimator: Any) -> Model:
    """A forecaster on a clone of a scikit-learn regressor. An unset `random_state` takes the run's seed."""
    from sklearn.base import clone

    def learn(x: Floats, y: Floats, task: Task) -> Regressor | None:
        if len(x) < _LEAST_EXAMPLES:
            note(f"{len(x)} periods are too few to train {type(estimator).__name__}, so it adds nothing.")
            return None
        fresh = clone(estimator)
        for name, value in fresh.get_params().items():
            if name.endswith("random_state") and value is None:
                fresh.set_params(**{name: task.seed})
        fresh.fit(x, y)
        return fresh

    return _model(learn)


GA_SVR_RBF = _model(partial(_network, "svr"), presets=_SVR_PRESETS)
VIS_RBF = _model(partial(_network, "vis"))
AIS_RBF = _model(partial(_network, "ais"))
OLS_RBF = _model(partial(_network, "ols"))
SVR = _model(_svr, 2000, _SVR_PRESETS)
LSSVR = _model(_lssvr, 1000)

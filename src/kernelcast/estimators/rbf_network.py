"""The RBF network of papers 1 and 2 as a scikit-learn regressor."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from kernelcast.core.arrays import Floats
from kernelcast.training.immune import DEFAULTS, PAPER_FUNCTIONS, PAPER_SALES, Immune
from kernelcast.training.networks import TRAINERS, Recipe, train_network
from kernelcast.training.svr_network import FITNESSES

_PRESETS = {"paper": PAPER_FUNCTIONS, "paper-sales": PAPER_SALES}
_COUNT = [Interval(Integral, 1, None, closed="left"), None]
_RATIO = [Interval(Real, 0, 1, closed="both"), None]


class RBFNetwork(RegressorMixin, BaseEstimator):
    """f(x) = sum_j w_j exp(-(|x - c_j| / width_j)^shape) + b, on standardised inputs. It tunes itself.

    A parameter left at None comes from the preset or, without one, from the data and the defaults.

    Parameters
    ----------
    trainer : {"svr", "ols", "ais", "vis"}
        What places the centres: the support vectors of an SVR that a genetic algorithm tuned; orthogonal
        least squares; an artificial immune system; or the variation immunological system.
    preset : {None, "paper", "paper-sales"}
        The settings of the trainer's paper. Paper 2 has one set for functions and another for sales.
    shape : float
        The power of the distance; 2 is the Gaussian.
    width : float, optional
        In standard deviations of the inputs. With "vis", each unit is between one and two times as wide.
    max_centres : int, optional
    fitness : {"error", "radius-margin"}, optional
        What "svr" tunes on: the squared error on held-out rows, or paper 1's bound.
    population, generations, clone_ratio, recruit_ratio : optional
        For "vis" and, but for the population, "ais". Without a preset both stop once they no longer improve.
    n_jobs : int, optional
        Threads; the result does not depend on them.
    random_state : int or RandomState, optional

    Attributes
    ----------
    scaler_ : StandardScaler
    network_ : Expansion
        The `centres`, `widths`, `weights` and `bias`, for the scaler's output.
    loss_curve_ : ndarray
        The best testing RMSE after each generation; for "svr", the best loss after each candidate.
        Empty for "ols".
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "trainer": [StrOptions(set(TRAINERS))],
        "preset": [StrOptions(set(_PRESETS)), None],
        "shape": [Interval(Real, 0, None, closed="neither")],
        "width": [Interval(Real, 0, None, closed="neither"), None],
        "max_centres": _COUNT,
        "fitness": [StrOptions(set(FITNESSES)), None],
        "population": _COUNT,
        "generations": _COUNT,
        "clone_ratio": _RATIO,
        "recruit_ratio": _RATIO,
        "n_jobs": [Integral, None],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        trainer: str = "svr",
        *,
        preset: str | None = None,
        shape: float = 2.0,
        width: float | None = None,
        max_centres: int | None = None,
        fitness: str | None = None,
        population: int | None = None,
        generations: int | None = None,
        clone_ratio: float | None = None,
        recruit_ratio: float | None = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.trainer = trainer
        self.preset = preset
        self.shape = shape
        self.width = width
        self.max_centres = max_centres
        self.fitness = fitness
        self.population = population
        self.generations = generations
        self.clone_ratio = clone_ratio
        self.recruit_ratio = recruit_ratio
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Tune and train. The rows' order means nothing."""
        self._validate_params()
        x, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=4)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        recipe = Recipe(
            self.trainer,
            bool(self.preset),
            self.shape,
            self.width,
            self.max_centres,
            self.fitness,
            self._immune(),
        )
        self.scaler_ = StandardScaler().set_output(transform="default").fit(x)
        rows = rng.permutation(len(x))
        x, target = self.scaler_.transform(x[rows]), target[rows].astype(np.float64)
        self.network_, self.loss_curve_ = train_network(x, target, recipe, rng, self.n_jobs)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The network's output for each row."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return self.network_.predict(self.scaler_.transform(x), self.n_jobs)

    def search_space(self, X: ArrayLike, y: ArrayLike) -> dict[str, Any]:
        """What `KernelSearchCV` tunes if it is given no space. Training tunes the width for each shape."""
        space: dict[str, Any] = {"shape": (1.0, 3.0)}
        if self.trainer in DEFAULTS:
            space |= {"clone_ratio": (0.05, 0.5), "recruit_ratio": (0.02, 0.3)}
        return space

    def _immune(self) -> Immune | None:
        if self.trainer not in DEFAULTS:
            return None
        names = ("population", "generations", "clone_ratio", "recruit_ratio")
        given = {name: value for name in names if (value := getattr(self, name)) is not None}
        return replace(_PRESETS[self.preset] if self.preset else DEFAULTS[self.trainer], **given)

"""A risk model fitted whole: encoded, tuned, blended and calibrated on the cases that it is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.limits import memory_budget
from kernelcast.core.stored import stored
from kernelcast.core.threads import blocks, thread_map
from kernelcast.risk.auto import MOST_CENTRES, train_auto
from kernelcast.risk.cases import Cases, deal, thin
from kernelcast.risk.curves import fit_curves
from kernelcast.risk.encoding import Encoding, learn_encoding
from kernelcast.risk.logistic import blend
from kernelcast.risk.networks import Committee, Trainer, additive
from kernelcast.risk.screening import narrowed, with_ratios
from kernelcast.risk.svm import tune_svm

BLOCK = 2048  # cases scored at once
ROW_BYTES = 8 * MOST_CENTRES  # what a fit holds for each case, at most
_SCREENED = 6000  # cases that choose features
_ENOUGH_HELD_OUT = 500  # cases of the rarer class, to calibrate on


@stored("risk-scorer")
class Scorer:
    """Probabilities from the values of cases."""

    encoding: Encoding
    committee: Committee

    def log_odds(self, values: Floats) -> Floats:
        return self.committee.scores(self.encoding.encode(values)).sum(axis=1)

    def probability(self, values: Floats, n_jobs: int | None = None) -> Floats:
        parts = thread_map(lambda rows: self.log_odds(values[rows]), blocks(len(values), BLOCK), n_jobs)
        return expit(np.concatenate([[], *parts]))

    def contributions(self, values: Floats) -> Floats:
        """What each feature adds to each case's log odds, against the average case's."""
        return self.committee.contributions(self.encoding.encode(values))


@dataclass(frozen=True)
class Method:
    """`tune(z, cases, encoding, rng)` settles a model's settings, and gives the function that trains it."""

    tune: Callable[[Floats, Cases, Encoding, np.random.Generator], Trainer]
    most_cases: int
    ratios: bool = False


def _auto(z: Floats, cases: Cases, encoding: Encoding, rng: np.random.Generator) -> Trainer:
    return partial(train_auto, encoding=encoding, rng=rng)


def _logistic(z: Floats, cases: Cases, encoding: Encoding, rng: np.random.Generator) -> Trainer:
    def train(z: Floats, y: Bools) -> Committee:
        lines = fit_curves(z, y, np.zeros_like(encoding.families), encoding.bendable, pieces=0)
        return Committee(lines, (additive(lines),))

    return train


METHODS = {
    "auto": Method(_auto, 100_000, ratios=True),
    "osvm": Method(partial(tune_svm, "paper-osvm"), 8_000),
    "pso-svm": Method(partial(tune_svm, "paper-pso"), 8_000),
    "gps-svm": Method(partial(tune_svm, "paper-gps"), 8_000),
    "logistic": Method(_logistic, 100_000),
}


def most_cases(model: str) -> int:
    """How many cases one fit of `model` learns from. Two fits at once stay within the memory budget."""
    return min(METHODS[model].most_cases, max(1000, memory_budget() // (2 * ROW_BYTES)))


def fit_scorer(model: str, cases: Cases, rows: Ints, rng: np.random.Generator) -> Scorer:
    """Fit `model` to those `rows`, and calibrate it on scores that it gave to folds left out of its training."""
    method = METHODS[model]
    kept, shift = thin(cases.y[rows], most_cases(model), rng)
    cases = cases.take(rows[kept])
    sample = cases.take(thin(cases.y, _SCREENED, rng)[0])
    encoding = narrowed(learn_encoding(cases), sample)
    if method.ratios:
        encoding = with_ratios(encoding, sample)
    z, y = encoding.encode_training(cases), cases.y
    train = method.tune(z, cases, encoding, rng)
    rarer = min(y.sum(), (~y).sum())
    folds = deal(y, cases.owners, 3, rng)[: 1 if rarer >= 3 * _ENOUGH_HELD_OUT else 3]
    scores = np.concatenate([train(z[fit], y[fit]).scores(z[held]) for fit, held in folds])
    weights, bias = blend(scores, np.concatenate([y[held] for _, held in folds]))
    return Scorer(encoding, train(z, y).blended(weights, bias + shift))

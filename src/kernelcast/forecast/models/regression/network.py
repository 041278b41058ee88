"""The RBF network that corrects the backbone: one for all series, trained on the backbone's forecast errors."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.backbone import Path
from kernelcast.forecast.models.regression.sheet import Sheet, Target, mean_where
from kernelcast.forecast.models.regression.terms import Design, Terms
from kernelcast.solvers.ridge import weighted_gram
from kernelcast.training.fixed_centres import FixedCentres

_LEAST_ROWS = 100
_MOST_ROWS = 20_000
_MOST_CENTRES = 300
_PENALTIES = (0.1, 1.0, 10.0)
_FOLDS = 4
_CLIP = 3.0  # of an error, in sigmas
_REACH = 0.8  # the units' width, in median distances between centres
_TRAITS = 1.5  # the joint weight of a series' traits among the inputs


@dataclass(frozen=True)
class Draft:
    """A sheet with the backbone's forecasts."""

    terms: Terms
    sheet: Sheet
    target: Target
    design: Design
    path: Path
    steps: Ints  # for each row, how many rows lie between it and its origin

    @property
    def traits(self) -> Floats:
        """(series, trait): what tells series apart. An attribute that never changes enters here."""
        means = mean_where(self.sheet.x, self.sheet.known[:, :, None])[:, 0]
        logs = np.log(np.column_stack([self.target.unit, self.path.sigma]).clip(1e-300))
        return np.hstack([means, logs])

    def inputs(self, series: Ints, row: Ints) -> Floats:
        """What the network sees of some cells, each input weighted for its use.

        Inputs are bounded, so far outside history only the backbone responds. None follows a driver that
        has a declared sign or a trend.
        """
        terms, path, x = self.terms, self.path, self.design.standard
        free = terms.steady & (terms.signs == 0)
        sigma = path.sigma[series, 0]
        angle = 2 * np.pi * self.sheet.positions[series, row] / terms.calendar.season
        weighted = [
            (1.0, x[series, row][:, free]),
            (0.5, x[series, np.maximum(row - 1, 0)][:, free]),
            (0.5, x[series, terms.following(len(self.steps))[row]][:, terms.led[free[terms.led]]]),
            (1.0 * terms.steady[terms.signs == 0].all(), path.unsigned[series, row] / (2 * sigma)),
            (0.5, path.state[series, row] / sigma),
            (0.4, np.column_stack([np.sin(angle), np.cos(angle)])),
            (0.6, np.log1p(self.steps[row]) / 2),
        ]
        return np.column_stack([weight * np.clip(part, -2.5, 2.5) for weight, part in weighted])


@stored("regression-network")
class Network:
    """Its outputs are the shift of the backbone's forecast, in sigmas, and the relative size of the error left."""

    expansion: Expansion
    trait_means: Floats
    trait_weights: Floats

    @classmethod
    def learn(
        cls, draft: Draft, memory: float, rng: np.random.Generator, n_jobs: int | None
    ) -> "Network | None":
        """None if history is too short to teach one. Intermittent demand neither teaches it nor is corrected."""
        known, past = draft.target.known, draft.sheet.past
        usable = (
            known
            & (known.cumsum(axis=1) > draft.steps + 3)
            & (draft.path.sigma > 1e-5)
            & ~draft.target.sparse
        )
        cells = rng.permutation(np.flatnonzero(usable))[:_MOST_ROWS]
        if len(cells) < _LEAST_ROWS:
            return None
        series, row = np.divmod(cells, past)
        traits = draft.traits[usable.any(axis=1)]
        means, sizes = traits.mean(axis=0), traits.std(axis=0)
        differ = sizes > 1e-6 * np.abs(means)
        weights = differ * _TRAITS / np.where(differ, sizes * np.sqrt(differ.sum()), 1)
        x = _inputs(draft, series, row, means, weights)
        basis = FixedCentres.sample(x, min(_MOST_CENTRES, int(3 * np.sqrt(len(x)))), rng, _REACH)
        # Folds are stretches of time, because series share their shocks.
        stretch = int(np.clip(draft.steps.max() + 1, 1, max(1, past // 8)))
        folds = draft.sheet.positions[series, row] // stretch % _FOLDS
        fitter = _Fitter(
            basis.design(x, n_jobs), len(basis.centres), np.exp((row - past) / memory), folds, n_jobs
        )

        errors = ((draft.target.z - draft.path.centre) / draft.path.sigma)[series, row]
        shift = fitter.fit(errors.clip(-_CLIP, _CLIP), _PENALTIES)
        left = np.minimum(np.abs(errors - fitter.a @ shift.astype(np.float32)), 2 * _CLIP) + 1e-9
        steps = draft.steps[row]
        usual = np.bincount(steps, left) / np.maximum(np.bincount(steps), 1)
        size = fitter.fit(left / usual[steps] - 1, _PENALTIES[-1:])
        return cls(basis.expansion(np.column_stack([shift, size])), means, weights)

    def correct(self, draft: Draft) -> tuple[Floats, Floats]:
        """The centre and the noise's variance in the rows to come, as (series, step)."""
        path, past = draft.path, draft.sheet.past
        series, step = np.indices(path.variance.shape).reshape(2, -1)
        x = _inputs(draft, series, past + step, self.trait_means, self.trait_weights)
        shift, size = self.expansion.predict(x).T.reshape(2, *path.variance.shape)
        shift, size = shift * ~draft.target.sparse, size * ~draft.target.sparse
        return path.centre[:, past:] + shift * path.sigma, path.variance * np.clip(1 + size, 0.4, 3) ** 2


def _inputs(draft: Draft, series: Ints, row: Ints, means: Floats, weights: Floats) -> Floats:
    traits = np.clip((draft.traits - means) * weights, -2, 2)[:, weights > 0]
    return np.hstack([draft.inputs(series, row), traits[series]], dtype=np.float32)


class _Fitter:
    """Ridge regressions on one design, whose Gram matrix is kept fold by fold."""

    def __init__(self, a: Floats, units: int, weights: Floats, folds: Ints, n_jobs: int | None) -> None:
        inside = folds == np.arange(_FOLDS)[:, None]
        self.a, self.weights = a, (inside * weights).astype(np.float32)
        self.grams = np.array(
            [weighted_gram(a[rows], weights[rows], n_jobs) + np.zeros((a.shape[1],) * 2) for rows in inside]
        )
        self.ridge = np.diag(np.where(np.arange(a.shape[1]) < units, 1.0, 30.0))

    def fit(self, y: Floats, penalties: tuple[float, ...]) -> Floats:
        """The mean of the folds' coefficients, times the share of their forecasts that held on unseen folds.

        That share is cut by its standard error, so a network that has found nothing says nothing.
        """
        moments = ((self.weights * y.astype(np.float32)) @ self.a).astype(np.float64)
        others = list(zip(self.grams.sum(axis=0) - self.grams, moments.sum(axis=0) - moments, strict=True))
        best, most = np.zeros(self.a.shape[1]), 0.0
        for penalty in penalties:
            c = np.array(
                [cho_solve(cho_factor(gram + penalty * self.ridge), moment) for gram, moment in others]
            )
            cross, power = (c * moments).sum(axis=1), (c[:, None] @ self.grams @ c[:, :, None]).sum()
            share = np.clip((cross.sum() - 2 * cross.std()) / (power + 1e-12), 0, 1)
            gain = share * (2 * cross.sum() - share * power)
            if gain > most:
                best, most = share * c.mean(axis=0), gain
        return best

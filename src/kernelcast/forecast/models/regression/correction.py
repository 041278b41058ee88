"""The RBF network that corrects the backbone: one for all series, trained on the backbone's own forecast errors."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve

from kernelcast.core.arrays import Floats
from kernelcast.core.expansion import Expansion
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.backbone import Path
from kernelcast.forecast.models.regression.sheet import Sheet, Target
from kernelcast.forecast.models.regression.terms import Design, Terms
from kernelcast.solvers.ridge import weighted_gram
from kernelcast.training.fixed_centres import FixedCentres

_LEAST_ROWS = 60
_MOST_ROWS = 24_000
_MOST_CENTRES = 400
_PENALTIES = (0.03, 0.3, 3.0, 30.0)
_REACH = 0.8
_FOLDS = 4
W = dict(
    now=1.0,
    lag=0.5,
    lead=0.5,
    effect=1.0,
    state=0.5,
    season=0.7,
    step=0.3,
    week=1.0,
    year=1.0,
    month=0.7,
    sigma=0.5,
)


def inputs(terms: Terms, sheet: Sheet, design: Design, path: Path, steps: Floats, where: tuple) -> Floats:
    """The network's inputs at the cells `where` of a sheet. None depends on a driver with a declared sign."""
    series, row = where
    calendar, position = terms.calendar, sheet.positions[where]
    free = terms.steady & (terms.signs == 0)
    last, m = len(steps) - 1, calendar.seasons[0] if calendar.seasons else 1
    after = np.where(row < last, row + 1, np.maximum(row + 1 - m, 0))
    x = design.standard
    parts = [
        W["now"] * x[series, row][:, free],
        W["lag"] * x[series, np.maximum(row - 1, 0)][:, free],
        W["lead"] * x[series, after][:, terms.led[free[terms.led]]],
    ]
    parts = [np.clip(part, -2.5, 2.5) for part in parts]
    sigma = path.sigma[series, 0]
    cycles = [(position / m, W["week"]) for m in calendar.seasons]
    years = calendar.years[0] + position * calendar.years[1]
    cycles += [(years, W["year"])] * bool(calendar.annual) + [(12 * years, W["month"])] * bool(
        calendar.monthly
    )
    for cycle, weight in cycles:
        parts += [1.4 * weight * np.sin(2 * np.pi * cycle), 1.4 * weight * np.cos(2 * np.pi * cycle)]
    parts += [W["effect"] * np.clip(path.unsigned[where] / (2 * sigma), -3, 3)]
    parts += [W["state"] * np.clip(path.state[where] / (sigma), -3, 3)]
    parts += [W["season"] * np.clip(path.season[where] / (2 * sigma), -3, 3)]
    parts += [W["step"] * np.log1p(steps[row]), W["sigma"] * 3 * np.log(sigma + 0.01)]
    return np.column_stack(parts).astype(np.float32)


@stored("correction")
class Correction:
    """Two outputs: the shift of the backbone's forecast, and the error left, both over the series' sigma."""

    network: Expansion

    @classmethod
    def learn(cls, x, errors, fading, fold, rng, n_jobs):
        basis = FixedCentres.sample(x, min(_MOST_CENTRES, int(3 * np.sqrt(len(x)))), rng, _REACH)
        a = basis.design(x, n_jobs)
        y = np.clip(errors, -3, 3)
        parts = [fold == k for k in range(_FOLDS)]
        grams = np.array([weighted_gram(a[p], fading[p], n_jobs) for p in parts])
        gram = grams.sum(axis=0)
        shape = np.ones(len(gram))
        shape[len(basis.centres) :] = 30

        def fit(y, penalties):
            moments = np.array([(fading * y * p).astype(np.float32) @ a for p in parts], dtype=float)
            moment = moments.sum(axis=0)
            best = (0.0, np.zeros(len(gram)))
            for penalty in penalties:
                ridge = np.diag(penalty * shape)
                cs = [solve(gram - g + ridge, moment - m, assume_a="pos") for g, m in zip(grams, moments)]
                cross = np.array([c @ m for c, m in zip(cs, moments)])
                power = sum(c @ g @ c for c, g in zip(cs, grams))
                k = np.clip((cross.sum() - cross.std()) / (power + 1e-12), 0, 1)
                gain = k * (2 * cross.sum() - k * power)
                if gain > best[0]:
                    best = gain, k * np.mean(cs, axis=0)
            return best[1]

        shift = fit(y, _PENALTIES)
        left = np.minimum(np.abs(errors - a @ shift.astype(np.float32)), 6)
        left /= left.mean() + 1e-9
        size = fit(left - 1, _PENALTIES[2:3])
        return cls(basis.expansion(np.column_stack([shift, size])))

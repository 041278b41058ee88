"""The Box-Jenkins steps for one series: identify, estimate, check.

    w = (1 - B)^d y;    (1 - ar_1 B - ar_2 B^2) (w - mean) = (1 + ma_1 B + ma_2 B^2) e

The tests are statsmodels'. Estimation is by conditional least squares, since a series needs a dozen fits.
"""

import warnings
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import leastsq
from scipy.signal import lfilter
from scipy.special import chdtrc
from statsmodels.tsa.stattools import acf, adfuller, q_stat

from kernelcast.core.arrays import Floats

_SIGNIFICANT = 0.05
_T = 1.96  # a coefficient's t statistic at that level
_ROWS_A_TERM = 6


class Identified(NamedTuple):
    differences: int
    has_mean: bool
    terms: Floats  # ar_1, ar_2, ma_1, ma_2; zero where dropped
    white: bool  # whether the residuals pass the Ljung-Box test


@dataclass(frozen=True)
class _Arma:
    terms: Floats
    t: Floats  # infinite for a term that is not in the model
    residuals: Floats

    @property
    def aic(self) -> float:
        return len(self.residuals) * np.log(np.mean(self.residuals**2)) + 2 * np.count_nonzero(self.terms)

    @property
    def stable(self) -> bool:
        """Stationary and invertible: both polynomials' roots lie outside the unit circle."""
        return all(abs(b) < 1 and abs(a) < 1 - b for a, b in (self.terms[:2], -self.terms[2:]))


def identify(y: Floats) -> Identified:
    """The least AIC with white residuals, among ARMA(p, q) up to (2, 2) without insignificant terms."""
    d = _differences(y)
    w = np.diff(y, d)
    if _flat(w, y):
        return Identified(d, True, np.zeros(4), True)
    centred = (w - (w.mean() if d < 2 else 0)) / w.std()
    estimate = cache(lambda free: _estimate(centred, free))

    def sift(free: tuple[int, ...]) -> _Arma:
        model = estimate(free)
        weakest = model.t.argmin()
        return model if model.t[weakest] >= _T else sift(tuple(i for i in free if i != weakest))

    orders = [(p, q) for p, q in product(range(3), repeat=2) if _ROWS_A_TERM * (p + q) <= len(w)]
    sifted = {id(model): model for p, q in orders if (model := sift((*range(p), *range(2, 2 + q)))).stable}
    ranked = sorted(sifted.values(), key=lambda model: model.aic)
    white = next((model for model in ranked if _white(model)), None)
    best = white or ranked[0]
    long_run = best.residuals.std() * (1 + best.terms[2:].sum()) / (1 - best.terms[:2].sum())
    drifts = abs(w.mean()) / w.std() * np.sqrt(len(w)) >= _T * long_run
    return Identified(d, d == 0 or (d == 1 and drifts), best.terms, white is not None)


def _differences(y: Floats) -> int:
    """Difference until the augmented Dickey-Fuller test rejects a unit root, unless that adds variance.

    The second condition is there because the test has little power on a short series.
    """
    for d in range(2):
        w = np.diff(y, d)
        if _flat(w, y):
            return d
        step = np.diff(w)
        if _flat(step, y):
            return d + 1
        if step.std() >= w.std() or (d and len(w) < 2 * _ROWS_A_TERM):
            return d
        if _stationary(w):
            return d
    return 2


def _stationary(w: Floats) -> bool:
    lags = min(int(np.cbrt(len(w))) - 1, len(w) // 2 - 2)
    with warnings.catch_warnings(
        action="ignore"
    ):  # a pattern with no noise makes the test's regression singular
        return (
            adfuller((w - w.mean()) / w.std(), lags, autolag=None, result_object=True).pvalue < _SIGNIFICANT
        )


def _flat(w: Floats, y: Floats) -> bool:
    return bool(np.ptp(w) <= 1e-9 * np.abs(y).max())


def _estimate(w: Floats, free: tuple[int, ...]) -> _Arma:
    """Least squares for the terms `free`, with w and e taken as zero before the series starts."""
    terms, t, which = np.zeros(4), np.full(4, np.inf), list(free)

    def residuals(values: Floats) -> Floats:
        terms[which] = values
        return np.clip(lfilter([1, -terms[0], -terms[1]], [1, terms[2], terms[3]], w), -1e6, 1e6)

    if not free:
        return _Arma(terms, t, w)
    values, covariance, *_ = leastsq(residuals, np.zeros(len(free)), full_output=True, ftol=1e-5, maxfev=100)
    e = residuals(values)
    variances = (
        np.inf if covariance is None else np.abs(covariance.diagonal()) * (e @ e) / (len(w) - len(free))
    )
    t[which] = np.nan_to_num(np.abs(values) / np.sqrt(variances))
    return _Arma(terms, t, e)


def _white(model: _Arma) -> bool:
    """The Ljung-Box test, on up to ten lags. A series too short for it passes."""
    lags, used = min(10, len(model.residuals) // 4), np.count_nonzero(model.terms)
    if lags <= used:
        return True
    statistic = q_stat(acf(model.residuals, nlags=lags, fft=False)[1:], len(model.residuals))[0][-1]
    return bool(chdtrc(lags - used, statistic) > _SIGNIFICANT)

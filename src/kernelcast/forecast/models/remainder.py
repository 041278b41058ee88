"""What is left of a series once its drivers' linear effect, its wild periods and its seasons are taken out.

The papers' forecasters model this remainder. All of it is estimated for one series, when that is forecast.
"""

from dataclasses import dataclass, replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.forecast.models.outliers import tamed
from kernelcast.forecast.models.seasonal import Adjusted, adjust
from kernelcast.forecast.panel import Panel

LEAST_ROWS = 5
_MEMORY = 750  # rows read, or three of the longest season if that is more
_SHRINK = 2.0  # one over the prior variance of all the standardised effects together
_CLEARLY = 0.8  # the form that is not the usual one must cut the error to this share
_ROUNDING = 1e-10


@dataclass(frozen=True)
class Remainder:
    panel: Panel  # its values are the remainder, in logarithms where `logged`
    logged: Bools
    seasons: Adjusted
    effect: Floats  # (series, step): of the drivers to come
    multiplies: Bools  # (series,): whether that effect is the logarithm of a factor, or a term

    def restore(self, path: Floats) -> Floats:
        """A forecast of the remainder, (series, step), in the target's units. NaN for too short a series."""
        y = self.seasons.restore(_exp(path, self.logged[:, None]))
        multiplies = self.multiplies[:, None]
        y = np.where(multiplies, y * _exp(self.effect, multiplies), y + self.effect)
        return np.where(self.panel.lengths[:, None] >= LEAST_ROWS, y, np.nan)


def remainder(panel: Panel, future: Floats) -> Remainder:
    """Drivers multiply a positive series and trends are straight, unless the other form fits clearly better."""
    panel = panel.take(np.arange(len(panel)), most=max(_MEMORY, 3 * max(panel.seasons, default=1)))
    multiplies: Bools = np.zeros(len(panel), bool)
    ahead: Floats = np.zeros(future.shape[:2])
    if panel.columns:
        panel, ahead, multiplies = _net_of_drivers(panel, future)
    seasons = adjust(panel, future.shape[1], tamed(panel))
    y = seasons.values
    positive = np.minimum.reduceat(y, panel.offsets[:-1]) > 0
    logs = _log(y, positive[panel.owners])
    rough_logs = _roughness(logs, panel) * _exp(series_means(logs, panel), positive)
    logged = positive & (multiplies | (rough_logs < _CLEARLY * _roughness(y, panel)))
    rest = replace(panel, values=np.where(logged[panel.owners], logs, y))
    return Remainder(rest, logged, seasons, ahead, multiplies)


def series_means(values: Floats, panel: Panel) -> Floats:
    """The mean of each series' rows."""
    return (np.add.reduceat(values, panel.offsets[:-1]).T / panel.lengths).T


def changes(values: Floats, panel: Panel) -> Floats:
    """Each row less the one before it; zero for a series' first."""
    steps = np.diff(values, axis=0, prepend=values[:1])
    steps[panel.offsets[:-1]] = 0
    return steps


def driver_levels(panel: Panel, future: Floats, logged: Bools) -> tuple[Floats, Floats]:
    """The drivers, past and future, about their means. A `logged` series has its positive ones in logarithms.

    Under half its least past value, such a logarithm goes on as a straight line, so that zero has a value too.
    """
    floor = np.minimum.reduceat(panel.drivers, panel.offsets[:-1]) / 2
    logs = (floor > 0) & logged[:, None]
    past = _log(panel.drivers, logs[panel.owners])
    floor, logs = np.where(logs, floor, 1)[:, None], logs[:, None]
    ahead = np.where(logs, np.log(np.maximum(future, floor)) + np.minimum(future / floor - 1, 0), future)
    centre = series_means(past, panel)
    return past - centre[panel.owners], ahead - centre[:, None]


def _net_of_drivers(panel: Panel, future: Floats) -> tuple[Panel, Floats, Bools]:
    """The panel without its drivers' effect, that effect in the periods to come, and where it multiplies."""
    positive = np.minimum.reduceat(panel.filled, panel.offsets[:-1]) > 0
    logs = _log(panel.values, positive[panel.owners])
    factor, factor_ahead, log_error = _effects(panel, logs, future, positive)
    term, term_ahead, error = _effects(panel, panel.values, future, np.zeros_like(positive))
    size = _exp(series_means(_log(panel.filled, positive[panel.owners]), panel), positive)
    multiplies = positive & (error >= _CLEARLY * log_error * size)
    rows = multiplies[panel.owners]
    net = np.where(rows, panel.values * _exp(-factor, rows), panel.values - term)
    return replace(panel, values=net), np.where(multiplies[:, None], factor_ahead, term_ahead), multiplies


def _effects(panel: Panel, y: Floats, future: Floats, logged: Bools) -> tuple[Floats, Floats, Floats]:
    """The drivers' effect on y, past and future, and each series' mean absolute error.

    The change in y over one season is regressed on the drivers' changes and a constant. Nothing is centred,
    so drivers that grow with y share its trend between them.
    """
    past, ahead = driver_levels(panel, future, logged)
    rows = np.arange(len(y))
    before = rows - np.where(panel.lengths >= 2 * panel.season, panel.season, 1)[panel.owners]
    known = (before >= panel.offsets[panel.owners]) & ~np.isnan(y - y[np.maximum(before, 0)])
    before = np.where(known, before, rows)
    a = np.column_stack([past - past[before], known, np.nan_to_num(y - y[before])])
    share = np.maximum(series_means(known.astype(float), panel), 1e-9)
    size = np.sqrt(series_means(a**2, panel) / share[:, None])
    size[:, :-2] *= size[:, :-2] > _ROUNDING * series_means(np.abs(past), panel)
    inverse = np.divide(1, size, out=np.zeros_like(size), where=size > 0)
    a *= inverse[panel.owners]
    beta, noise = _robust_ridge(a, panel, share, (size[:, :-1] > 0).sum(axis=1))
    slopes = (beta * inverse[:, :-1] * size[:, -1:])[:, :-1]
    effect = np.einsum("ij,ij->i", past, slopes[panel.owners])
    return effect, np.einsum("ihj,ij->ih", ahead, slopes), noise * size[:, -1]


def _robust_ridge(a: Floats, panel: Panel, share: Floats, terms: Ints) -> tuple[Floats, Floats]:
    """For each series, the coefficients of a's last column on the others, and the mean absolute error.

    `share` of its rows and `terms` of its columns are not all zero. Rows have Huber's weights, coefficients
    shrink as far as the fit is noisy, and one that goes against its driver's sign is held at zero.
    """
    signs = np.array([column.sign for column in panel.columns] + [0])
    weights, noise, barred = (
        np.ones(len(a)),
        np.full(len(panel), 0.5),
        np.zeros((len(panel), len(signs)), bool),
    )
    for _ in range(5):
        gram = _grams(a, weights, panel.offsets)
        penalty = np.where(barred, 1e12, (_SHRINK * terms * noise**2 + 1e-9)[:, None])
        left = gram[:, :-1, :-1] + penalty[..., None] * np.eye(len(signs))
        beta = np.linalg.solve(left, gram[:, :-1, -1:])[..., 0]
        barred |= beta * signs < 0
        misses = np.abs(a[:, -1] - np.einsum("ij,ij->i", a[:, :-1], beta[panel.owners]))
        noise = series_means(misses, panel) / share
        weights = 1 / np.maximum(1, misses / (1.5 * noise[panel.owners] + 1e-12))
    return np.where(barred, 0, beta), noise


@jit
def _grams(a: Floats, weights: Floats, offsets: Ints) -> Floats:
    """A'WA for each series' rows."""
    k = a.shape[1]
    out = np.zeros((len(offsets) - 1, k, k))
    for i in range(len(out)):
        for t in range(offsets[i], offsets[i + 1]):
            for p in range(k):
                scaled = weights[t] * a[t, p]
                for q in range(k):
                    out[i, p, q] += scaled * a[t, q]
    return out


def _roughness(values: Floats, panel: Panel) -> Floats:
    """The mean distance of each series' steps from their mean."""
    steps = changes(values, panel)
    mean = series_means(steps, panel) * panel.lengths / np.maximum(panel.lengths - 1, 1)
    steps[panel.offsets[:-1]] = mean
    return series_means(np.abs(steps - mean[panel.owners]), panel)


def _log(values: Floats, where: Bools) -> Floats:
    return np.log(values, out=values.astype(float), where=where)


def _exp(values: Floats, where: Bools) -> Floats:
    return np.where(where, np.exp(np.clip(values, -200, 200)), values)

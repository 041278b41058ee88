"""The distribution of a model's errors, learned from its out-of-sample trials.

    error = spread * factors[step] * Q(Phi(g))

Q is the quantile function of the standardised errors, symmetric and pooled over series and steps.
g is Gaussian: across steps a sum of a random walk, a level and noise, and across series partly shared.
"""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri, stdtrit

from kernelcast.core.arrays import Floats
from kernelcast.core.stored import stored

_SCORES = np.linspace(-4, 4, 161)  # the values of g at which Q is tabulated
_MOST_ERRORS = 200_000
_GAUSSIAN = float(np.sqrt(np.pi / 2))  # its deviation, if its mean size is 1
_HANDICAP = 0.96  # the final model's errors over those of the one tried, which had less history
_FARTHEST = 30.0  # standardised error


@stored("errors")
class Errors:
    """The terms of the module's formula."""

    factors: Floats  # by step
    quantiles: Floats  # at _SCORES
    deviation: float  # the standardised errors' root mean square
    power: float  # errors grow as step^power
    walk: float  # the shares of g's variance
    level: float
    shared: float

    def quantile(self, probability: float) -> Floats:
        """The draw at that quantile."""
        return self._draws(ndtri(probability))

    def draw(self, rng: np.random.Generator, count: int, series: int) -> Floats:
        """(3, path, series, step): each draw as a standardised error, as g^2, and as a unit exponential."""
        g = np.sqrt(1 - self.shared) * self._scores(rng, (count, series))
        g += np.sqrt(self.shared) * self._scores(rng, (count, 1))
        return self._draws(g)

    def _draws(self, g: Floats) -> Floats:
        return np.stack([np.interp(g, _SCORES, self.quantiles), g * g, -log_ndtr(-g)])

    def _scores(self, rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
        steps = len(self.factors)
        walk = rng.standard_normal((*shape, steps)).cumsum(axis=-1) / np.sqrt(np.arange(1, steps + 1))
        noise = np.sqrt(max(0.0, 1 - self.walk - self.level)) * rng.standard_normal((*shape, steps))
        return np.sqrt(self.walk) * walk + np.sqrt(self.level) * rng.standard_normal((*shape, 1)) + noise


def calibrate(errors: Floats, spread: Floats) -> Errors:
    """From arrays of (series, origin, step), NaN where there was no trial."""
    stride = -(-errors.size // _MOST_ERRORS) or 1
    errors, spread = errors[::stride], spread[::stride]
    z = np.divide(errors, spread, out=np.full(errors.shape, np.nan), where=spread > 0)
    z = np.clip(z, -_FARTHEST, _FARTHEST)  # a shock after an exact fit must not set the scale
    known = ~np.isnan(z)
    if not known.any():
        return Errors(np.ones(z.shape[-1]), _usual(2), _GAUSSIAN, 0.5, 0.8, 0.0, 0.5)
    factors = _factors(z)
    u = np.clip(z / np.where(factors > 0, factors, 1), -_FARTHEST, _FARTHEST)
    walk, level, shared = _dependence(u)
    first = spread[..., :1]
    growth = np.divide(spread * factors, first, out=np.full(z.shape, np.nan), where=known & (first > 0))
    power = _slope(*_step_means(growth), prior=0.5)
    # Steps of one origin are partly one observation.
    count = known.any(axis=-1).sum() * (known.sum() / known.any(axis=-1).sum()) ** (1 - walk - level)
    factors = factors * _tempering(float(factors.mean()), count)
    deviation = float(
        np.sqrt((count * np.minimum(np.square(u[known]), 100).mean() + 10 * _GAUSSIAN**2) / (count + 10))
    )
    quantiles = _quantiles(u[known], count)
    return Errors(factors, quantiles, deviation, float(np.clip(power, 0, 1)), walk, level, shared)


def _factors(z: Floats) -> Floats:
    """Each step's mean size of error, drawn towards a power law as far as its errors are few."""
    size = np.abs(z)
    if (missed := size[size > 0]).size:
        size = np.minimum(size, min(np.quantile(missed, [0.98, 0.8]) * [2, 8]))
    means, counts = _step_means(size)
    steps = np.arange(1.0, len(means) + 1)
    law = steps ** _slope(means, counts, prior=0.0)
    law *= (means @ counts) / (law @ counts)
    return (counts * means + 100 * law) / (counts + 100)


def _tempering(factor: float, count: float) -> float:
    """Draws a factor from `count` errors towards 1, the model's own guess: a small one harder, as it may be luck."""
    if factor > 1:
        return factor ** (-4 / (count + 4))
    return min((factor + 1e-300) ** (-15 / (count + 15)), 1.6)


def _step_means(values: Floats) -> tuple[Floats, Floats]:
    counts = (~np.isnan(values)).sum(axis=(0, 1))
    return np.nansum(values, axis=(0, 1)) / np.maximum(counts, 1), counts


def _slope(means: Floats, counts: Floats, prior: float) -> float:
    """Of log mean on log step, drawn towards `prior`."""
    use = means > 0
    if not use.any():
        return prior
    x, y, weights = np.log(np.flatnonzero(use) + 1.0), np.log(means[use]), counts[use]
    x = x - np.average(x, weights=weights)
    return float((weights @ (x * y) + 20 * prior) / (weights @ (x * x) + 20))


def _usual(count: float) -> Floats:
    """The quantiles of forecast errors at large, Student's t with 4 degrees, widened for a size from `count` errors."""
    return 1.12 * (1 + 1.5 / count) * np.clip(stdtrit(4, ndtr(_SCORES)), -12, 12)


def _quantiles(u: Floats, count: float) -> Floats:
    """The errors' own quantiles where they are many, and the usual ones where they are few.

    A few origins share their luck, so a bias in them widens the band but does not move it.
    """
    own, trust = np.quantile(np.concatenate([u, -u]), ndtr(_SCORES)), count / (count + 100)
    return trust * _HANDICAP * own + (1 - trust) * _usual(count)


def _dependence(u: Floats) -> tuple[float, float, float]:
    """The shares of the random walk, the level and the part that all series share, from rank correlations."""
    known = ~np.isnan(u)
    g: Floats = np.zeros(u.shape)
    values = np.sort(u[known])
    ranks = (np.searchsorted(values, u[known]) + np.searchsorted(values, u[known], "right")) / 2
    g[known] = ndtri(ranks / len(values))
    g /= np.sqrt(np.mean(np.square(g[known]))) or 1
    sums, counts = g.sum(axis=0), known.sum(axis=0)
    shared = (np.square(sums).sum() - np.square(g).sum()) / max((counts * (counts - 1)).sum(), 1)
    steps = np.unique(np.linspace(0, u.shape[-1] - 1, 60).astype(int))
    g, seen = g[..., steps].reshape(-1, len(steps)), known[..., steps].reshape(-1, len(steps)).astype(float)
    i, j = np.triu_indices(len(steps), 1)
    pairs = (seen.T @ seen)[i, j]
    r = (g.T @ g)[i, j] / np.maximum(pairs, 1)
    walked = np.sqrt((steps[i] + 1) / (steps[j] + 1))
    walk, level = (grid.ravel() for grid in np.meshgrid(*[np.linspace(0, 1, 21)] * 2))
    misfit = np.square(walk[:, None] * walked + level[:, None] - r) @ pairs + 2 * (
        (walk - 0.6) ** 2 + level**2
    )
    best = np.argmin(np.where((walk + level <= 1) & (walk + level > 0), misfit, np.inf))
    return float(walk[best]), float(level[best]), float(np.clip(shared, 0, 0.95))

"""The regression z = X b + u for a sheet of series, solved robustly under one kind of noise u."""

from dataclasses import dataclass, replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.forecast.models.regression.bayes import Normal, Posterior, Prior, times, update
from kernelcast.forecast.models.regression.noise import Noise, find_breaks
from kernelcast.forecast.models.regression.sheet import Target, mean_where

_SLIGHT = 0.1  # of the larger prior variances
_EXACT = 1e-7  # the least noise, relative to the target's size


@dataclass(frozen=True)
class Problem:
    columns: Floats  # (series, row, column)
    target: Target
    signs: Ints  # (column,)
    weights: Floats  # (series, row)
    limit: Floats  # (series, 1): the standard deviations from which an error counts as an outlier
    breaks: Bools  # (series, row): where the level starts afresh
    start: Floats | None = None  # rough coefficients, by which outliers are first told

    def surveyed(self, noise: Noise, prior: Prior, width: int) -> "Problem":
        """With what a rough fit shows: a start, and the breaks that have lasted `width` rows.

        That fit leaves at their mean the coefficients, other than the trend's, that the prior all but fixes.
        """
        free = prior.variance >= _SLIGHT * np.quantile(prior.variance, 0.8)
        free[0] = True
        left = replace(self.target, z=self.target.z - self.columns @ (prior.mean * ~free))
        rough = replace(
            self, columns=self.columns.compress(free, axis=2), target=left, signs=self.signs[free]
        )
        belief = Prior(prior.mean[free], prior.variance[free]).normal(len(left.z))
        start = np.tile(prior.mean, (len(left.z), 1))
        start[:, free] = rough.whitened(noise).solve(belief, 1).posterior.mean
        breaks = find_breaks(left.z - times(rough.columns, start[:, free]), width)
        return replace(self, breaks=breaks & ~self.target.sparse, start=start)

    def whitened(self, noise: Noise) -> "Whitened":
        known = self.target.known
        gains = noise.gains(known, self.breaks)
        z = noise.surprises(np.where(known, self.target.z, 0)[:, :, None], gains)[:, :, 0]
        weights = self.weights * (known & (known.cumsum(axis=1) > 1) & ~self.breaks)
        return Whitened(self, noise, gains, noise.surprises(self.columns, gains), z, weights)


@dataclass(frozen=True)
class Solution:
    posterior: Posterior
    errors: Floats  # (series, row), whitened
    sigma: Floats  # (series, 1): their standard deviation


@dataclass(frozen=True)
class Whitened:
    """The problem with independent errors: x and z are the surprises of the columns and of the target."""

    problem: Problem
    noise: Noise
    gains: Floats
    x: Floats
    z: Floats
    weights: Floats  # zero where z is unknown, and for a row that sets the level

    def solve(self, prior: Normal, rounds: int) -> Solution:
        """Outliers, coefficients and the noise's size, each in turn."""
        start = self.problem.start
        errors = self.z - times(self.x, prior.mean if start is None else start)
        sigma = self.scale(errors)
        if start is None:  # errors from the prior alone are too large, and say nothing of outliers
            errors, sigma = 0 * errors, sigma / 2
        for _ in range(rounds):
            posterior = update(prior, *self.moments(errors, sigma), self.problem.signs)
            errors = self.z - times(self.x, posterior.mean)
            sigma = self.scale(errors, sigma**2 * posterior.strain[:, None])
        return Solution(posterior, errors, sigma)

    def moments(self, errors: Floats, sigma: Floats) -> tuple[Floats, Floats]:
        """X'WX and X'Wz. A row's weight is full within the limit, and beyond it falls as its error's square."""
        root = np.sqrt(self.weights) / np.maximum(np.abs(errors) / self.problem.limit, sigma)
        x = self.x * root[:, :, None]
        return x.mT @ x, times(x.mT, root * self.z)

    def scale(self, errors: Floats, taken: Floats | float = 0.0) -> Floats:
        """The errors' standard deviation, little moved by outliers. A fit has `taken` some of their squares."""
        most = 1.25 * np.maximum(self.problem.limit, 2) * mean_where(np.abs(errors), self.weights)
        squares = (self.weights * np.square(np.minimum(np.abs(errors), most))).sum(axis=1, keepdims=True)
        return np.sqrt((squares + taken) / np.maximum(self.weights.sum(axis=1, keepdims=True), 1) + _EXACT**2)

    def evidence(self, solution: Solution) -> Floats:
        """(series,): the log likelihood that gives those row weights, with the coefficients integrated out."""
        squares, bend = np.square(solution.errors / solution.sigma), np.maximum(self.problem.limit, 2) ** 2
        loss = np.minimum(squares, bend) + bend * np.log(np.maximum(squares / bend, 1))
        loss += np.log(self.gains[:, :, 2] * solution.sigma**2)
        return -(self.weights * loss).sum(axis=1) / 2 - solution.posterior.cost

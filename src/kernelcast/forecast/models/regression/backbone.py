"""The linear backbone: z = X b + u for each series, averaged over beliefs about b and kinds of noise u."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import softmax

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.bayes import Normal, Posterior, Prior, update
from kernelcast.forecast.models.regression.noise import Noise, echo
from kernelcast.forecast.models.regression.sheet import Target, mean_where
from kernelcast.forecast.models.regression.terms import Design, Terms

_HUBER = 2.0
_TEMPER = 0.5  # the power of the evidence in the weights: no candidate is the truth
_BASE_ODDS = 3.0  # the log of the prior odds on unit elasticity, where there is a base
_BASE_TOTAL = 0.2  # the prior standard deviation of the elasticity to the whole base
_BASE_LAG = 0.2
_BASE_SPLIT = 1.0
_BASE_DRIFT = 0.01  # and that of the growth in a cycle that the base does not explain
_EXACT = 1e-7  # the least noise, relative to the target's size


@dataclass(frozen=True)
class Whitened:
    """A regression whose errors are independent: the surprises of the design and of the target."""

    x: Floats  # (series, row, column)
    z: Floats
    gains: Floats
    weights: Floats  # by age; zero where z is unknown, and for the row that sets the level
    limit: Floats  # (series, 1): in standard deviations, where an error starts to count as an outlier

    @classmethod
    def of(cls, columns: Floats, target: Target, noise: Noise, fading: Floats) -> "Whitened":
        gains = noise.gains(target.known)
        z = noise.surprises(np.nan_to_num(target.z)[:, :, None], gains)[:, :, 0]
        weights = fading * (target.known & (target.known.cumsum(axis=1) > 1))
        return cls(noise.surprises(columns, gains), z, gains, weights, np.where(target.sparse, 1e3, _HUBER))

    def errors(self, coefficients: Floats) -> Floats:
        return self.z - (self.x @ coefficients[:, :, None])[:, :, 0]

    def trust(self, errors: Floats, sigma: Floats) -> Floats:
        """Row weights: full within the limit, and beyond it falling as the error's square."""
        return self.weights / np.maximum(np.square(errors / (self.limit * sigma)), 1)

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """X'WX and X'Wz."""
        weighted = (self.x * weights[:, :, None]).transpose(0, 2, 1)
        return weighted @ self.x, (weighted @ self.z[:, :, None])[:, :, 0]

    def scale(self, errors: Floats, taken: Floats | float = 0.0) -> Floats:
        """(series, 1): the errors' standard deviation, little moved by outliers. A fit has `taken` some variance."""
        count = np.maximum(self.weights.sum(axis=1, keepdims=True), 1e-9)
        rough = 1.25 * mean_where(np.abs(errors), self.weights)
        variance = mean_where(
            np.minimum(np.square(errors), np.square(1.25 * self.limit * rough)), self.weights
        )
        return np.sqrt(variance + taken / count + _EXACT**2)

    def likelihood(self, errors: Floats, sigma: Floats) -> Floats:
        """(series,): the log likelihood whose row weights are `trust`."""
        squares, bend = np.square(errors / sigma), np.square(self.limit)
        loss = np.minimum(squares, bend) + bend * np.log(np.maximum(squares / bend, 1))
        return -(self.weights * (loss + np.log(self.gains[:, :, 2] * sigma**2))).sum(axis=1) / 2

    def solve(self, prior: Normal, signs: Ints, rounds: int) -> "Solution":
        """Coefficients, noise and outliers, each in turn."""
        errors, weights = self.errors(prior.mean), self.weights
        sigma = 0.7 * self.scale(errors)
        for _ in range(rounds):
            gram, moment = self.moments(weights / sigma**2)
            posterior = update(prior, gram, moment, signs)
            errors = self.errors(posterior.mean)
            sigma = self.scale(errors, sigma**2 * posterior.strain[:, None])
            weights = self.trust(errors, sigma)
        return Solution(posterior, errors, sigma, self.likelihood(errors, sigma) - posterior.cost)


@dataclass(frozen=True)
class Solution:
    posterior: Posterior
    errors: Floats
    sigma: Floats
    evidence: Floats


@dataclass(frozen=True)
class Path:
    """The backbone's forecasts, in z. History gets them too, from origins one horizon apart."""

    centre: Floats  # (series, row)
    effect: Floats  # the drivers' part of the centre
    unsigned: Floats  # that of the drivers with no declared sign
    state: Floats  # the noise's part
    season: Floats
    sigma: Floats  # (series, 1): the standard deviation one step ahead
    variance: Floats  # (series, step): of the noise to come
    doubt: Floats  # (series, step): the variance that comes from not knowing the coefficients


@stored("backbone")
class Backbone:
    terms: Terms
    prior: Prior
    noises: tuple[Noise, ...]
    memory: float  # the age in rows at which a row's weight has fallen by e
    rounds: int
    echoes: tuple[int, ...]

    def fading(self, rows: int, past: int) -> Floats:
        return np.exp(np.minimum(np.arange(rows) + 1 - past, 0) / self.memory)

    def signs(self, design: Design) -> Ints:
        return np.append(self.terms.signs, 0)[design.drivers]

    def path(self, design: Design, target: Target, shares: Floats, steps: Floats, past: int) -> Path:
        """The candidates' paths, averaged by their evidence. `shares` says what each series' tax base is."""
        free = self.prior.normal(len(shares))
        beliefs = [(free, np.zeros(len(shares)))]
        if shares.any():
            beliefs.append(
                (self._based(free, design, shares), np.where(shares.any(axis=1), _BASE_ODDS, -np.inf))
            )
        paths, scores = [], []
        for noise in self.noises:
            white = Whitened.of(design.columns, target, noise, self.fading(len(steps), past))
            for belief, odds in beliefs:
                solution = white.solve(belief, self.signs(design), self.rounds)
                paths.append(vars(self._follow(design, target, noise, white, solution, steps, past)))
                scores.append(_TEMPER * (solution.evidence + odds))
        weights = softmax(scores, axis=0)[:, :, None]
        return Path(
            **{name: sum(w * path[name] for w, path in zip(weights, paths, strict=True)) for name in paths[0]}
        )

    def _based(self, free: Normal, design: Design, shares: Floats) -> Normal:
        """The belief that the target follows its base: elasticities that sum to about 1, and little other growth.

        How the sum is split between the base's drivers has the covariance of a flat Dirichlet distribution.
        """
        used, lagged = self.terms.used, self.terms.lagged
        now, before = np.zeros((2, *free.mean.shape))
        now[:, design.first : design.first + len(used)] = shares[:, used]
        before[:, design.first + len(used) :][:, : len(lagged)] = shares[:, lagged]
        other = np.pad(shares, ((0, 0), (0, 1)))[:, design.drivers] == 0
        other[:, 0] = False
        outer = now[:, :, None] * now[:, None, :]
        split = (now[:, :, None] * np.eye(now.shape[1]) - outer) / ((shares > 0).sum(axis=1) + 1)[
            :, None, None
        ]
        covariance = free.covariance * other[:, :, None] + _BASE_SPLIT * split + _BASE_TOTAL**2 * outer
        delay = before - now
        covariance += _BASE_LAG**2 * delay[:, :, None] * delay[:, None, :]
        covariance[:, 0, 0] = (_BASE_DRIFT / (self.echoes[0] if self.echoes else 1)) ** 2
        return Normal(free.mean * other + now, covariance)

    def _follow(
        self,
        design: Design,
        target: Target,
        noise: Noise,
        white: Whitened,
        solution: Solution,
        steps: Floats,
        past: int,
    ) -> Path:
        b, variance = solution.posterior.mean, white.gains[:, :, 2]
        driven = design.drivers >= 0
        masks = np.column_stack([np.ones_like(driven), driven, driven & (self.signs(design) == 0)])
        fit, effect, unsigned = np.moveaxis(design.columns @ (b[:, :, None] * masks), 2, 0)

        settled = np.minimum(variance, variance[:, past - 1, None])
        left, push = solution.errors * np.sqrt(settled) * (white.weights > 0), np.zeros_like(fit)
        for m in self.echoes:
            heard = echo(left, white.weights, m)
            left = left - heard
            push += heard[:, np.maximum(np.arange(len(steps)) - steps // m * m, 0)]
        sigma = solution.sigma * np.where(target.sparse, 1e3, 1)
        state = noise.project(target.z - fit, push, white.gains, sigma[:, 0], steps)

        ahead = white.x[:, past:]
        doubt = ((ahead @ solution.posterior.covariance) * ahead).sum(axis=2) * variance[:, past:]
        one_step = solution.sigma * np.sqrt(noise.gains(np.ones((1, 50), bool))[0, -1, 2])
        level = mean_where(target.z - fit, target.known)
        return Path(
            fit + state,
            effect,
            unsigned,
            state - level,
            fit - effect - b[:, :1] * design.columns[:, :, 0],
            one_step,
            solution.sigma**2 * variance[:, past:],
            doubt,
        )

"""The linear backbone: each series' regression, averaged over kinds of noise and beliefs about its coefficients."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.forecast.models.regression.bayes import Normal, Prior
from kernelcast.forecast.models.regression.noise import Noise, echo
from kernelcast.forecast.models.regression.problem import Problem, Solution, Whitened
from kernelcast.forecast.models.regression.sheet import Target, mean_where
from kernelcast.forecast.models.regression.terms import Design, Terms

_TEMPER = 0.5  # the power of the evidence in the weights: no candidate is the truth
_RECORD = 8.0  # or, where periods are short, the power of one over the mean error
_SETTLED_ODDS = -3.0  # log prior odds on a level that hardly moves, which trending drivers can feign
_BASE_ODDS = 1.5  # and on unit elasticity, where there is a base,
_CHOICE_ODDS = 3.0  # plus this times log k: the free belief has had its pick of k drivers
# Prior standard deviations under unit elasticity:
_BASE_TOTAL = 0.05  # of the elasticity to the whole base,
_BASE_DELAY = 0.2  # of the part of it that comes a period late,
_BASE_DRIFT = 0.01  # and of the growth in a cycle that the base does not explain


@dataclass(frozen=True)
class Path:
    """The backbone's forecasts, in z. History gets them too, from origins one horizon apart."""

    centre: Floats  # (series, row)
    effect: Floats  # the drivers' part of the centre
    unsigned: Floats  # that of the drivers with no declared sign
    state: Floats  # the noise's part, about its mean
    sigma: Floats  # (series, 1): the standard deviation one step ahead
    variance: Floats  # (series, step): of the noise to come
    doubt: Floats  # (series, step): the variance that comes from not knowing the coefficients
    based: Floats  # (series, 1): the weight of unit elasticity


@stored("regression-backbone")
class Backbone:
    terms: Terms
    logs: bool  # whether positive targets are taken in logarithms
    prior: Prior
    noises: tuple[Noise, ...]
    memory: float  # the age in rows at which a row's weight has fallen by e

    def pose(self, design: Design, target: Target) -> Problem:
        """The regression of a sheet, surveyed under the first noise."""
        fading = np.exp(np.minimum(design.columns[0, :, 0], 0) / self.memory)
        usual = 1 + design.columns @ (self.prior.mean * (design.drivers >= 0))
        weights = fading / np.where(target.sparse, usual.clip(0.3, 10), 1)  # counts vary as their mean
        limit = np.where(target.sparse, 1e3, 1.2 if self.terms.fast else 2.0)
        signs = np.append(self.terms.signs, 0)[design.drivers]
        problem = Problem(design.columns, target, signs, weights, limit, np.zeros_like(target.known))
        lasting = int(np.clip(self.terms.calendar.season, 7 if self.terms.fast else 2, 7))
        return problem.surveyed(self.noises[0], self.prior, lasting)

    def path(self, design: Design, target: Target, shares: Floats, steps: Ints) -> Path:
        """The candidates' paths, averaged. `shares` says what each series' tax base is."""
        problem, free = self.pose(design, target), self.prior.normal(len(shares))
        beliefs = [(free, np.zeros(len(shares)))]
        if shares.any():
            size = (shares > 0).sum(axis=1)
            odds = np.where(size > 0, _BASE_ODDS + _CHOICE_ODDS * np.log(np.maximum(size, 1)), -np.inf)
            beliefs.append((self._unit_elasticity(free, design, shares), odds))
        paths, scores = [], []
        for noise in self.noises:
            white = problem.whitened(noise)
            for belief, odds in beliefs:
                solution = white.solve(belief, 1 if self.terms.fast else 2)
                paths.append(self._follow(design, white, solution, steps, belief is not free))
                scores.append(self._score(white, solution, paths[-1], steps, odds))
        weights = np.exp(scores - np.max(scores, axis=0))[:, :, None]
        weights /= weights.sum(axis=0)
        parts = zip(*(vars(path).values() for path in paths), strict=True)
        return Path(*((weights * np.array(part)).sum(axis=0) for part in parts))

    def _score(self, white: Whitened, solution: Solution, path: Path, steps: Ints, odds: Floats) -> Floats:
        """A candidate's log weight: its tempered evidence, or where periods are short its record over the horizon.

        Many short periods make the evidence certain of whichever noise is best one step ahead.
        """
        if not self.terms.fast:
            feigned = white.noise.settled and not self.terms.steady.all()
            return _TEMPER * (white.evidence(solution) + odds + _SETTLED_ODDS * feigned)
        target = white.problem.target
        forecast = white.weights * (target.known.cumsum(axis=1) > steps + 1)
        return -_RECORD * np.log(mean_where(np.abs(target.z - path.centre), forecast)[:, 0] + 1e-9)

    def _unit_elasticity(self, free: Normal, design: Design, shares: Floats) -> Normal:
        """The belief that the target follows its base: elasticities that sum to about 1, and little other growth.

        Their split between the base's k drivers has twice the covariance of a flat Dirichlet distribution,
        2 (diag(s) - s s') / (k + 1), so a dozen collinear drivers keep nearly equal shares.
        """
        share = np.pad(shares, ((0, 0), (0, 1)))[:, design.drivers]
        now, before = share * (design.lags == 0), share * (design.lags == 1)
        other = share == 0
        other[:, 0] = False
        split = now[:, :, None] * np.eye(now.shape[1]) - _outer(now)
        covariance = free.covariance * other[:, :, None] + _BASE_TOTAL**2 * _outer(now)
        covariance += 2 * split / ((shares > 0).sum(axis=1) + 1)[:, None, None]
        covariance += _BASE_DELAY**2 * _outer(before - now * np.isin(design.drivers, self.terms.lagged))
        covariance[:, 0, 0] = (_BASE_DRIFT / self.terms.calendar.season) ** 2
        return Normal(free.mean * other + now, covariance)

    def _follow(self, design: Design, white: Whitened, solution: Solution, steps: Ints, based: bool) -> Path:
        """One candidate's path. Where periods are short, the trend is held flat from each origin."""
        b, target, unsigned = solution.posterior.mean, white.problem.target, white.problem.signs == 0
        driven = design.drivers >= 0
        masks = np.column_stack([np.ones_like(driven), driven, driven & unsigned])
        fit, effect, free_effect = np.moveaxis(design.columns @ (b[:, :, None] * masks), 2, 0)
        left, variance = target.z - fit, white.gains[:, :, 2]
        wild = np.where(target.sparse, np.inf, solution.sigma)[:, 0]
        state = white.noise.project(left, self._echoes(white, solution, steps), white.gains, wild, steps)

        ahead = white.x[:, design.past :] * unsigned
        doubt = ((ahead @ solution.posterior.covariance) * ahead).sum(axis=2) if ahead.size else 0.0
        return Path(
            centre=fit + state - self.terms.fast * b[:, :1] * (steps + 1),
            effect=effect,
            unsigned=free_effect,
            state=state - mean_where(left, target.known),
            sigma=solution.sigma * white.noise.step,
            variance=solution.sigma**2 * variance[:, design.past :],
            doubt=np.maximum(doubt, 0) * variance[:, design.past :],
            based=np.full((len(b), 1), based),
        )

    def _echoes(self, white: Whitened, solution: Solution, steps: Ints) -> Floats:
        """The surprise to expect at each row from those of earlier cycles, as known at the row's origin."""
        left = solution.errors * white.noise.step * (white.weights > 0)
        push, weights = np.zeros_like(left), white.weights * ~white.problem.target.sparse
        for season in self.terms.calendar.seasons:
            m = 364 if season == 365 else season  # the same day of the week
            heard = echo(left, weights, m, 3.0 if self.terms.fast else 1.0)
            left = left - heard
            push += heard[:, np.maximum(np.arange(len(steps)) - steps // m * m, 0)]
        return push


def _outer(v: Floats) -> Floats:
    return v[:, :, None] * v[:, None, :]

"""The backbone's prior: how it starts, what a sample of series teaches it, and what that lets it pin."""

from dataclasses import replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats
from kernelcast.forecast.models.regression.backbone import Backbone
from kernelcast.forecast.models.regression.bayes import Prior
from kernelcast.forecast.models.regression.problem import Whitened
from kernelcast.forecast.models.regression.sheet import Target, mean_where
from kernelcast.forecast.models.regression.terms import Design, Terms

_LAX = 0.4  # errors are judged this much smaller here: a yearly holiday is an outlier until it is learned
_LEAP = 4.0  # in a driver's mean surprises
_OWN = 0.5  # the least say that a series must have in a calendar coefficient to be worth asking


def learn_prior(backbone: Backbone, design: Design, target: Target) -> tuple[Prior, Floats]:
    """The prior that these series teach, and the precision of their data.

    A driver that is not steady is suspect, and must also show its effect in changes from one cycle to the next.
    Else one with a season of its own could take the credit for a season that has moved.
    """
    terms, wide = backbone.terms, wide_prior(backbone.terms, design, target)
    white = backbone.pose(design, target).whitened(backbone.noises[0])
    solution = white.solve(backbone.prior.normal(len(white.z)), 1)
    sigma = np.maximum(solution.sigma, 0.1 * solution.sigma.mean())  # no one series dictates the prior
    suspect = np.append(~terms.steady, False)[design.drivers]
    white = replace(white, weights=white.weights * _ordinary(white, design, suspect))
    gram, moment = white.moments(_LAX * solution.errors, sigma)
    prior = wide.learn(gram, moment, design.groups, suspect)
    m = terms.calendar.season
    if suspect.any() and not terms.fast and m > 1 and design.past > 3 * m:
        x, z, errors = (part[:, m:] - part[:, :-m] for part in (white.x, white.z, solution.errors))
        cycles = replace(white, x=x, z=z, weights=np.minimum(white.weights[:, m:], white.weights[:, :-m]))
        again = wide.learn(*cycles.moments(_LAX * errors, np.sqrt(2) * sigma), design.groups, suspect)
        prior = Prior(prior.mean, np.minimum(prior.variance, np.where(suspect, again.variance, np.inf)))
    return prior, gram


def _ordinary(white: Whitened, design: Design, suspect: Bools) -> Floats:
    """Row weights that fall where a smooth, suspect driver leaps, so that one shock cannot prove its effect.

    A driver that moves only in steps, such as a tax rate, has nothing else to show, and is not judged so.
    """
    moving = (np.diff(design.columns, axis=1) != 0).mean(axis=(0, 1)) > 0.3
    size = np.abs(white.x[:, :, suspect & moving])
    usual = _LEAP * mean_where(size, white.weights[:, :, None]) + 1e-12
    return (size / usual).max(axis=2, initial=1) ** -2


def pinned(backbone: Backbone, design: Design, gram: Floats) -> Backbone:
    """With the calendar's columns in which series hardly differ summed into one, which saves most of the work."""
    prior, terms = backbone.prior, backbone.terms
    dated = (design.drivers < 0) & (design.groups > 0)
    say = 1 - 1 / (1 + prior.variance * np.einsum("ijj->j", gram) / len(gram))
    least = _OWN if prior.mean.any() else _OWN / 2  # with no panel to speak for it, a pinned term is lost
    shared = dated & (np.bincount(design.groups, say) < least * np.bincount(design.groups))[design.groups]
    if not shared.any():
        return backbone
    calendar = replace(terms.calendar, pinned=np.where(shared, prior.mean, np.nan)[dated])
    at = 1 + (dated & ~shared).sum()
    prior = Prior(np.insert(prior.mean[~shared], at, 1), np.insert(prior.variance[~shared], at, 0))
    return replace(backbone, terms=replace(terms, calendar=calendar), prior=prior)


def wide_prior(terms: Terms, design: Design, target: Target) -> Prior:
    """A prior under which a driver or the trend could explain all that the target does, and another term a part."""
    spread = mean_where(np.square(target.z - mean_where(target.z, target.known)), target.known).mean() + 1e-12
    sizes = np.append(terms.sizes, 0.6)[design.drivers]  # the last is that of a calendar's column
    variance = spread * np.where(design.lags == 0, 1.0, 0.1) / sizes**2
    variance[0] = 12 * spread / design.past**2
    return Prior(np.zeros_like(variance), variance)

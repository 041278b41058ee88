"""One Bayesian regression a series, all at once, and the prior that the series teach each other."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored

_ROUNDS = 5
_DOUBT = 0.5  # how many observations the hyperprior of a variance counts for
_SUSPECT = 2.0  # or for a `suspect` column, which must then pass t = 3 rather than t = 2
_FLOOR = 0.3  # where it puts that variance, in sampling variances


@dataclass(frozen=True)
class Normal:
    """A belief about each series' coefficients. The covariance may be singular."""

    mean: Floats  # (series, column)
    covariance: Floats  # (series, column, column)


@dataclass(frozen=True)
class Posterior:
    mean: Floats
    system: Floats  # I + V G, for the prior covariance V and the data's precision G
    prior: Normal
    strain: Floats  # (series,): the squared distance of the mean from the prior's, in prior variances

    @property
    def covariance(self) -> Floats:
        return np.linalg.solve(self.system, self.prior.covariance)

    @property
    def cost(self) -> Floats:
        """What the coefficients take from the log evidence."""
        return (self.strain + np.linalg.slogdet(self.system)[1]) / 2


def update(prior: Normal, gram: Floats, moment: Floats, signs: Ints) -> Posterior:
    """b = m + (I + V G)^-1 V (X'z - G m). A coefficient that goes against its sign is held at zero."""
    while True:
        system = prior.covariance @ gram + np.eye(gram.shape[1])
        pull = moment - times(gram, prior.mean)
        shift = np.linalg.solve(system, times(prior.covariance, pull)[:, :, None])[:, :, 0]
        held = np.einsum("ijj->ij", prior.covariance) == 0
        mean = np.where(held, prior.mean, prior.mean + shift)
        free = mean * signs >= 0
        if (free | np.isnan(mean)).all():
            strain = (shift * (pull - times(gram, shift))).sum(axis=1)
            return Posterior(mean, system, prior, np.maximum(strain, 0))
        prior = Normal(prior.mean * free, prior.covariance * free[:, :, None] * free[:, None, :])


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each series' matrix times its vector."""
    return (matrices @ vectors[:, :, None])[:, :, 0]


@stored("regression-prior")
class Prior:
    """Each coefficient's mean over the series, and its variance between them."""

    mean: Floats
    variance: Floats

    def normal(self, count: int) -> Normal:
        return Normal(np.tile(self.mean, (count, 1)), np.tile(np.diag(self.variance), (count, 1, 1)))

    def learn(self, gram: Floats, moment: Floats, groups: Ints, suspect: Bools) -> "Prior":
        """The prior that the series' data make likely, starting from this wide one.

        MacKay's update, v = sum b^2 / sum (share of b that the data fix), over each group of columns. A column
        that explains nothing ends with almost no variance, and a strong one is left almost free.
        """
        count, width = moment.shape
        sampling = 1 / (np.einsum("ijj->j", gram) / count + 1 / self.variance)
        sizes = np.bincount(groups)
        doubt = np.where(np.bincount(groups, suspect) > 0, _SUSPECT, _DOUBT)

        def revised(squares: Floats, fixed: Floats, floor: Floats) -> Floats:
            top = np.bincount(groups, squares) + _DOUBT * _FLOOR * np.bincount(groups, floor) / sizes
            return (top / (np.bincount(groups, fixed) + doubt))[groups]

        own, shared = self.variance, self.variance * (count >= 3)
        for _ in range(_ROUNDS):
            inverse = np.linalg.inv(gram * own + np.eye(width))
            precision, pull = inverse @ gram, times(inverse, moment)
            total = precision.sum(axis=0)
            pooled = np.linalg.inv(total * shared + np.eye(width))
            mean = shared * (pooled @ pull.sum(axis=0))
            shifts = own * (pull - precision @ mean)
            new = revised(np.square(shifts).sum(axis=0), own * np.diag(total), sampling)
            own = new * np.clip(new / own, 0.5, 1)  # falls are slow to converge, so they are doubled
            shared = revised(mean**2, 1 - np.diag(pooled), sampling / count) * (count >= 3)
        return Prior(mean, own)

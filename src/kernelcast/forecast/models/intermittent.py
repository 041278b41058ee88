"""Demand that is mostly zero: the chance of a sale times its size, as Teunter, Syntetos and Babai (2011) have it."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Model, Prediction
from kernelcast.forecast.panel import Panel
from kernelcast.solvers.ridge import ridge

_DISCOUNTS = np.array([0.8, 0.87, 0.93, 0.985])  # the weight of a period against the next one


@dataclass(frozen=True)
class Demand:
    """For each series, what a period to come holds."""

    chance: Floats  # that it is not zero
    mean: Floats
    age: Floats  # the periods since the first sale

    @property
    def size(self) -> Floats:
        """Of a sale."""
        return self.mean / np.maximum(self.chance, 1e-300)

    @property
    def median(self) -> Floats:
        """Zero up to an even chance; then the right quantile of sizes spread evenly about their mean."""
        return self.size * (2 - 1 / np.maximum(self.chance, 0.5))

    @property
    def spread(self) -> Floats:
        """Half the deviation of demand whose sizes are exponential."""
        return np.abs(self.mean) * np.sqrt(2 / np.maximum(self.chance, 1e-9) - 1) / 2


def demand(y: Floats, offsets: Ints, discounts: Floats = _DISCOUNTS) -> Demand:
    """Discounted means of whether there was a sale and, at the discount's square, of the sales' sizes.

    The discounts are averaged by their squared errors, on which forecasting nothing but zeros does not win.
    Unknown periods are passed over.
    """
    chance, mean = np.zeros((2, len(offsets) - 1))
    _demand(y, offsets, discounts, chance, mean)
    first = np.minimum.reduceat(np.where(np.abs(y) > 0, np.arange(len(y)), len(y)), offsets[:-1])
    return Demand(chance, mean, np.maximum(offsets[1:] - first, 0))


@jit
def _demand(y: Floats, offsets: Ints, discounts: Floats, chance: Floats, mean: Floats) -> None:
    p, z, loss = np.zeros(len(discounts)), np.zeros(len(discounts)), np.zeros(len(discounts))
    for i in range(len(mean)):
        least, total = np.inf, 0.0
        for k in range(len(discounts)):
            p[k], z[k], loss[k] = 0.0, 0.0, 1e-300
            periods, sales = 0.0, 0.0
            for t in range(offsets[i], offsets[i + 1]):
                if np.isnan(y[t]):
                    continue
                loss[k] += (y[t] - p[k] * z[k]) ** 2
                periods = discounts[k] * periods + 1
                p[k] += ((y[t] != 0) - p[k]) / periods
                if y[t] != 0:
                    sales = discounts[k] ** 2 * sales + 1
                    z[k] += (y[t] - z[k]) / sales
            least = min(least, loss[k])
        for k in range(len(discounts)):
            weight = (least / loss[k]) ** ((offsets[i + 1] - offsets[i]) / 4)
            chance[i] += weight * p[k]
            mean[i] += weight * p[k] * z[k]
            total += weight
        chance[i] /= total
        mean[i] /= total


@stored("credibility")
class Credibility:
    """A few sales say less about a series than they seem to, and a new product sells more than its past.

        mean <- own * mean + min(size, usual) * (common + new * exp(-age / 10))

    The panel's part is bounded by the series' own size of sale, so that large series do not swamp small ones.
    """

    shares: Floats  # own, common and new
    usual: float  # the panel's median size of a sale

    @classmethod
    def learn(cls, past: Demand, followed: Floats, weights: Floats, doubt: float) -> "Credibility":
        """By least squares on the mean demand that `followed`, drawn to no change as by `doubt` observations."""
        unchanged, use = np.array([1.0, 0, 0]), (weights > 0) & (past.mean > 0)
        if not use.any():
            return cls(unchanged, 0.0)
        usual = float(np.median(past.size[use]))
        terms, weights = _terms(past, usual)[use], weights[use] / (past.size[use] + usual)
        penalty = doubt * (weights @ terms[:, [0, 1, 1]] ** 2) / use.sum()
        change = ridge(terms, (followed - past.mean)[use], penalty, weights)
        return cls(unchanged + change, usual)

    def apply(self, found: Demand) -> Demand:
        """The same sizes of sale, at the chances that give the corrected means."""
        mean = np.where(
            found.mean > 0, np.maximum(_terms(found, self.usual) @ self.shares, found.mean / 4), found.mean
        )
        chance = np.divide(mean, found.size, out=np.zeros_like(mean), where=found.size != 0)
        return Demand(np.minimum(chance, 1), mean, found.age)


def _terms(found: Demand, usual: float) -> Floats:
    size = np.minimum(found.size, usual)
    return np.column_stack([found.mean, size, size * np.exp(-found.age / 10)])


@stored("intermittent")
class Intermittent:
    """The same demand for every step."""

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        found, steps = demand(np.asarray(panel.values, float), panel.offsets), np.ones(future.shape[1])
        mean, median, spread = (np.outer(one, steps) for one in (found.mean, found.median, found.spread))
        return Prediction(mean, median, spread)


INTERMITTENT = Model(lambda panel, task: Intermittent())

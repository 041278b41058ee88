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
    chance, mean = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1)
    _demand(y, offsets, discounts, chance, mean)
    return Demand(chance, mean)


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
    """mean <- own * mean + common * min(size, usual): a few sales say less about a series than they seem to.

    The common part is bounded by the series' own size of sale, so that large series do not swamp small ones.
    """

    own: float = 1.0
    common: float = 0.0
    usual: float = 0.0  # the panel's median size of a sale

    @classmethod
    def learn(cls, past: Demand, followed: Floats, weights: Floats, doubt: float) -> "Credibility":
        """By least squares on the mean demand that `followed`, drawn to no change as by `doubt` observations."""
        use = (weights > 0) & (past.mean > 0)
        if not use.any():
            return cls()
        mean, size = past.mean[use], past.size[use]
        usual = float(np.median(size))
        terms, weights = np.column_stack([mean, np.minimum(size, usual)]), weights[use] / (size + usual) ** 2
        penalty = doubt * (weights @ terms**2) / use.sum()
        own, common = ridge(terms, followed[use] - mean, penalty, weights)
        return cls(max(1 + float(own), 0.0), max(float(common), 0.0), usual)

    def apply(self, found: Demand) -> Demand:
        """The same sizes of sale, at the chances that give the corrected means."""
        mean = self.own * found.mean + self.common * np.clip(found.size, 0, self.usual)
        chance = np.divide(mean, found.size, out=np.zeros_like(mean), where=found.size != 0)
        return Demand(np.minimum(chance, 1), mean)


@stored("intermittent")
class Intermittent:
    """The same demand for every step."""

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        found, steps = demand(np.asarray(panel.values, float), panel.offsets), np.ones(future.shape[1])
        return Prediction(*(np.outer(values, steps) for values in (found.mean, found.median, found.spread)))


INTERMITTENT = Model(lambda panel, task: Intermittent())

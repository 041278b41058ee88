"""Unit elasticity: the target grows as its tax base does."""

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Model, Prediction
from kernelcast.forecast.panel import Panel

_CYCLES = 30  # of history by which a base is judged


def base_shares(panel: Panel) -> Floats:
    """(series, driver): equal shares for the drivers that behave as a series' tax base, and zero for the rest.

    A base is a positive number, not declared to lower the target, that has moved with it: half its growth over a
    cycle was a better guess at the target's than no growth. Output and prices pass; an unemployment rate does not.
    """
    lag = panel.season
    age = panel.ends[panel.owners] - panel.positions
    now = np.flatnonzero((age < _CYCLES * lag) & (age + lag < panel.lengths[panel.owners]))
    now = now[(panel.values[now] > 0) & (panel.values[now - lag] > 0)]
    growth = np.log(panel.values[now] / panel.values[now - lag])
    base = np.minimum.reduceat(panel.drivers, panel.offsets[:-1]) > 0
    base &= [column.kind == "number" and column.sign >= 0 for column in panel.columns]
    for j in np.flatnonzero(base.any(axis=0)):
        x = np.where(panel.drivers[:, j] > 0, panel.drivers[:, j], 1.0)
        gain = np.abs(growth) - np.abs(growth - np.log(x[now] / x[now - lag]) / 2)
        base[:, j] &= np.bincount(panel.owners[now], gain, len(panel)) > 1e-9
    return base / np.maximum(base.sum(axis=1, keepdims=True), 1)


@stored("elasticity")
class Elasticity:
    """y[T + h] = y[t] prod_j (x_j[T + h] / x_j[t])^share_j, where t is the last period of the same season.

    A series with no base gets no forecast.
    """

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        shares = base_shares(panel)[:, None, :]
        lag = np.minimum(panel.lengths, panel.season)[:, None]
        last = panel.offsets[1:, None] - lag + np.arange(future.shape[1]) % lag
        ratio = np.divide(future, panel.drivers[last], out=np.ones(future.shape), where=shares > 0)
        growth = np.prod(np.maximum(ratio, 0) ** shares, axis=2)
        # A refund shrinks as the base grows, so that a larger base never means less.
        values = panel.filled[last] + np.abs(panel.filled[last]) * (growth - 1)
        values = np.where(shares.any(axis=2), values, np.nan)
        return Prediction(values, values)


ELASTICITY = Model(lambda panel, task: Elasticity(), drivers="needed", signs=True)

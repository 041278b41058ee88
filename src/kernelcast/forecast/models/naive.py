"""The last value, or the last season, again: the baselines, and the fallback of every other model."""

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Model, Prediction
from kernelcast.forecast.panel import Panel


@stored("naive")
class Naive:
    """y[T + h] = y[T + h - k m], for the least k that is in the past; m = 1 for less than one season of rows."""

    seasonal: bool

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        season = panel.season if self.seasonal else 1
        lag = np.where(panel.lengths >= season, season, 1)[:, None]
        values = panel.filled[panel.offsets[1:, None] - lag + np.arange(future.shape[1]) % lag]
        return Prediction(values, values, used=np.where(lag[:, 0] == season, "", "naive"))


NAIVE = Model(lambda panel, task: Naive(seasonal=False))
SEASONAL_NAIVE = Model(lambda panel, task: Naive(seasonal=True))

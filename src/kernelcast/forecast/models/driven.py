"""`auto` and `kernel` with drivers: a regression for each series, corrected by one network for them all.

`auto` averages that with the driverless forecast of what the drivers leave unexplained.
"""

from dataclasses import replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.limits import memory_budget
from kernelcast.core.stored import stored
from kernelcast.core.threads import blocks, single_blas, thread_map
from kernelcast.forecast.model import Fitted, Prediction, Task
from kernelcast.forecast.models.auto import AUTO
from kernelcast.forecast.models.elasticity import base_shares
from kernelcast.forecast.models.regression.backbone import Backbone
from kernelcast.forecast.models.regression.gates import Gates
from kernelcast.forecast.models.regression.network import Draft, Network
from kernelcast.forecast.models.regression.sheet import Sheet, Target, mean_where
from kernelcast.forecast.models.regression.tuning import memory, tune
from kernelcast.forecast.panel import Panel

_SAMPLE_ROWS = 20_000  # from which everything shared is learned,
_SAMPLE_SERIES = 500  # in at most so many series
_BLOCK_ROWS = 16_000  # that one thread forecasts at a time
_LEAST_ROWS = 4  # a shorter series is left to the fallback
_MEMORIES = 2.5  # of history that are read
# The driverless forecast's weight: in a large panel, where it has learned most, and for one series with no tax base.
_POOLED = 0.9
_ALONE = 0.5


@stored("regression")
class Regression:
    """The forecaster on one scale."""

    backbone: Backbone
    network: Network | None
    driverless: Fitted | None
    pooling: float  # from 0 for one series towards 1 for many

    def forecast(self, panel: Panel, sheet: Sheet, shut: Bools) -> Floats:
        """The mean, the median and the spread, had no gate been shut."""
        past, horizon = sheet.past, sheet.y.shape[1] - sheet.past
        draft = _draft(self.backbone, panel, sheet, horizon)
        path, target = draft.path, draft.target
        centre, variance = (
            self.network.correct(draft) if self.network else (path.centre[:, past:], path.variance)
        )
        points = np.array(target.points(centre, variance))
        if self.driverless:
            other = self.driverless.predict(_remainder(panel, draft, shut), sheet.x[:, past:, :0], None)
            others = target.moved(np.array([other.mean, other.median]), path.effect[:, past:])
            own = 1 - self.pooling * _POOLED - (1 - self.pooling) * _ALONE * (1 - path.based)
            weight = 1 - own * _seasonal_record(draft)
            weights = np.array([weight, weight * ~target.sparse])  # a median of zero cannot be scaled
            points += weights * np.nan_to_num(target.floored(others) - points)
        low, high = (extreme.reduce(sheet.y, axis=1, keepdims=True) for extreme in (np.fmin, np.fmax))
        points = np.where(low == high, low, points)  # what others have taught does not move a constant
        return np.array([*points, target.spread(points[0], variance + path.doubt)])


@stored("driven")
class Driven:
    """The mean of the regressions, and a certain zero behind a gate."""

    gates: Gates
    regressions: tuple[Regression, ...]

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        backbone = self.regressions[0].backbone
        most = int(_MEMORIES * backbone.memory)
        rows = min(int(panel.lengths.max()), most) + future.shape[1]
        size = max(1, min(_BLOCK_ROWS // rows, _affordable(len(backbone.prior.mean))))
        order = np.argsort(panel.lengths, kind="stable")
        out = np.empty((3, *future.shape[:2]))

        def fill(block: slice) -> None:
            which = order[block]
            part = _latest(panel, which, most)
            sheet = Sheet.of(part, future[which])
            shut = self.gates.shut(sheet)
            sheet = sheet.without(shut)
            forecasts = [regression.forecast(part, sheet, shut) for regression in self.regressions]
            out[:, which] = np.where(shut[:, sheet.past :], 0, np.mean(forecasts, axis=0))

        thread_map(fill, blocks(len(panel), size), n_jobs)
        out[:, panel.lengths < _LEAST_ROWS] = np.nan
        return Prediction(out[0], out[1], out[2])


def fit_driven(panel: Panel, task: Task, blend: bool) -> Fitted:
    """With `blend` it is `auto`, which brings in the driverless forecast where periods are a month or longer."""
    rng = np.random.default_rng(task.seed)
    most = int(_MEMORIES * memory(panel))
    count = min(_SAMPLE_ROWS // min(int(panel.lengths.max()), most), _SAMPLE_SERIES)
    count = max(3, min(count, _affordable(len(panel.columns) + 100)))
    sample = _latest(panel, rng.permutation(len(panel))[:count], most)
    sheet = Sheet.of(sample)
    gates = Gates.learn(sample, sheet)
    shut = gates.shut(sheet)
    sheet = sheet.without(shut)

    def regression(backbone: Backbone) -> Regression:
        draft = _draft(backbone, sample, sheet, task.horizon)
        network = Network.learn(draft, backbone.memory, rng, task.n_jobs)
        blended = blend and not backbone.terms.fast
        driverless = AUTO.fit(_remainder(sample, draft, shut), task) if blended else None
        return Regression(backbone, network, driverless, 1 - len(sample) ** -0.5)

    with single_blas():
        return Driven(gates, tuple(map(regression, tune(sample, sheet))))


def _draft(backbone: Backbone, panel: Panel, sheet: Sheet, horizon: int) -> Draft:
    terms = backbone.terms
    design, target = terms.design(sheet), Target.of(sheet, backbone.logs)
    shares = np.zeros((len(panel), len(panel.columns))) if terms.fast else base_shares(panel)
    shares *= np.isin(np.arange(len(panel.columns)), terms.used)
    steps = (np.arange(sheet.y.shape[1]) - sheet.past) % horizon
    return Draft(terms, sheet, target, design, backbone.path(design, target, shares, steps), steps)


def _seasonal_record(draft: Draft) -> Floats:
    """(series, 1): 1, or less as far as the backbone lost to the seasonal naive forecast in the last cycle.

    That happens when a season has moved, which the driverless forecast follows better.
    """
    m, past, y = draft.terms.calendar.season, draft.sheet.past, draft.sheet.y
    if m == 1 or past < 2 * m:
        return np.ones((len(y), 1))
    last = slice(past - m, past)
    naive = np.abs(y[:, last] - y[:, past - 2 * m : past - m])
    own = np.abs(y - draft.target.restore(draft.path.centre))[:, last]
    naive, own = (mean_where(errors, ~np.isnan(naive)) for errors in (naive, own))
    return np.divide(naive, own, out=np.ones_like(own), where=own > naive) ** 3


def _latest(panel: Panel, which: Ints, most: int) -> Panel:
    """In two steps, so that only these series are searched for their first known values."""
    return panel.take(which).take(np.arange(len(which)), most=most)


def _affordable(columns: int) -> int:
    """How many series may have their dozen square matrices in memory at once."""
    return memory_budget() // (100 * columns**2)


def _remainder(panel: Panel, draft: Draft, shut: Bools) -> Panel:
    """The panel as it would have been with every driver at its mean and no gate shut."""
    past, target = draft.sheet.past, draft.target
    y = target.moved(np.where(shut, target.restore(draft.path.centre), draft.sheet.y), draft.path.effect, -1)
    inside = np.arange(-past, 0) >= -panel.lengths[:, None]
    return replace(panel.without_drivers(), values=y[:, :past][inside])

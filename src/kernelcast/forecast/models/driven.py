"""`auto` and `kernel` with drivers: a regression for each series, one network for all, and the driverless `auto`."""

from dataclasses import dataclass, replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.core.threads import blocks, single_blas, thread_map
from kernelcast.forecast.model import Fitted, Prediction, Task
from kernelcast.forecast.models.auto import AUTO
from kernelcast.forecast.models.elasticity import base_shares
from kernelcast.forecast.models.regression import correction as C
from kernelcast.forecast.models.regression.backbone import Backbone, Path
from kernelcast.forecast.models.regression.correction import Correction, inputs
from kernelcast.forecast.models.regression.gates import Gates
from kernelcast.forecast.models.regression.sheet import Sheet, Target, mean_where
from kernelcast.forecast.models.regression.terms import Design
from kernelcast.forecast.models.regression.tuning import is_fast, memory, tune
from kernelcast.forecast.panel import Panel

_SAMPLE_ROWS = 40_000
_BLOCK_ROWS = 8_000
_SLOW_BLEND = 0.5
_FAST_BLEND = 0.0
_NET = True


@dataclass(frozen=True)
class Run:
    sheet: Sheet
    shut: Bools
    design: Design
    target: Target
    steps: Ints
    path: Path


@stored("driven")
class Driven:
    gates: Gates
    backbone: Backbone
    logs: bool
    correction: Correction | None = None
    driverless: Fitted | None = None

    def run(self, panel: Panel, future: Floats | None, horizon: int) -> Run:
        sheet = Sheet.of(panel, future)
        shut = self.gates.shut(sheet)
        sheet = replace(sheet, y=np.where(shut, np.nan, sheet.y))
        design, target = self.backbone.terms.design(sheet), Target.of(sheet, self.logs)
        shares = np.zeros((len(panel), len(panel.columns))) if is_fast(panel) else base_shares(panel)
        steps = (np.arange(sheet.y.shape[1]) - sheet.past) % horizon
        return Run(
            sheet, shut, design, target, steps, self.backbone.path(design, target, shares, steps, sheet.past)
        )

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        most = int(2.5 * self.backbone.memory)
        order = np.argsort(panel.lengths, kind="stable")
        size = max(1, _BLOCK_ROWS // (min(panel.lengths.max(), most) + future.shape[1]))
        out = np.empty((3, *future.shape[:2]))

        def fill(block: slice) -> None:
            which = order[block]
            part = panel.take(which)
            out[:, which] = self._forecast(part.take(np.arange(len(which)), most=most), future[which])

        thread_map(fill, blocks(len(panel), size), n_jobs)
        return Prediction(*out)

    def _forecast(self, panel: Panel, future: Floats) -> Floats:
        run = self.run(panel, future, future.shape[1])
        path, target, past = run.path, run.target, run.sheet.past
        centre, variance = path.centre[:, past:], path.variance
        if self.correction is not None:
            series, step = np.indices(centre.shape).reshape(2, -1)
            x = inputs(self.backbone.terms, run.sheet, run.design, path, run.steps, (series, past + step))
            shift, size = self.correction.network.predict(x).T.reshape(2, *centre.shape)
            centre, variance = (
                centre + shift * path.sigma * ~target.sparse,
                variance * np.clip(1 + size, 0.4, 3) ** 2,
            )
        median = target.restore(centre)
        mean = median * np.where(target.logged, (1 - target.zeros) * np.exp(np.minimum(variance, 1) / 2), 1)
        if self.driverless is not None:
            other = self.driverless.predict(_remainder(panel, run), future[:, :, :0], None)
            w = _FAST_BLEND if is_fast(panel) else _SLOW_BLEND
            effect = path.effect[:, past:]
            back = lambda v: np.where(
                target.logged, np.maximum(v, 0) * np.exp(effect), v + target.unit * effect
            )
            mean, median = mean + w * (back(other.mean) - mean), median + w * (back(other.median) - median)
        spread = np.sqrt(variance + path.doubt) * np.where(target.logged, median, target.unit)
        return np.where(run.shut[:, past:], 0.0, [mean, median, spread])


def _remainder(panel: Panel, run: Run) -> Panel:
    """The panel as it would have been with every driver at its mean and no gate shut."""
    past, target = run.sheet.past, run.target
    effect = run.path.effect[:, :past]
    y = np.where(run.shut, target.restore(run.path.centre), run.sheet.y)[:, :past]
    y = np.where(target.logged, y * np.exp(-effect), y - target.unit * effect)
    return replace(panel.without_drivers(), values=y[np.arange(-past, 0) >= -panel.lengths[:, None]])


def fit_driven(panel: Panel, task: Task, blend: bool) -> Fitted:
    rng = np.random.default_rng(task.seed)
    most = int(2.5 * memory(panel))
    count = max(3, _SAMPLE_ROWS // min(panel.lengths.max(), most))
    sample = panel.take(rng.permutation(len(panel))[:count], most=most)
    with single_blas():
        sheet = Sheet.of(sample)
        gates = Gates.learn(sample, sheet)
        sheet = replace(sheet, y=np.where(gates.shut(sheet), np.nan, sheet.y))
        model = Driven(gates, *tune(sample, sheet, len(sample.values) <= 4000))
        run = model.run(sample, None, task.horizon)
        known = run.target.known
        usable = known & (known.cumsum(axis=1) > run.steps + 3)
        cells = rng.permutation(np.flatnonzero(usable))[: C._MOST_ROWS]
        if len(cells) >= C._LEAST_ROWS and _NET:
            where = np.unravel_index(cells, usable.shape)
            x = inputs(model.backbone.terms, sheet, run.design, run.path, run.steps, where)
            errors = ((run.target.z - run.path.centre) / run.path.sigma)[where]
            fading = model.backbone.fading(sheet.past, sheet.past)[where[1]]
            fold = (sheet.positions[where] // max(1, min(task.horizon, sheet.past // 8))) % C._FOLDS
            model = replace(model, correction=Correction.learn(x, errors, fading, fold, rng, task.n_jobs))
    if blend and (_FAST_BLEND if is_fast(panel) else _SLOW_BLEND):
        model = replace(model, driverless=AUTO.fit(_remainder(sample, run), task))
    return model

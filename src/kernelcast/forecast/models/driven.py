"""`auto` and `kernel` with drivers: a regression for each series, corrected by one network for them all.

`auto` averages that with the driverless forecast of what the drivers leave unexplained.
"""

from dataclasses import replace

import numpy as np

from kernelcast.core.arrays import Bools, Floats
from kernelcast.core.limits import memory_budget
from kernelcast.core.stored import stored
from kernelcast.core.threads import blocks, single_blas, thread_map
from kernelcast.forecast.model import Fitted, Prediction, Task
from kernelcast.forecast.models.auto import AUTO
from kernelcast.forecast.models.elasticity import base_shares
from kernelcast.forecast.models.regression.backbone import Backbone
from kernelcast.forecast.models.regression.gates import Gates
from kernelcast.forecast.models.regression.network import Draft, Network
from kernelcast.forecast.models.regression.sheet import Sheet, Target
from kernelcast.forecast.models.regression.tuning import memory, tune
from kernelcast.forecast.panel import Panel

_SAMPLE_ROWS = 40_000  # from which everything shared is learned,
_SAMPLE_SERIES = 500  # in at most so many series
_BLOCK_ROWS = 8_000  # that one thread forecasts at a time
_MEMORIES = 2.5  # of history that are read
_BLEND = 0.5
_NET = True


@stored("driven")
class Driven:
    gates: Gates
    backbone: Backbone
    network: Network | None = None
    driverless: Fitted | None = None

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        most = int(_MEMORIES * self.backbone.memory)
        rows = min(int(panel.lengths.max()), most) + future.shape[1]
        size = max(1, min(_BLOCK_ROWS // rows, _affordable(len(self.backbone.prior.mean))))
        order = np.argsort(panel.lengths, kind="stable")
        out = np.empty((3, *future.shape[:2]))

        def fill(block: slice) -> None:
            which = order[block]
            part = panel.take(which).take(np.arange(len(which)), most=most)
            out[:, which] = self._forecast(part, future[which])

        thread_map(fill, blocks(len(panel), size), n_jobs)
        return Prediction(out[0], out[1], out[2])

    def draft(self, panel: Panel, sheet: Sheet, horizon: int) -> Draft:
        terms = self.backbone.terms
        design, target = terms.design(sheet), Target.of(sheet, self.backbone.logs)
        shares = np.zeros((len(panel), len(panel.columns))) if terms.fast else base_shares(panel)
        shares *= np.isin(np.arange(len(panel.columns)), terms.used)
        steps = (np.arange(sheet.y.shape[1]) - sheet.past) % horizon
        return Draft(terms, sheet, target, design, self.backbone.path(design, target, shares, steps), steps)

    def _forecast(self, panel: Panel, future: Floats) -> Floats:
        """The mean, the median and the spread."""
        sheet = Sheet.of(panel, future)
        shut = self.gates.shut(sheet)
        draft = self.draft(panel, sheet.without(shut), future.shape[1])
        path, target, past = draft.path, draft.target, sheet.past
        centre, variance = (
            self.network.correct(draft) if self.network else (path.centre[:, past:], path.variance)
        )
        points = np.array(target.points(centre, variance))
        if self.driverless:
            other = self.driverless.predict(_remainder(panel, draft, shut), future[:, :, :0], None)
            others = target.moved(np.array([other.mean, other.median]), path.effect[:, past:])
            weight = _BLEND * (1 - path.based) * ~target.sparse
            points += weight * np.nan_to_num(target.floored(others) - points)
        spread = target.spread(points[0], variance + path.doubt)
        return np.where(shut[:, past:], 0.0, [*points, spread])


def fit_driven(panel: Panel, task: Task, blend: bool) -> Fitted:
    """With `blend` it is `auto`, which brings in the driverless forecast where periods are a month or longer."""
    rng = np.random.default_rng(task.seed)
    most = int(_MEMORIES * memory(panel))
    count = min(_SAMPLE_ROWS // min(int(panel.lengths.max()), most), _SAMPLE_SERIES)
    count = max(3, min(count, _affordable(len(panel.columns) + 100)))
    sample = panel.take(rng.permutation(len(panel))[:count])
    sample = sample.take(np.arange(len(sample)), most=most)
    with single_blas():
        sheet = Sheet.of(sample)
        gates = Gates.learn(sample, sheet)
        shut = gates.shut(sheet)
        sheet = sheet.without(shut)
        model = Driven(gates, tune(sample, sheet))
        draft = model.draft(sample, sheet, task.horizon)
        if _NET:
            model = replace(model, network=Network.learn(draft, model.backbone.memory, rng, task.n_jobs))
    if blend and not draft.terms.fast:
        return replace(model, driverless=AUTO.fit(_remainder(sample, draft, shut), task))
    return model


def _affordable(columns: int) -> int:
    """How many series may have their dozen square matrices in memory at once."""
    return memory_budget() // (100 * columns**2)


def _remainder(panel: Panel, draft: Draft, shut: Bools) -> Panel:
    """The panel as it would have been with every driver at its mean and no gate shut."""
    past, target = draft.sheet.past, draft.target
    y = target.moved(np.where(shut, target.restore(draft.path.centre), draft.sheet.y), -draft.path.effect)
    return replace(
        panel.without_drivers(), values=y[:, :past][np.arange(-past, 0) >= -panel.lengths[:, None]]
    )

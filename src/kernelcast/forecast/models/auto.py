"""The default forecaster, and the kernel model inside it."""

from functools import partial

from kernelcast.forecast.model import Fitted, Model, Task
from kernelcast.forecast.models.smoothing import Smoothing
from kernelcast.forecast.panel import Panel


def _fit(panel: Panel, task: Task, blend: bool) -> Fitted:
    if panel.columns:
        from kernelcast.forecast.models.driven import fit_driven

        return fit_driven(panel, task, blend)
    return Smoothing(theta=False)


AUTO = Model(partial(_fit, blend=True), drivers="optional", signs=True)
KERNEL = Model(partial(_fit, blend=False), drivers="optional", signs=True)

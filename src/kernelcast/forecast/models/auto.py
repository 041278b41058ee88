"""The default forecaster, and the kernel model inside it."""

from functools import partial

from kernelcast.forecast.model import Fitted, Model, Task
from kernelcast.forecast.models.pooled import fit_pooled
from kernelcast.forecast.panel import Panel


def _fit(panel: Panel, task: Task, blend: bool) -> Fitted:
    """With `blend`, the kernel model is averaged with the statistical ones."""
    if panel.columns:
        from kernelcast.forecast.models.driven import fit_driven

        return fit_driven(panel, task, blend)
    return fit_pooled(panel, task, trust=0.85 if blend else 1.0)


AUTO = Model(partial(_fit, blend=True), drivers="optional", signs=True)
KERNEL = Model(partial(_fit, blend=False), drivers="optional", signs=True)

"""`auto` and `kernel` with drivers."""

from kernelcast.forecast.model import Fitted, Task
from kernelcast.forecast.models.elasticity import Elasticity
from kernelcast.forecast.panel import Panel


def fit_driven(panel: Panel, task: Task, blend: bool) -> Fitted:
    """Unit elasticity."""
    return Elasticity()

"""What a forecast model is: a `fit` that tunes and pools, and a `predict` that works series by series."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from kernelcast.core.arrays import Floats
from kernelcast.forecast.panel import Panel


@dataclass(frozen=True)
class Task:
    horizon: int
    seed: int = 0
    n_jobs: int | None = None
    preset: str | None = None  # "paper" asks a paper's model for that paper's own settings


@dataclass(frozen=True)
class Prediction:
    """Arrays of (series, step) in the target's units. A NaN says that the model cannot forecast that series."""

    mean: Floats
    median: Floats
    # The model's guess at the size of each error, right up to a factor for each step, which calibration
    # finds. Zero says that the value is certain, as for a closed shop.
    spread: Floats | None = None
    used: NDArray[np.str_] | None = None  # per series: "", or another named model that did the work


class Fitted(Protocol):
    """A stored class that holds what was tuned or pooled."""

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        """Forecast the periods after each series' last row, from drivers `future` of (series, step, driver).

        The panel may be shorter or newer than the one fitted, and may repeat a series or hold new ones.
        No series' forecast may depend on another series of it: calibration stacks many origins in one panel,
        and a cluster splits one. Cheap estimates for one series belong here, so that they follow new history.
        """
        ...


@dataclass(frozen=True)
class Model:
    fit: Callable[[Panel, Task], Fitted]
    drivers: Literal["never", "optional", "needed"] = "never"
    signs: bool = False  # whether it obeys `Driver.sign`
    pooled: bool = True  # False if `fit` keeps something for each series, so that it must see them all
    presets: tuple[str, ...] = ()  # the values of `Task.preset` that it knows

"""When to flag a case: once the expected cost of missing it reaches that of a false alarm."""

from numbers import Real

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError, option
from kernelcast.core.stored import stored
from kernelcast.tables.cells import cell
from kernelcast.tables.frames import find_column
from kernelcast.tables.numbers import to_numbers


@stored("risk-costs")
class Costs:
    """p miss >= (1 - p) alarm, so the threshold is alarm / (alarm + miss). Each is a number or a column."""

    miss: float | str
    alarm: float | str
    threshold: float | None  # None if it differs from case to case
    rule: str

    def of(self, frame: pd.DataFrame) -> tuple[Floats, Floats]:
        """Each case's cost of a miss and of a false alarm."""
        return _each(self.miss, frame), _each(self.alarm, frame)

    def thresholds(self, frame: pd.DataFrame) -> Floats:
        """Each case's threshold. One that costs nothing either way gets 1."""
        if self.threshold is not None:
            return np.full(len(frame), self.threshold)
        miss, alarm = self.of(frame)
        return np.divide(alarm, alarm + miss, out=np.ones(len(frame)), where=alarm + miss > 0)


def choose_costs(miss: float | str | None, alarm: float | str | None, rate: float) -> Costs:
    """The costs given, of which one left out is 1; with neither, those that put the threshold at `rate`."""
    if miss is None and alarm is None:
        usual = min(float(f"{rate:.3g}"), 0.999)
        rule = (
            f"A case is flagged from a probability of {usual:g}, the share of past cases that were positive: "
            f"as if a miss cost {(1 - usual) / usual:.3g} times as much as a false alarm. "
            "Give your own costs with --cost-miss and --cost-alarm."
        )
        return Costs((1 - usual) / usual, 1.0, usual, rule)
    miss, alarm = _checked(miss, "cost_miss"), _checked(alarm, "cost_alarm")
    words = f"a miss costs {_spelled(miss)} and a false alarm {_spelled(alarm)}"
    if isinstance(miss, str) or isinstance(alarm, str):
        return Costs(miss, alarm, None, f"A case is flagged from its own threshold, as {words}.")
    threshold = alarm / (alarm + miss)
    return Costs(
        miss, alarm, threshold, f"A case is flagged from a probability of {threshold:g}, as {words}."
    )


def _checked(cost: object, name: str) -> float | str:
    if cost is None or isinstance(cost, str):
        return 1.0 if cost is None else cost
    if not isinstance(cost, Real) or not 0 < float(cost) < np.inf:
        raise InputError(f"{option(name)} is {cost}; it must be a number above 0, or the name of a column.")
    return float(cost)


def _spelled(cost: float | str) -> str:
    return f"its {cost!r}" if isinstance(cost, str) else f"{cost:,.10g}"


def _each(cost: float | str, frame: pd.DataFrame) -> Floats:
    if not isinstance(cost, str):
        return np.full(len(frame), cost)
    cells = frame[find_column(frame, cost, "cost")]
    costs = to_numbers(cells)
    if (wrong := ~(costs >= 0)).any():
        raise InputError(f"{cell(cells, int(wrong.argmax()))} is no cost. Each case needs one, of 0 or more.")
    return costs

"""Notes on future drivers that ask for more than the history can show."""

from itertools import combinations

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import listing
from kernelcast.core.notes import note
from kernelcast.forecast.history import History
from kernelcast.forecast.panel import Panel


def note_novelty(history: History, panel: Panel, future: Floats, scenario: str) -> None:
    """`future` is (series, step, driver) for the series of `panel`, NaN where it will be projected."""
    where = f"In the scenario {scenario!r}, " if scenario else "In the forecast, "
    low, high = (extreme.reduceat(panel.drivers, panel.offsets[:-1]) for extreme in (np.minimum, np.maximum))
    room = (high - low)[:, None] / 2
    beyond = ((future < low[:, None] - room) | (future > high[:, None] + room)).any(axis=(0, 1))
    numbers = [
        column.name
        for column, far in zip(panel.columns, beyond, strict=True)
        if far and column.kind == "number"
    ]
    if numbers:
        note(f"{where}{listing(numbers)} will be far outside the history; the effect is extrapolated.")
    if unseen := _unseen(history, panel, future):
        note(f"{where}{listing(unseen)} never occurred in the history; the effect is a guess.")


def _unseen(history: History, panel: Panel, future: Floats) -> list[str]:
    """Switches that are on, alone, together or on a weekday, as they never were."""
    switches = [j for j, column in enumerate(panel.columns) if column.kind == "switch"]
    if not switches:
        return []
    names = [panel.columns[j].name for j in switches]
    past, ahead = panel.drivers[:, switches] == 1, future[..., switches].reshape(-1, len(switches)) == 1
    if history.calendar.unit == "day":
        weekdays = ["Thursday", "Friday", "Saturday", "Sunday", "Monday", "Tuesday", "Wednesday"]
        coming = (panel.ends[:, None] + np.arange(1, future.shape[1] + 1)).ravel()
        first = int(panel.positions.min())
        days = (
            history.calendar.starts(np.arange(first, coming.max() + 1)).astype("datetime64[D]").astype(int)
            % 7
        )
        past = np.hstack([past, days[panel.positions - first, None] == np.arange(7)])
        ahead = np.hstack([ahead, days[coming - first, None] == np.arange(7)])
        names += [f"a {day}" for day in weekdays]
    seen, asked = (table.T.astype(np.float32) @ table.astype(np.float32) > 0 for table in (past, ahead))
    alone = [names[i] for i in range(len(switches)) if asked[i, i] and not seen[i, i]]
    pairs = [
        f"{names[i]} {'with' if j < len(switches) else 'on'} {names[j]}"
        for i, j in combinations(range(len(names)), 2)
        if i < len(switches) and seen[i, i] and seen[j, j] and asked[i, j] and not seen[i, j]
    ]
    return list(dict.fromkeys(alone + pairs))

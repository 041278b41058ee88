"""Why the number moved: last actual + trend + season + each driver + measures + remainder = forecast.

Any model can be explained, as only its forecasts are read. The trend and the season are those of its forecast
with every driver held at its last value. A driver's part is the mean of two changes: from that baseline when it
alone moves, and to the real forecast when it moves last. The remainder is what was unusual in the last actual,
and the interplay of the drivers. Measures count only as far as they differ from those in force at the last actual.
"""

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.notes import muted
from kernelcast.forecast.panel import Panel
from kernelcast.planning.block import Block, Run
from kernelcast.planning.measures import effects_at
from kernelcast.planning.result import Result

_PARTS = ("last_actual", "trend", "season", "measures", "remainder", "forecast")


def bridge_table(result: Result) -> pd.DataFrame:
    """A row for each given series, scenario and step."""
    tables = [
        result.by_step(block, scenario, bridge(run, block, scenario, np.arange(len(block.keys))))
        for scenario in result.scenarios
        for run, block in zip(result.runs, result.blocks, strict=False)
    ]
    table = pd.concat(tables, ignore_index=True)
    last = [result.own(name) for name in _PARTS[3:]]
    others = [name for name in table if any(name not in one for one in tables)]  # another target's drivers
    return table.fillna(dict.fromkeys(others, 0.0))[[*(name for name in table if name not in last), *last]]


def bridge(run: Run, block: Block, scenario: str, series: Ints) -> dict[str, Floats]:
    """The parts for some of the run's series, each as (series, step), from `last_actual` to `forecast`."""
    sight, history = run.sight, run.history
    place = pd.Index(sight.live).get_indexer(series)
    rows = np.maximum(place, 0)
    panel, future = sight.panel.take(rows), run.foreseen[scenario].drivers[rows]
    held = np.repeat(panel.last_drivers(), future.shape[1], axis=1)

    def point(drivers: Floats) -> Floats:
        with muted():
            return getattr(sight.predict(panel, drivers), sight.settings.point)

    base = point(held)
    full = point(future) if panel.columns else base
    lasts = history.origins.copy()
    lasts[sight.live] -= sight.lags
    closed = history.rows.values_at(np.arange(len(lasts)), lasts)[:, None] == 0
    factor, amount = (effect[series] for effect in effects_at(history, run.measures, lasts[:, None], closed))
    net = panel.values[panel.offsets[1:] - 1 - sight.lags[rows], None]
    trend, season = _trend_and_season(run, panel, held, base, net, sight.lags[rows])
    parts: dict[str, Floats] = {
        "last_actual": np.broadcast_to(net * factor + amount, base.shape),
        "trend": factor * trend,
        "season": factor * season,
    }
    names = np.array([column.name for column in panel.columns])
    for name in dict.fromkeys(names.tolist()):
        own = names == name
        change = point(np.where(own, future, held)) - base + full - point(np.where(own, held, future))
        parts[f"driver_{name}" if name in _PARTS else name] = factor * change / 2
    forecast = block.outlooks[scenario].point[series]
    parts["measures"] = forecast - (run.foreseen[scenario].outlook.point[series] * factor + amount)
    parts["remainder"] = forecast - sum(parts.values())
    return {
        name: np.where(place[:, None] >= 0, part, np.nan)
        for name, part in (parts | {"forecast": forecast}).items()
    }


def _trend_and_season(
    run: Run, panel: Panel, held: Floats, base: Floats, last: Floats, lags: Ints
) -> tuple[Floats, Floats]:
    """Split the baseline by carrying it on for two whole seasons, whose means give the slope."""
    m, horizon = panel.season, base.shape[1]
    if m == 1:
        return base - last, np.zeros(base.shape)
    longer = run.sight.carried(panel, np.full(len(panel), 2 * m), held)
    cycles = longer.values[longer.offsets[1:, None] - np.arange(2 * m, 0, -1)].reshape(-1, 2, m)
    slope = (cycles[:, 1] - cycles[:, 0]).mean(axis=1, keepdims=True) / m
    pattern = cycles[:, 0] - slope * np.arange(1, m + 1)  # the level at the origin, plus each phase's season
    start = np.take_along_axis(pattern, (-1 - lags[:, None]) % m, axis=1)
    season = pattern[:, np.arange(horizon) % m] - start
    return base - season - (start - slope * lags[:, None]), season

"""Paths for drivers that have no future values."""

from dataclasses import replace

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.core.notes import muted
from kernelcast.forecast.guard import guarded, stacked
from kernelcast.forecast.model import Task
from kernelcast.forecast.models import find_model
from kernelcast.forecast.panel import Panel


def project(panel: Panel, future: Floats, task: Task) -> Floats:
    """Versions of `future`, as (path, series, step, driver), with its NaNs filled in.

    A number follows its damped trend, plus and minus the errors that this made from earlier origins. A switch
    repeats earlier stretches of its own past. Each path takes all drivers from one origin, so they move together.
    """
    pairs = 8 if len(panel.values) < 50_000 else 3
    paths = np.repeat(future[None], 2 * pairs, axis=0)
    for j in np.flatnonzero(np.isnan(future).any(axis=(0, 1))):
        own = replace(panel.without_drivers(), values=panel.drivers[:, j].copy())
        switch = panel.columns[j].kind == "switch"
        guesses = _repeats(own, task.horizon, 2 * pairs) if switch else _trends(own, task, pairs)
        paths[..., j] = np.where(np.isnan(future[..., j]), guesses, future[..., j])
    return paths


def _repeats(panel: Panel, horizon: int, count: int) -> Floats:
    cycle = np.minimum(panel.season, panel.lengths)[:, None]
    cycles = panel.lengths[:, None] // cycle
    recent = np.minimum(cycles, max(count, horizon // panel.season))
    steps = np.arange(horizon)
    back = 1 + (np.arange(count)[:, None, None] - steps // cycle) % recent
    return panel.values[panel.offsets[1:, None] - back * cycle + steps % cycle]


def _trends(panel: Panel, task: Task, pairs: int) -> Floats:
    lowest = np.minimum.reduceat(panel.values, panel.offsets[:-1])
    logged = lowest > 0
    panel = replace(panel, values=np.log(panel.values, out=panel.values.copy(), where=logged[panel.owners]))
    count, horizon = len(panel), task.horizon
    backs = np.append(0, horizon + np.arange(pairs) * max(1, horizon // 2))[:, None]
    backs = np.minimum(backs, np.maximum(panel.lengths - 3, 0))
    past, nothing, actual = stacked(panel, np.tile(np.arange(count), pairs + 1), backs.ravel(), horizon)
    with muted():
        made = guarded(find_model("damped").fit(panel, task), past, nothing, task.n_jobs, True).median
    errors = (actual - made).reshape(pairs + 1, count, horizon)[1:]
    last = np.maximum((~np.isnan(errors)).sum(axis=-1, keepdims=True) - 1, 0)
    errors = np.nan_to_num(np.take_along_axis(errors, np.minimum(np.arange(horizon), last), axis=-1))
    paths = made[:count] + np.concatenate([errors, -errors])
    np.exp(paths, out=paths, where=logged[:, None])
    return np.maximum(paths, np.where(lowest >= 0, 0, -np.inf)[:, None])

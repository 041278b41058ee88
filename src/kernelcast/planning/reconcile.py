"""Let direct forecasts of the totals correct their members.

With f the members' forecasts, g the totals', S the summing matrix, and V and W their errors' variances in the
trials, the weighted least-squares shift is V S' (S V S' + W)^-1 (g - S f). Only as much of it is applied as
made every level better in the trials, which may be none.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from kernelcast.core.arrays import Floats
from kernelcast.core.notes import muted, note
from kernelcast.forecast.engine import task_of
from kernelcast.forecast.grid import Grid
from kernelcast.forecast.guard import guarded
from kernelcast.forecast.models import find_model
from kernelcast.forecast.panel import Panel
from kernelcast.forecast.trials import run_trials
from kernelcast.planning.block import Run, shifted
from kernelcast.planning.hierarchy import levels_of, summing


def reconcile(run: Run, since_fit: int) -> Run:
    """`since_fit` is how many periods the origin has moved on since the trials were made."""
    sight, settings, trials = run.sight, run.sight.settings, run.trials()
    keys, first = run.history.keys.take(sight.live), next(iter(run.foreseen.values()))
    if len(keys) < 2 or np.ptp(run.history.origins) or np.isnan(trials.actual).all():
        return run
    levels = [summing(keys, kept)[1] for kept in levels_of(keys)]
    matrix = sparse.vstack(levels).tocsr()
    panel, future = _totals(sight.panel, first.drivers, matrix)
    none = np.zeros(len(panel), int)
    grid = Grid(panel, np.arange(len(panel)), none, none > 0, sight.grid.gaps)
    model, task = find_model(settings.model), task_of(settings)
    with muted():
        direct = guarded(model.fit(panel, task), panel, future, task.n_jobs, settings.allow_negative).mean
    tried = run_trials(model, grid, task, trials.backs + since_fit, settings.allow_negative)
    own = np.nan_to_num((trials.actual - trials.mean)[sight.live]).reshape(len(keys), -1)
    summed = matrix @ own
    theirs = (tried.actual - tried.mean).reshape(len(panel), -1)
    theirs = np.where(np.isnan(theirs), summed, theirs)
    v, w = np.mean(own**2, axis=1), np.mean(theirs**2, axis=1)
    system = matrix @ sparse.diags_array(v) @ matrix.T + sparse.diags_array(w + 1e-9 * (w.mean() or 1))
    solver = splu(sparse.csc_array(system))

    def shift(disagreement: Floats) -> Floats:
        return v[:, None] * (matrix.T @ solver.solve(disagreement))

    share = _share(own, shift(summed - theirs), levels, len(trials.backs))
    if not share:
        note(
            f"The totals of {run.history.target} are plain sums: direct forecasts of them did no better in the trials."
        )
        return run
    shifts = np.zeros(first.outlook.mean.shape)
    shifts[sight.live] = share * shift(direct - matrix @ first.outlook.mean[sight.live])
    return shifted(run, shifts)


def _share(errors: Floats, shifts: Floats, levels: list[sparse.csr_array], origins: int) -> float:
    """The largest share that cut the absolute error of every level, overall and at three origins in four."""
    for share in (0.5, 0.25):
        gains, left = [], errors - 2 * share * shifts  # it must be safe at twice the share
        for level in [sparse.eye_array(len(errors)), *levels]:
            gain = np.abs(level @ errors) - np.abs(level @ left)
            gains.append(gain.sum(axis=0).reshape(origins, -1).sum(axis=1))
        if (np.sum(gains, axis=1) > 0).all() and (np.mean(np.greater_equal(gains, 0), axis=1) >= 0.75).all():
            return share
    return 0.0


def _totals(panel: Panel, future: Floats, matrix: sparse.csr_array) -> tuple[Panel, Floats]:
    """The panel of the totals, whose drivers are their members' means weighted by size, and its future."""
    span = int(panel.lengths.max())
    cells = (panel.owners, panel.positions - panel.ends[0] + span - 1)
    sizes = np.bincount(panel.owners, np.abs(panel.filled)) / panel.lengths
    sizes += 1e-9 * (sizes.mean() or 1)

    def total(values: Floats) -> Floats:
        return (matrix @ sparse.csr_array((values, cells), shape=(len(panel), span))).toarray()

    weights = total(sizes[panel.owners])
    inside = weights > 0
    drivers = np.empty((inside.sum(), len(panel.columns)))
    for j, column in enumerate(panel.drivers.T):
        drivers[:, j] = total(column * sizes[panel.owners])[inside] / weights[inside]
    ahead = matrix @ (future * sizes[:, None, None]).reshape(len(panel), -1) / (matrix @ sizes)[:, None]
    totals = replace(
        panel,
        values=total(panel.filled)[inside],
        offsets=np.append(0, np.cumsum(inside.sum(axis=1))),
        ends=np.full(len(inside), panel.ends[0]),
        series=np.arange(len(inside)),
        drivers=drivers,
        columns=tuple(replace(column, kind="number") for column in panel.columns),
    )
    return totals, ahead.reshape(len(totals), *future.shape[1:])

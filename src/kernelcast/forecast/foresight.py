"""Forecasting with a trained model: late series are bridged, missing drivers projected, errors sized."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.errors import listing
from kernelcast.core.notes import muted, note
from kernelcast.forecast.engine import Trained, task_of
from kernelcast.forecast.future import future_cells
from kernelcast.forecast.grid import Grid, gap_statuses, lay_out
from kernelcast.forecast.guard import Guarded, appended, floors, guarded, pieces
from kernelcast.forecast.history import History
from kernelcast.forecast.novelty import note_novelty
from kernelcast.forecast.outlook import Outlook
from kernelcast.forecast.panel import Panel
from kernelcast.forecast.projection import project
from kernelcast.forecast.settings import Settings

Text = NDArray[np.object_]


@dataclass(frozen=True)
class Foreseen:
    """One scenario, for every series of the history."""

    outlook: Outlook
    models: Text
    statuses: Text
    drivers: Floats  # (live series, step, driver): what the forecast assumed


@dataclass(frozen=True)
class Foresight:
    """A trained model facing one history, ready for any number of scenarios."""

    trained: Trained
    history: History
    settings: Settings
    grid: Grid
    live: Ints  # the series of the history that get a forecast
    lags: Ints  # of those
    panel: Panel  # those, each bridged to its origin

    def predict(self, panel: Panel, future: Floats) -> Guarded:
        return guarded(self.trained.fitted, panel, future, self.settings.n_jobs, self.settings.allow_negative)

    def carried(self, panel: Panel, counts: Ints, drivers: Floats) -> Panel:
        """`panel` with `counts` more periods a series, forecast a horizon at a time from `drivers` by step."""
        horizon = self.settings.horizon
        for done in range(0, counts.max(initial=0), horizon):
            future = drivers[:, np.minimum(done + np.arange(horizon), drivers.shape[1] - 1)]
            which = np.flatnonzero(counts > done)
            values = np.zeros((len(panel), horizon))
            with muted():
                values[which] = self.predict(panel.take(which), future[which]).mean
            panel = appended(panel, np.clip(counts - done, 0, horizon), values, future)
        return panel

    def foresee(self, scenario: str) -> Foreseen:
        if not len(self.live):
            return self._nothing()
        future, projected = self._future(scenario)
        made, extra = self._averaged(future) if projected else (self.predict(self.panel, future), 0.0)
        errors, steps = self.trained.errors, np.arange(1, self.settings.horizon + 1)
        scale = np.hypot(
            made.spread * errors.factors * (1 + self.lags[:, None] / steps) ** errors.power, extra
        )
        floor = np.broadcast_to(floors(self.panel, self.settings.allow_negative)[:, None], scale.shape)
        mean, median, scale, floor = (
            self._spread_out(a, np.nan) for a in (made.mean, made.median, scale, floor)
        )
        positive = np.broadcast_to(self._spread_out(_lately_positive(self.panel), False)[:, None], mean.shape)
        point = mean if self.settings.point == "mean" else median
        outlook = Outlook(point, mean, median, scale, floor, positive, errors)
        used = made.used.astype(object)
        models = self._spread_out(np.where(used == "", self.settings.model_name, used), "none")
        return Foreseen(outlook, models, self._statuses(used, projected), future)

    def _nothing(self) -> Foreseen:
        """For a history whose series have all ended."""
        blank, none = np.full((len(self.history.keys), self.settings.horizon), np.nan), np.empty(0, object)
        outlook = Outlook(blank, blank, blank, blank, blank, blank > 0, self.trained.errors)
        return Foreseen(outlook, self._spread_out(none, "none"), self._statuses(none, []), blank[:0, :, None])

    def _future(self, scenario: str) -> tuple[Floats, list[str]]:
        """The drivers by (series, step, driver), NaN for those to project, and the names of those."""
        history, panel, encoding = self.history, self.panel, self.trained.encoding
        cells = future_cells(history, scenario, self.live, self.settings.horizon)
        if not panel.columns:
            return cells, []
        for j, kind in enumerate(history.inputs):
            if kind.levels is not None and (cells[..., j] == -1).any():
                note(
                    f"The future of {kind.name} has a value that its history lacks, so it has no effect.",
                    warning=True,
                )
        future = encoding.encode(cells, history.positions(self.settings.horizon)[self.live], history.calendar)
        future = np.where(np.isnan(future) & _steady(panel), panel.last_drivers(), future)
        note_novelty(history, panel, future, scenario)
        unknown = np.flatnonzero(np.isnan(future).any(axis=(0, 1)))
        projected = list(dict.fromkeys(panel.columns[j].name for j in unknown))
        if projected:
            note(
                f"No future values for {listing(projected, 20)}: they are projected, and the intervals widen.",
                warning=True,
            )
        return future, projected

    def _averaged(self, future: Floats) -> tuple[Guarded, Floats]:
        """The prediction over the drivers' possible paths, and the error that not knowing them adds.

        The NaNs of `future` are replaced by the paths' mean.
        """
        paths = project(self.panel, future, task_of(self.settings))
        future[:] = paths.mean(axis=0)
        which, flat = np.tile(np.arange(len(self.panel)), len(paths)), np.concatenate(paths)
        with muted():
            made = [
                self.predict(self.panel.take(which[p]), flat[p]) for p in pieces(self.panel.lengths[which])
            ]
        mean, median, spread = (
            np.concatenate([getattr(one, name) for one in made]).reshape(paths.shape[:3])
            for name in ("mean", "median", "spread")
        )
        used = np.concatenate([one.used for one in made])[: len(self.panel)]
        centre = np.median(median, axis=0)
        scatter = np.abs(median - centre).mean(axis=0)
        return Guarded(mean.mean(axis=0), centre, spread.mean(axis=0), used), scatter

    def _statuses(self, used: Text, projected: list[str]) -> Text:
        name = self.settings.model_name
        short = self.panel.lengths < max(8, self.panel.season + 1)
        reason = np.where(short, f"too short for {name}", f"not suited to {name}").astype(object)
        late = np.full(len(used), "", object)
        behind = np.flatnonzero(self.lags)
        ends = self.history.calendar.names(self.panel.ends[behind] - self.lags[behind]).astype(object)
        late[behind] = "late: bridged from " + ends
        parts = [
            late,
            np.where((used == "") | (used == name), "", reason),
            gap_statuses(self.history, self.grid)[self.live],
        ]
        text = np.full(len(used), "drivers projected" if projected else "", object)
        for part in parts:
            said = np.flatnonzero(part != "")
            text[said] = np.where(text[said] == "", part[said], text[said] + "; " + part[said])
        statuses = self._spread_out(np.where(text == "", "ok", text), "no history")
        statuses[self.grid.which[self.grid.ended]] = "ended"
        return statuses

    def _spread_out(self, array: np.ndarray, absent: object) -> np.ndarray:
        """From a row for each live series to one for each series of the history."""
        full = np.full((len(self.history.keys), *array.shape[1:]), absent, array.dtype)
        full[self.live] = array
        return full


def face(trained: Trained, history: History, settings: Settings) -> Foresight:
    grid = lay_out(history, settings, trained.encoding, trained.seasons)
    live = np.flatnonzero(~grid.ended)
    if ended := int(grid.ended.sum()):
        note(f"{ended:,} series ended long before the others, and so get no forecast.")
    panel, lags = grid.panel.take(live) if ended else grid.panel, grid.lags[live]
    sight = Foresight(trained, history, settings, grid, grid.which[live], lags, panel)
    if not lags.any():
        return sight
    positions = panel.ends[:, None] + np.minimum(np.arange(1, lags.max() + 1), lags[:, None])
    cells = history.rows.drivers_at(sight.live[:, None], positions)
    drivers = trained.encoding.encode(cells, positions, history.calendar)
    drivers = np.where(np.isnan(drivers), panel.last_drivers(), drivers)
    return replace(sight, panel=sight.carried(panel, lags, drivers))


def _lately_positive(panel: Panel) -> Bools:
    rows = np.maximum(panel.offsets[1:, None] - np.arange(1, 25), panel.offsets[:-1, None])
    return ~(np.fmin.reduce(panel.values[rows], axis=1) <= 0)


def _steady(panel: Panel) -> Bools:
    """The drivers that never change within a series."""
    return (panel.drivers == panel.drivers[panel.offsets[panel.owners]]).all(axis=0)

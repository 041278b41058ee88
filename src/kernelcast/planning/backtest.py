"""Rolling-origin tests. Each window repeats the whole job, tuning and calibration too, on the table as it stood."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.limits import MAX_SPAN
from kernelcast.core.notes import muted, note
from kernelcast.core.progress import task
from kernelcast.forecast.encoding import learn_encoding
from kernelcast.forecast.engine import train
from kernelcast.forecast.grid import check_gaps, lay_out
from kernelcast.forecast.history import History, Rows
from kernelcast.forecast.metrics import diebold_mariano, naive_scale, paired_t, scores
from kernelcast.forecast.models import find_model
from kernelcast.forecast.seasons import choose_seasons
from kernelcast.forecast.settings import Settings, whole_number
from kernelcast.forecast.trials import LEAST_ROWS
from kernelcast.planning.measures import Measures, net_of
from kernelcast.planning.result import free_name, make_result


@dataclass(frozen=True)
class Windows:
    count: int | None = None  # by default up to 5
    step: int | None = None  # periods between origins; by default the horizon, if it fits
    length: int | None = None  # the periods that each fit may see; by default all before its origin
    projected: bool = False  # whether drivers are projected, rather than given their real values


@dataclass(frozen=True)
class Tested:
    """Every forecast that had an actual to meet."""

    settings: Settings
    windows: Windows  # as they were really used
    histories: list[History]
    levels: list[float]
    # Columns: target (an index into `histories`), series, origin and position (as positions), step, model, drivers,
    # actual, forecast, lo-80, hi-80..., used, scale (of MASE).
    cells: pd.DataFrame

    def forecasts(self) -> pd.DataFrame:
        cells, calendar = self.cells, self.histories[0].calendar
        shown = cells.drop(columns=["target", "series", "position", "scale"])
        shown["origin"] = calendar.labels(cells["origin"].to_numpy()).array
        periods = {self.histories[0].time: calendar.labels(cells["position"].to_numpy()).array}
        return self._named(cells, periods, shown)

    def scores(self, by: str = "model") -> pd.DataFrame:
        """A row for each model and target, and for each series, step or origin if `by` says so."""
        check_split(by)
        names = list(dict.fromkeys(["target", by, "model"]))
        groups = self.cells.groupby(names, observed=True).ngroup().to_numpy()
        heads = self.cells.iloc[np.unique(groups, return_index=True)[1]].reset_index(drop=True)
        actual, forecast, scale = (self.cells[name].to_numpy() for name in ("actual", "forecast", "scale"))
        bands = {
            n: (self.cells[f"lo-{n:g}"].to_numpy(), self.cells[f"hi-{n:g}"].to_numpy()) for n in self.levels
        }
        shown = heads[[*([by] if by in ("step", "origin") else []), "model"]].astype({"model": str})
        if by == "origin":
            shown["origin"] = self.histories[0].calendar.labels(heads["origin"].to_numpy()).array
        if heads["drivers"].ne("").any():
            shown["drivers"] = heads["drivers"]
        table = pd.concat([shown, scores(groups, actual, forecast, scale, bands)], axis=1)
        return self._named(heads if by == "series" else heads[["target"]], {}, table)

    def tests(self) -> pd.DataFrame:
        """For each pair of models, whether their absolute errors differ by more than chance.

        Errors are scaled as for MASE. The t-test pairs single forecasts. Diebold-Mariano averages them by period
        and allows for the correlation of neighbouring periods, so it is the one to trust.
        """
        cells = self.cells
        loss = (cells["forecast"] - cells["actual"]).abs() / cells["scale"].where(cells["scale"] > 0)
        wide = cells.assign(loss=loss).pivot(
            index=["target", "position", "series", "origin"], columns="model", values="loss"
        )
        rows = []
        for target, own in wide.groupby(level="target"):
            for first, second in combinations(cells["model"].cat.categories, 2):
                gaps = (own[first] - own[second]).dropna()
                by_period = gaps.groupby(level="position").mean().to_numpy()
                t, dm = paired_t(gaps.to_numpy()), diebold_mariano(by_period, self.settings.horizon)
                rows.append((target, first, second, gaps.mean(), *t, *dm))
        table = pd.DataFrame(
            rows, columns=["target", "model", "versus", "MASE difference", "t", "t p", "DM", "DM p"]
        )
        return self._named(table[["target"]], {}, table.drop(columns="target"))

    def _named(self, whose: pd.DataFrame, periods: dict[Any, Any], ours: pd.DataFrame) -> pd.DataFrame:
        """The user's columns, then ours, which give way to theirs."""
        first = self.histories[0]
        table = first.keys.frame(whose["series"].to_numpy()) if "series" in whose else {}
        taken = (first.time, *first.keys.names)
        if len(self.histories) > 1:
            table[free_name("target", taken)] = np.array([str(h.target) for h in self.histories])[
                whose["target"]
            ]
        ours = ours.astype(dict.fromkeys(ours.select_dtypes("category"), str))
        return pd.DataFrame(table | periods | {free_name(name, taken): ours[name].array for name in ours})


def check_split(by: str) -> None:
    if by not in ("model", "series", "step", "origin"):
        raise InputError(f"Scores cannot be split by {by!r}; choose model, series, step or origin.")


def run_backtest(
    histories: list[History],
    measures: Sequence[Measures | None],
    settings: Settings,
    models: Sequence[Any],
    windows: Windows,
    levels: list[float],
) -> Tested:
    settings = replace(settings, hierarchy=False, total=None)
    grids = [lay_out(h, settings, learn_encoding(h, settings), h.calendar.seasons) for h in histories]
    windows = _settled(
        windows, min(int((grid.panel.lengths + grid.lags).max()) for grid in grids), settings.horizon
    )
    backs = settings.horizon + (windows.step or 1) * np.arange(windows.count or 1)[::-1]
    rivals = _rivals(settings, models, bool(choose_seasons(grids[0].panel, settings.season)))
    _explain(histories, settings, windows)
    parts = []
    with task("Backtesting", len(histories) * len(rivals) * len(backs)) as advance:
        for target, (history, own, grid) in enumerate(zip(histories, measures, grids, strict=True)):
            check_gaps(history, grid, settings)
            actuals = grid.rows()
            for name, rival in rivals.items():
                for back in backs:
                    then = _window(history, int(back), settings.horizon, windows)
                    parts.append(_try(then, own, rival, levels, actuals).assign(target=target, model=name))
                    advance(1)
    cells = pd.concat(parts, ignore_index=True)
    if cells.empty:
        raise InputError("The backtest's windows hold no values to test against.")
    cells["model"] = pd.Categorical(cells["model"], list(rivals))
    head = ["target", "series", "origin", "position", "step", "model"]
    return Tested(settings, windows, histories, levels, cells[[*head, *(n for n in cells if n not in head)]])


def _try(
    history: History, measures: Measures | None, settings: Settings, levels: list[float], actuals: Rows
) -> pd.DataFrame:
    drivers = (
        ("projected" if history.inputs and not history.ahead else "actual")
        if history.inputs or settings.holidays
        else ""
    )
    if drivers and find_model(settings.model).drivers == "never":
        drivers, history, settings = (
            "none (cannot use them)",
            history.without_drivers(),
            replace(settings, holidays=None),
        )
    try:
        with muted():
            trained = train(net_of(history, measures), replace(settings, gaps=settings.gaps or "unknown"))
            result = make_result([history], [trained], [measures], settings, levels)
    except InputError as error:
        origin = history.calendar.names(history.origins.max(keepdims=True))[0]
        raise InputError(f"In the backtest of {settings.model_name} from {origin}: {error}") from None
    block, grid = result.blocks[0], result.runs[0].sight.grid
    outlook, positions = block.outlooks[""], history.positions(settings.horizon)
    actual = actuals.values_at(np.arange(len(positions))[:, None], positions)
    scale = np.zeros(len(positions))
    scale[grid.which] = naive_scale(
        replace(grid.panel, values=actuals.values_at(grid.rows().owners, grid.panel.positions))
    )
    series, steps = where = np.nonzero(~np.isnan(actual + outlook.point))
    cells: dict[str, Any] = {
        "series": series,
        "origin": history.origins[series],
        "position": positions[where],
        "step": steps + 1,
    }
    cells |= {"drivers": drivers, "actual": actual[where], "forecast": outlook.point[where]}
    for level in levels:
        cells[f"lo-{level:g}"], cells[f"hi-{level:g}"] = (bound[where] for bound in outlook.bounds(level))
    return pd.DataFrame(cells | {"used": block.models[""][series], "scale": scale[series]})


def _window(history: History, back: int, horizon: int, windows: Windows) -> History:
    """The history `back` periods ago. A hole in the real drivers that follow takes the value before it."""
    then = history.until(back)
    if windows.length is not None:
        then = replace(
            then, rows=then.rows.take(then.rows.positions > then.origins[then.rows.owners] - windows.length)
        )
    if windows.projected or not history.inputs:
        return replace(then, ahead={})
    count = len(history.keys)
    owners, positions = np.repeat(np.arange(count), horizon), then.positions(horizon).ravel()
    known = pd.DataFrame(np.vstack([then.rows.drivers, then.ahead[""].drivers_at(owners, positions)]))
    cells = (
        known.groupby(np.append(then.rows.owners, owners))
        .ffill()
        .fillna(known.median())
        .to_numpy()[len(then.rows) :]
    )
    return replace(then, ahead={"": Rows(owners, positions, np.full(len(owners), np.nan), cells)})


def _settled(windows: Windows, periods: int, horizon: int) -> Windows:
    for what, value in (
        ("number of windows", windows.count),
        ("step", windows.step),
        ("window length", windows.length),
    ):
        whole_number(f"The backtest's {what}", 1 if value is None else value, 1, MAX_SPAN)
    spare = max(periods - horizon - max(periods // 3, 2 * LEAST_ROWS), 0)  # to move the origin through
    count = windows.count or min(5, 1 + spare // (windows.step or 1))
    step = windows.step or int(np.clip(spare // max(count - 1, 1), 1, horizon))
    if (need := LEAST_ROWS + horizon + step * (count - 1)) > periods:
        raise InputError(
            f"Too few rows: {count} windows of {horizon} periods need {need} periods of history, and there are "
            f"{periods}. Use fewer windows or a shorter horizon."
        )
    return replace(windows, count=count, step=step)


def _rivals(settings: Settings, models: Sequence[Any], seasonal: bool) -> dict[str, Settings]:
    """The settings of each model by its name in the tables, with a naive one among them."""
    rivals: dict[str, Settings] = {}
    for model in list(dict.fromkeys(models)) or [settings.model]:
        rival = replace(settings, model=model)
        if models and not find_model(model).presets:
            rival = replace(rival, preset=None)
        twins = sum(other.model_name == rival.model_name for other in rivals.values())
        rivals[rival.model_name + (f" {twins + 1}" if twins else "")] = rival
    if not {"naive", "seasonal-naive"} & rivals.keys():
        name = "seasonal-naive" if seasonal else "naive"
        rivals[name] = replace(settings, model=name, preset=None)
    return rivals


def _explain(histories: list[History], settings: Settings, windows: Windows) -> None:
    seen = "all earlier periods" if windows.length is None else f"the {windows.length} periods before it"
    note(
        f"Origins: {windows.count}; periods between them: {windows.step}. Each fit and its tuning see {seen}."
    )
    if drivers := list(dict.fromkeys(kind.name for history in histories for kind in history.inputs)):
        real = (
            f"their real future values, which flatters them. To project them, say {option('projected', True)}"
        )
        note(
            f"The drivers {listing(drivers, 20)} were given {'projected values' if windows.projected else real}."
        )
    if settings.ignore is not None:
        note("Ignored periods are not scored.")

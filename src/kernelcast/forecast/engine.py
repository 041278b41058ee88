"""Training: fit a model on a history, and learn how wrong it is."""

from dataclasses import replace

import numpy as np

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.core.progress import task as progress
from kernelcast.core.stored import stored
from kernelcast.forecast.encoding import Encoding, learn_encoding
from kernelcast.forecast.grid import Grid, check_gaps, lay_out
from kernelcast.forecast.history import History
from kernelcast.forecast.intervals import Errors, calibrate
from kernelcast.forecast.model import Fitted, Model, Task
from kernelcast.forecast.models import find_model
from kernelcast.forecast.seasons import choose_seasons
from kernelcast.forecast.settings import Settings
from kernelcast.forecast.trials import LEAST_ROWS, Trials, choose_backs, run_trials


@stored("trained")
class Trained:
    fitted: Fitted
    encoding: Encoding
    seasons: tuple[int, ...]
    trials: Trials
    errors: Errors


def train(history: History, settings: Settings, backs: Ints | None = None) -> Trained:
    """`backs` sets the trials' origins, so that the errors of several runs can be added up."""
    model = find_model(settings.model)
    encoding = learn_encoding(history, settings)
    _check_model(model, encoding, settings)
    grid = _with_seasons(lay_out(history, settings, encoding, history.calendar.seasons), settings)
    if grid.ended.all():
        last = history.calendar.names(grid.panel.ends.max(keepdims=True))[0]
        raise InputError(
            f"Every series of {history.target} ended by {last}, long before the forecast's origin."
        )
    check_gaps(history, grid, settings)
    panel, task = grid.panel, task_of(settings)
    rows = int(np.add.reduceat(~np.isnan(panel.values), panel.offsets[:-1], dtype=int).max())
    if rows < (least := 2 if settings.model_name.endswith("naive") else LEAST_ROWS):
        raise InputError(
            f"Too few rows: {history.target} has {rows} with a value, and at least {least} are needed."
        )
    with progress(f"Fitting {settings.model_name}", 2) as advance:
        fitted = model.fit(panel if model.pooled else panel.take(np.flatnonzero(~grid.ended)), task)
        advance(1)
        backs = choose_backs(grid, settings.horizon) if backs is None else backs
        trials = run_trials(model, grid, task, backs, settings.allow_negative)
        advance(1)
    if np.isnan(trials.actual).all():
        note(
            "The history is too short to test the model on, so the intervals are only a rough guess.",
            warning=True,
        )
    return Trained(
        fitted, encoding, panel.seasons, trials, calibrate(trials.actual - trials.median, trials.spread)
    )


def task_of(settings: Settings) -> Task:
    return Task(int(settings.horizon), int(settings.random_state or 0), settings.n_jobs, settings.preset)


def _with_seasons(grid: Grid, settings: Settings) -> Grid:
    seasons = choose_seasons(grid.panel, settings.season)
    if seasons and settings.season is None and grid.panel.unit == "count":
        lengths = " and ".join(map(str, seasons))
        note(f"The data repeats every {lengths} periods. To overrule that, use {option('season')}.")
    return replace(grid, panel=replace(grid.panel, seasons=seasons))


def _check_model(model: Model, encoding: Encoding, settings: Settings) -> None:
    name, drivers = settings.model_name, list(dict.fromkeys(column.name for column in encoding.columns))
    if drivers and model.drivers == "never":
        raise InputError(
            f"The model {name} cannot use drivers, but was given {listing(drivers)}. Choose another model, such "
            "as auto, or leave them out with --drivers none (in Python, drivers=[])."
        )
    if not drivers and model.drivers == "needed":
        raise InputError(f"The model {name} needs drivers. Name them with {option('drivers')}.")
    if settings.preset not in (None, *model.presets):
        known = f"Its presets are {listing(model.presets)}" if model.presets else "It has none"
        raise InputError(f"The model {name} has no preset {settings.preset!r}. {known}.")
    if any(column.sign for column in encoding.columns) and not model.signs:
        raise InputError(f"The model {name} cannot hold a driver to a declared sign. Use auto or kernel.")

"""A whole forecast, and its long tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.limits import MAX_FORECASTS
from kernelcast.core.notes import note
from kernelcast.forecast.columns import SCENARIO
from kernelcast.forecast.engine import Trained
from kernelcast.forecast.foresight import face
from kernelcast.forecast.history import History
from kernelcast.forecast.keys import Keys
from kernelcast.forecast.settings import Settings, whole_number
from kernelcast.planning.block import Block, Run, block_of
from kernelcast.planning.hierarchy import joined_keys, levels_of, total_of
from kernelcast.planning.measures import Measures, net_of
from kernelcast.planning.reconcile import reconcile
from kernelcast.tables.calendar import Calendar


@dataclass(frozen=True)
class Result:
    settings: Settings
    runs: list[Run]  # one for each target
    blocks: list[Block]  # one for each run, in order, and then the totals, finest first
    levels: list[float]

    @property
    def calendar(self) -> Calendar:
        return self.runs[0].history.calendar

    @property
    def scenarios(self) -> list[str]:
        return list(self.blocks[0].outlooks)

    def parts(self) -> Iterator[tuple[Block, str]]:
        return ((block, scenario) for scenario in self.scenarios for block in self.blocks)

    def own(self, name: str) -> str:
        """The name of one of our columns, which gives way to a user's column of that name."""
        taken = (self.runs[0].history.time, *self.blocks[0].keys.names)
        return free_name(name, taken)

    def table(
        self, block: Block, scenario: str, which: Ints, positions: Ints | None, columns: Mapping[str, Any]
    ) -> pd.DataFrame:
        """The ids of the series `which`, the periods if any, the scenario if any, and then `columns`."""
        table = block.keys.frame(which)
        if len(self.blocks) > len(self.runs):  # beside "Total", every id is text
            table = {name: pd.Series(ids).astype(str) for name, ids in table.items()}
        if positions is not None:
            table[self.runs[0].history.time] = self.calendar.labels(positions)
        ours = {SCENARIO: scenario, **columns} if scenario else columns
        return pd.DataFrame(
            table | {self.own(name): values for name, values in ours.items()}, index=range(len(which))
        )

    def by_step(self, block: Block, scenario: str, columns: Mapping[str, Any]) -> pd.DataFrame:
        """A row for each series and step, from arrays that broadcast to that shape."""
        positions = block.origins[:, None] + np.arange(1, self.settings.horizon + 1)
        which = np.repeat(np.arange(len(positions)), positions.shape[1])
        flat = {name: np.broadcast_to(values, positions.shape).ravel() for name, values in columns.items()}
        return self.table(block, scenario, which, positions.ravel(), flat)


def make_result(
    histories: Sequence[History],
    trained: Sequence[Trained],
    measures: Sequence[Measures | None],
    settings: Settings,
    levels: list[float],
    since_fit: int = 0,
) -> Result:
    scenarios = list(dict.fromkeys(name for history in histories for name in history.ahead)) or [""]
    runs = []
    for history, one, own in zip(histories, trained, measures, strict=True):
        sight = face(one, net_of(history, own), settings)
        run = Run(history, own, sight, {scenario: sight.foresee(scenario) for scenario in scenarios})
        runs.append(reconcile(run, since_fit) if settings.hierarchy else run)
    ids = histories[0].keys.names
    column = free_name("target", (histories[0].time, *ids))
    blocks = [block_of(run, _keys(run.history, column if len(runs) > 1 else None)) for run in runs]
    if settings.hierarchy and not blocks[0].keys.names:
        raise InputError("A hierarchy needs id columns or several targets to add up.")
    totals = levels_of(joined_keys(blocks)) if settings.hierarchy else [ids] if settings.total else []
    labels = {column: str(settings.total)} if settings.total else {}
    return Result(settings, runs, blocks + [total_of(blocks, kept, labels) for kept in totals], levels)


def forecast_table(result: Result) -> pd.DataFrame:
    if taken := [name for name in ("forecast", "model", "status") if result.own(name) != name]:
        note(f"The data has its own {listing(taken)}, so ours is called {listing(map(result.own, taken))}.")
    tables = []
    for block, scenario in result.parts():
        outlook = block.outlooks[scenario]
        columns: dict[str, Any] = {"forecast": outlook.point}
        for level in result.levels:
            columns[f"lo-{level:g}"], columns[f"hi-{level:g}"] = outlook.bounds(level)
        table = result.by_step(block, scenario, columns)
        for name, texts in (("model", block.models), ("status", block.statuses)):
            table[result.own(name)] = pd.array(texts[scenario], "str").repeat(result.settings.horizon)
        if len(result.scenarios) > 1:
            table[result.own("difference")] = (
                outlook.point - block.outlooks[result.scenarios[0]].point
            ).ravel()
        if result.settings.hierarchy:
            table[result.own("level")] = block.level or " / ".join(map(str, block.keys.names))
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def paths_table(result: Result, count: int) -> pd.DataFrame:
    """`count` joint futures of the given series. Scenarios share their draws, so that they compare path by path."""
    rows = sum(len(block.keys) for block in result.blocks) * result.settings.horizon * len(result.scenarios)
    whole_number("The number of paths", count, 1, max(1, MAX_FORECASTS // rows))
    rng = np.random.default_rng(result.settings.random_state or 0)
    tables = []
    for block in result.blocks[: len(result.runs)]:
        draws = block.outlooks[result.scenarios[0]].errors.draw(rng, count, len(block.keys))
        for scenario, outlook in block.outlooks.items():
            paths: Floats = outlook.paths(draws).reshape(count, -1)
            table = result.by_step(block, scenario, {}).take(np.tile(np.arange(paths.shape[1]), count))
            numbers = np.repeat(np.arange(1, count + 1), paths.shape[1])
            tables.append(table.assign(**{result.own("path"): numbers, result.own("value"): paths.ravel()}))
    return pd.concat(tables, ignore_index=True)


def free_name(name: str, taken: Sequence[Any]) -> str:
    return f"kernelcast_{name}" if name in taken else name


def _keys(history: History, target_column: str | None) -> Keys:
    keys = history.keys
    if target_column is None:
        return keys
    return Keys((*keys.names, target_column), (*keys.columns, np.full(len(keys), str(history.target))))

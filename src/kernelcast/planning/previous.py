"""Last time's forecast, set beside what has happened since."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.forecast.columns import SCENARIO
from kernelcast.forecast.future import with_time
from kernelcast.forecast.keys import Keys, read_keys
from kernelcast.planning.block import Block
from kernelcast.planning.result import Result
from kernelcast.tables.frames import find_column
from kernelcast.tables.numbers import to_numbers


@dataclass(frozen=True)
class Previous:
    """An earlier forecast table, row for row."""

    result: Result
    owners: list[Ints]  # for each block of the result, each row's series, or -1
    positions: Ints
    scenarios: np.ndarray
    forecasts: Floats

    def values(self, block: Block, scenario: str, length: int) -> Floats:
        """Its forecasts of the last `length` periods and of the horizon. An unknown scenario reads its first."""
        owners = next(
            own for other, own in zip(self.result.blocks, self.owners, strict=True) if other is block
        )
        values = np.full((len(block.keys), length + self.result.settings.horizon), np.nan)
        steps = self.positions - block.origins[owners] + length - 1
        same = self.scenarios == (scenario if scenario in self.scenarios else self.scenarios[0])
        use = same & (owners >= 0) & (steps >= 0) & (steps < values.shape[1])
        values[owners[use], steps[use]] = self.forecasts[use]
        return values

    def misses(self) -> pd.DataFrame:
        """A row for each period that it forecast and that now has an actual."""
        result, tables = self.result, []
        length = max(1, int(result.blocks[0].origins.max() - self.positions.min()) + 1)
        for block in result.blocks:
            then, actual = self.values(block, self.scenarios[0], length)[:, :length], block.past(length)[0]
            which, steps = np.nonzero(~np.isnan(then - actual))
            then, actual = then[which, steps], actual[which, steps]
            percent = 100 * (actual - then) / np.where(actual == 0, np.nan, np.abs(actual))
            columns = {"previous": then, "actual": actual, "miss": actual - then, "miss_percent": percent}
            tables.append(result.table(block, "", which, block.origins[which] + steps + 1 - length, columns))
        return pd.concat(tables, ignore_index=True)


def read_previous(frame: pd.DataFrame, result: Result) -> Previous:
    history = result.runs[0].history
    frame = with_time(frame, history, result.settings, "previous forecast")
    forecasts = to_numbers(frame[find_column(frame, result.own("forecast"), "previous forecast")])
    scenario = result.own(SCENARIO)
    scenarios = frame[scenario].astype(str).to_numpy(str) if scenario in frame else np.full(len(frame), "")
    owners = match_rows(frame, result, "previous forecast", every=False)
    return Previous(result, owners, history.calendar.positions(frame[history.time]), scenarios, forecasts)


def match_rows(frame: pd.DataFrame, result: Result, what: str, every: bool = True) -> list[Ints]:
    """For each block, the series of each row of `frame`, or -1. Some row must match, or `every` row."""
    keys, rows = read_keys(
        frame, [find_column(frame, name, f"{what}'s id") for name in result.blocks[0].keys.names]
    )
    # Our CSV files put an apostrophe before an id that looks like a formula.
    bare = Keys(keys.names, tuple(np.char.lstrip(ids.astype(str), "'") for ids in keys.columns))
    found = [
        np.where((same := block.keys.find(keys)) >= 0, same, block.keys.find(bare)) for block in result.blocks
    ]
    unknown = np.max(found, axis=0) < 0
    if unknown.any() if every else unknown.all():
        raise InputError(
            f"The {what} has series that this forecast lacks: {listing(keys.labels()[unknown])}."
        )
    return [own[rows] for own in found]

"""A panel as a Dask frame: the model is fitted once, on a sample of its series, and predicts by partition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import muted, note
from kernelcast.forecast.columns import find_columns, optional_column
from kernelcast.forecast.intake import find_roles
from kernelcast.forecast.settings import Settings
from kernelcast.tables.numbers import to_numbers

SAMPLE_ROWS = 2_000_000

Job = Callable[[pd.DataFrame, pd.DataFrame | None], pd.DataFrame]  # from a history and its future


@dataclass(frozen=True)
class _Roles:
    ids: list[Any]
    time: Any
    targets: list[Any]
    decimal: str | None

    def hashes(self, part: pd.DataFrame) -> Ints:
        """Of each row's ids, by their spelling."""
        codes = part.groupby(self.ids, sort=False, observed=True, dropna=False).ngroup().to_numpy()
        distinct = part[self.ids].iloc[np.unique(codes, return_index=True)[1]]
        return pd.util.hash_pandas_object(distinct.astype(str), index=False).to_numpy()[codes]

    def known(self, part: pd.DataFrame) -> Bools:
        return np.logical_or.reduce(
            [~np.isnan(to_numbers(part[name], self.decimal)) for name in self.targets]
        )

    def between(self, part: pd.DataFrame, low: int, high: int) -> pd.DataFrame:
        hashes = self.hashes(part)
        return part[(hashes >= low) & (hashes <= high)]

    def survey(self, part: pd.DataFrame) -> tuple[int, Ints, pd.Series]:
        return len(part), pd.unique(self.hashes(part)), part[self.time][self.known(part)].drop_duplicates()

    def longest(self, part: pd.DataFrame, period: Any) -> pd.DataFrame:
        """The series with the most values, of those that have one in `period`."""
        hashes, known = self.hashes(part), self.known(part)
        current = np.isin(hashes, hashes[known & (part[self.time] == period).to_numpy(bool, na_value=False)])
        series, counts = np.unique(hashes[current & known], return_counts=True)
        return part[hashes == series[counts.argmax()]] if len(series) else part[:0]


@dataclass(frozen=True)
class Spread:
    """A history whose partitions each hold whole series."""

    frame: dd.DataFrame
    roles: _Roles
    periods: pd.Series  # the distinct periods that have a value
    cutoff: int  # the series whose ids hash no higher are the sample, however they are partitioned
    whole: bool  # whether that is all of them

    def sample(self, future: Any) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        return self._rows(self.frame, 0, self.cutoff), self._rows(self._named(future), 0, self.cutoff)

    def predict(self, job: Job, future: Any, period: Any) -> dd.DataFrame:
        """The job's table for each partition. A future that has ids is first moved to its series.

        A long series that reaches `period` goes with every partition and is then dropped, so that a partition
        of only short or ended series is read as part of the whole panel.
        """
        roles, frame, future = self.roles, self.frame, self._named(future)
        anchor = roles.longest(_gather(frame, roles.longest, period), period)
        key = int(roles.hashes(anchor)[0])
        ahead = self._rows(future, key, key)
        meta = job(anchor, ahead).iloc[:0]
        futures = [ahead] * frame.npartitions
        if future is not None and roles.ids[0] in future.columns:
            future = future if dask.is_dask_collection(future) else dd.from_pandas(future, npartitions=1)
            text = dict.fromkeys(roles.ids, "string[pyarrow]")  # ids of one type hash alike in both tables
            frame, future = (
                one.astype(text).shuffle(roles.ids, npartitions=len(futures)) for one in (frame, future)
            )
            futures = future.to_delayed()
        run = dask.delayed(partial(_anchored, job, roles, (anchor, ahead), meta))
        parts = [run(*pair) for pair in zip(frame.to_delayed(), futures, strict=True)]
        return dd.from_delayed(parts, meta=meta, verify_meta=False)

    def _named(self, future: Any) -> Any:
        """The future table with the history's names for its id columns."""
        if future is None:
            return None
        labels = {optional_column(future, name): name for name in self.roles.ids}
        if None in labels and len(labels) > 1:
            raise InputError(
                f"On a cluster, the future table needs all of {listing(self.roles.ids)}, or none."
            )
        return future.rename(columns=labels).reset_index(drop=True)

    def _rows(self, frame: Any, low: int, high: int) -> Any:
        """The series whose ids hash from `low` to `high`; all of a table that has no ids."""
        if frame is None or self.roles.ids[0] not in frame.columns:
            return dask.compute(frame)[0]
        if dask.is_dask_collection(frame):
            return _gather(frame, self.roles.between, low, high)
        return self.roles.between(frame, low, high)


def spread(frame: dd.DataFrame, settings: Settings) -> Spread:
    """Survey the frame in one pass, and regroup it if any series lies in two partitions."""
    if settings.hierarchy or settings.freq:
        raise InputError(f"{option('hierarchy')} and {option('freq')} need the whole panel in one process.")
    frame = frame if frame.index.name is None else frame.reset_index()
    ids = find_columns(frame._meta, settings.id or "unique_id", "id")
    heads = (_gather(part, pd.DataFrame.head, 10_000) for part in frame.partitions)
    with muted():
        _, time, _, targets = find_roles(next((head for head in heads if len(head)), frame._meta), settings)
    if time not in frame.columns:
        raise InputError("On a cluster, the time must be one column.")
    roles = _Roles(ids, time, targets, settings.decimal)
    rows, hashes, periods = zip(
        *dask.compute(*map(dask.delayed(roles.survey), frame.to_delayed())), strict=True
    )
    series = np.unique(np.concatenate(hashes))
    if len(series) < sum(map(len, hashes)):
        note(
            "Some series lie in several partitions, so the rows are regrouped by id. Files sorted by id skip this."
        )
        frame = frame.shuffle(ids)
    sample = series[: max(20, len(series) * SAMPLE_ROWS // sum(rows))]
    return Spread(
        frame, roles, pd.concat(periods).drop_duplicates(), int(sample[-1]), len(sample) == len(series)
    )


def _gather(frame: dd.DataFrame, pick: Callable[..., pd.DataFrame], *arguments: Any) -> pd.DataFrame:
    """What `pick` takes from each partition, joined here, so that no worker holds it all."""
    picked = frame.map_partitions(pick, *arguments, meta=frame._meta)
    return pd.concat(dask.compute(*picked.to_delayed()), ignore_index=True)


def _anchored(
    job: Job,
    roles: _Roles,
    anchor: tuple[pd.DataFrame, Any],
    meta: pd.DataFrame,
    part: pd.DataFrame,
    future: Any,
) -> pd.DataFrame:
    key = roles.hashes(anchor[0])[0]
    borrowed = key not in roles.hashes(part)
    if borrowed:
        part = pd.concat([part, anchor[0]], ignore_index=True)
        if future is not None and roles.ids[0] in future.columns:
            future = pd.concat([future, anchor[1]], ignore_index=True)
    table = job(part, future).astype(meta[roles.ids].dtypes.to_dict())
    return table[roles.hashes(table) != key].reset_index(drop=True) if borrowed else table

"""A panel as a Dask frame: the model is fitted once, on a sample of its series, and predicts by partition."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from kernelcast.core.arrays import Ints
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import muted, note
from kernelcast.forecast.columns import find_columns, optional_column
from kernelcast.forecast.intake import find_roles
from kernelcast.forecast.settings import Settings
from kernelcast.tables.numbers import to_numbers

SAMPLE_ROWS = 2_000_000


@dataclass(frozen=True)
class Spread:
    """A history whose partitions each hold whole series."""

    frame: dd.DataFrame
    ids: list[Any]
    periods: pd.Series  # the distinct periods that have a value
    share: float  # of the series, to sample
    few: float  # the share that holds a handful of them

    def sample(self, other: Any = None) -> pd.DataFrame:
        """The rows, of the history or of an `other` table, whose ids hash lowest: the same however they are split."""
        frame = self.frame if other is None else other
        if any(name not in frame.columns for name in self.ids):
            return frame.compute() if dask.is_dask_collection(frame) else frame
        if not dask.is_dask_collection(frame):
            return _sampled(frame, self.ids, self.share)
        return (
            frame.map_partitions(_sampled, self.ids, self.share, meta=frame._meta)
            .compute()
            .reset_index(drop=True)
        )

    def predict(
        self, forecast: Callable[[pd.DataFrame, Any], pd.DataFrame], future: Any, meta: pd.DataFrame
    ) -> dd.DataFrame:
        """`forecast(history, future)` of each partition. A future with ids is first moved to its series."""
        labels = {} if future is None else {optional_column(future, name): name for name in self.ids}
        if not labels.keys() - {None}:
            shared = future.compute() if dask.is_dask_collection(future) else future
            return self.frame.map_partitions(
                _with_shared,
                forecast,
                shared,
                meta,
                meta=meta,
                enforce_metadata=False,
                align_dataframes=False,
            )
        if None in labels:
            raise InputError(f"On a cluster, the future table needs all of {listing(self.ids)}, or none.")
        future = (
            future
            if dask.is_dask_collection(future)
            else dd.from_pandas(future.reset_index(drop=True), npartitions=1)
        )
        past, future = (_text_ids(frame, self.ids) for frame in (self.frame, future.rename(columns=labels)))
        count = self.frame.npartitions
        pairs = zip(
            *(frame.shuffle(self.ids, npartitions=count).to_delayed() for frame in (past, future)),
            strict=True,
        )
        job, kinds = dask.delayed(forecast, traverse=False), meta[self.ids].dtypes.to_dict()
        parts = [dask.delayed(_with_own)(job, one, ahead, meta, kinds) for one, ahead in pairs]
        return dd.from_delayed(parts, meta=meta, verify_meta=False)


def spread(frame: dd.DataFrame, settings: Settings) -> Spread:
    """Survey the frame in one pass, and regroup it if any series lies in two partitions."""
    if settings.hierarchy or settings.freq:
        raise InputError(f"{option('hierarchy')} and {option('freq')} need the whole panel in one process.")
    ids = find_columns(frame._meta, settings.id or "unique_id", "id")
    with muted():
        _, time, _, targets = find_roles(
            frame.head(10_000, npartitions=1 if len(frame.partitions[0]) else -1), settings
        )
    if time not in frame.columns:
        raise InputError("On a cluster, the time must be one column.")
    surveys = dask.compute(
        *(dask.delayed(_survey)(part, ids, time, targets, settings.decimal) for part in frame.to_delayed())
    )
    rows, hashes, periods = zip(*surveys, strict=True)
    series = np.unique(np.concatenate(hashes))
    if len(series) < sum(map(len, hashes)):
        note(
            "Some series lie in several partitions, so the rows are regrouped by id. Files sorted by id skip this."
        )
        frame = frame.shuffle(ids)
    few = float(series[:20][-1] / 2.0**64)
    return Spread(frame, ids, pd.concat(periods).drop_duplicates(), max(SAMPLE_ROWS / sum(rows), few), few)


def _hashes(frame: pd.DataFrame, ids: list[Any]) -> Ints:
    """Of each row's ids, by their spelling."""
    codes = frame.groupby(ids, sort=False, observed=True, dropna=False).ngroup().to_numpy()
    distinct = frame[ids].iloc[np.unique(codes, return_index=True)[1]]
    return pd.util.hash_pandas_object(distinct.astype(str), index=False).to_numpy()[codes]


def _survey(
    part: pd.DataFrame, ids: list[Any], time: Any, targets: list[Any], decimal: str | None
) -> tuple[int, Ints, pd.Series]:
    known = np.logical_or.reduce([~np.isnan(to_numbers(part[target], decimal)) for target in targets])
    return len(part), pd.unique(_hashes(part, ids)), part[time][known].drop_duplicates()


def _sampled(part: pd.DataFrame, ids: list[Any], share: float) -> pd.DataFrame:
    return part[_hashes(part, ids) / 2.0**64 <= share]


def _text_ids(frame: dd.DataFrame, ids: list[Any]) -> dd.DataFrame:
    """Ids of one type hash to the same partition in both tables."""
    return frame.astype(dict.fromkeys(ids, "string[pyarrow]"))


def _with_shared(
    part: pd.DataFrame, forecast: Callable[..., pd.DataFrame], future: Any, meta: pd.DataFrame
) -> pd.DataFrame:
    return forecast(part, future) if len(part) else meta


def _with_own(
    forecast: Callable[..., pd.DataFrame],
    part: pd.DataFrame,
    future: pd.DataFrame,
    meta: pd.DataFrame,
    kinds: dict[Any, Any],
) -> pd.DataFrame:
    if part.empty and len(future):
        strangers = future[list(kinds)].drop_duplicates().agg(" / ".join, axis=1)
        raise InputError(f"The future table has series that the history lacks: {listing(strangers)}.")
    return forecast(part, future).astype(kinds) if len(part) else meta

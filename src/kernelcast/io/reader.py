"""The one way in for tables."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from kernelcast.io.disk import PathLike, reading


def read_table(
    path: PathLike | Sequence[PathLike],
    sheet: str | None = None,
    rows: str | None = None,
    text: Collection[str] = (),
    decimal: str | None = None,
) -> pd.DataFrame:
    """A tidy table from one file, or from several with the same columns."""
    tables = []
    for one in [Path(item) for item in path] if isinstance(path, list | tuple) else [Path(path)]:
        with reading(one) as file:
            if one.suffix == ".parquet":
                tables.append(pd.read_parquet(file))
            else:
                options = {"keep_default_na": False, "na_values": [""]}
                tables.append(pd.read_csv(file, dtype=dict.fromkeys(text, str), **options))
    return pd.concat(tables, ignore_index=True)

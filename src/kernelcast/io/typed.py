"""Formats that carry their own types and have no layout to find: Parquet and JSON."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from kernelcast.core.errors import InputError
from kernelcast.core.limits import MAX_FILE_BYTES
from kernelcast.io.grid import check_width
from kernelcast.tables.frames import to_pandas


def read_parquet(source: pa.NativeFile | Path) -> pd.DataFrame:
    """A Parquet file, or a folder of them, whose `name=value` subfolders are columns of text."""
    import pyarrow.dataset as ds

    try:
        if isinstance(source, Path):
            dataset = ds.dataset(source, format="parquet", partitioning=folder_keys(source))
            files = list(dataset.get_fragments())
            if not files:
                raise InputError("The folder holds no Parquet files.")
            schemas = [dataset.schema, *(file.physical_schema for file in files)]
            dataset = dataset.replace_schema(pa.unify_schemas(schemas, promote_options="permissive"))
            schema = dataset.schema
        else:
            dataset = ds.ParquetFileFormat().make_fragment(source)
            files, schema = [dataset], dataset.physical_schema
        _check_size([file.metadata for file in files], len(schema))
        text = dict.fromkeys(
            (pa.string(), pa.large_string()), pd.StringDtype("pyarrow", np.nan)
        )  # not objects
        return to_pandas(dataset.to_table().to_pandas(date_as_object=False, types_mapper=text.get))
    except (pa.ArrowException, OSError, UnicodeError, json.JSONDecodeError) as error:
        raise InputError(f"It cannot be read as Parquet ({str(error).splitlines()[0]}).") from None


def folder_keys(folder: Path) -> Any:
    """Arrow's partitioning for `name=value` subfolders, as text, so that 007 stays 007."""
    import pyarrow.dataset as ds

    keys = dict.fromkeys(path.name.split("=")[0] for path in folder.rglob("*=*") if path.is_dir())
    return ds.partitioning(pa.schema([(key, pa.string()) for key in keys]), flavor="hive")


def _check_size(files: list, width: int) -> None:
    check_width(width)
    size = sum(file.row_group(i).total_byte_size for file in files for i in range(file.num_row_groups))
    if max(size, 8 * width * sum(file.num_rows for file in files)) > MAX_FILE_BYTES:
        raise InputError(
            f"It unpacks to more than the limit of {MAX_FILE_BYTES // 2**30} GiB. "
            "Forecast a folder of Parquet files on a cluster, with --scheduler."
        )


def read_json(text: str) -> pd.DataFrame:
    """A list of records, as `--out` writes one."""
    try:
        records = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not valid JSON ({error}).") from None
    if (
        not isinstance(records, list)
        or not records
        or not all(isinstance(record, dict) for record in records)
    ):
        raise InputError('JSON must be a list of records, such as [{"year": 2020, "sales": 5}].')
    names = set().union(*records)
    check_width(len(names))
    return pd.DataFrame(records)

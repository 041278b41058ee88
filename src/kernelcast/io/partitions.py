"""Folders of Parquet files, as Dask frames."""

import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

import dask.dataframe as dd

from kernelcast.core.errors import InputError
from kernelcast.io.typed import folder_keys


def read_partitions(paths: list[Path]) -> dd.DataFrame:
    """Every worker must see these paths as this process does."""
    for path in paths:
        if not path.exists():
            raise InputError(f"There is no file or folder {path}.")
    try:
        frames = [
            dd.read_parquet(path.resolve(), blocksize="32MiB", dataset={"partitioning": folder_keys(path)})
            for path in paths
        ]
    except (OSError, ValueError) as error:
        raise InputError(f"A cluster reads Parquet, and {paths[0]} cannot be read as that: {error}") from None
    if any(frame.columns.empty for frame in frames):
        raise InputError(f"There are no Parquet files in {paths[0]}.")
    return frames[0] if len(frames) == 1 else dd.concat(frames)


def check_folder(path: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse a folder that overlaps an input, or that holds anything but an earlier output."""
    target = path.resolve()
    for source in (source.resolve() for source in inputs if source):
        if target.is_relative_to(source) or source.is_relative_to(target):
            raise InputError(f"The output {path} overlaps {source.name}. Choose another folder.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")
    if target.exists() and not (target.is_dir() and _is_output(target)):
        raise InputError(
            f"{path} holds something other than earlier forecasts. Choose a new or empty folder."
        )


def write_partitions(frame: dd.DataFrame, path: Path) -> None:
    """Write beside `path`, and take its place only when every partition is there."""
    target = path.resolve()
    draft, earlier = (target.with_name(f".kernelcast-{secrets.token_hex(6)}.{end}") for end in ("tmp", "old"))
    try:
        frame.to_parquet(
            draft, write_index=False, name_function=lambda number: f"forecast.{number:06}.parquet"
        )
        if target.exists():
            target.rename(earlier)
        draft.rename(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    shutil.rmtree(earlier, ignore_errors=True)


def _is_output(folder: Path) -> bool:
    return all(item.is_file() and item.match("forecast.*.parquet") for item in folder.iterdir())

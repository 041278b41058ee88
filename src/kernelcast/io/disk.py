"""What every read and write shares: the size limits, plain errors, and replacing a file in one step."""

import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from kernelcast.core.errors import InputError
from kernelcast.core.limits import MAX_FILE_BYTES, MAX_UNPACKED_BYTES

PathLike = str | os.PathLike[str]


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Open a file that is within the size limit."""
    try:
        if not path.exists():
            raise InputError(f"There is no file {path}.")
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file.")
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is {size / 2**30:.1f} GiB; the limit on a file is {MAX_FILE_BYTES // 2**30} GiB. "
                "Split it into a folder of Parquet files."
            )
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        yield file


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Put the file's name before any complaint about its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from None


def check_unpacked(size: int) -> None:
    """Refuse a packed file that holds `size` bytes, if that is past the limit."""
    if size > MAX_UNPACKED_BYTES:
        raise InputError(f"It unpacks to more than the limit of {MAX_UNPACKED_BYTES // 2**20:,} MiB.")


def check_archive(archive: zipfile.ZipFile) -> None:
    """Refuse a zip file whose members together are past the limit."""
    check_unpacked(sum(member.file_size for member in archive.infolist()))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` when the block ends, and never if the block fails."""
    target = Path(os.path.realpath(path))  # write through a link, as any other program would
    draft = target.with_name(f".kernelcast-{secrets.token_hex(6)}.tmp")
    try:
        file = draft.open("xb")
        try:
            with file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None

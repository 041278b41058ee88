"""Model files: any tree of stored classes, as a zip of JSON and raw arrays. Reading one runs no code.

manifest.json   the format's name and version, and the SHA-256 of the other two members, in order
model.json      the tree; all but None, bools, finite numbers, text and lists is `{"tag": content}`
arrays.bin      the bytes of the arrays, in the order in which the tree names them
"""

import dataclasses
import hashlib
import json
import math
import re
import zipfile
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from kernelcast.core.errors import InputError, listing
from kernelcast.core.limits import MAX_UNPACKED_BYTES
from kernelcast.core.stored import STORED
from kernelcast.io.disk import PathLike, check_archive, naming, reading, replacing

FORMAT = "kernelcast-model"
VERSION = 1
_DTYPE = re.compile(r"[<>|][biufcSUMm][1-9]\d{0,5}(\[\w+\])?")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),  # from the zip
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),  # from the tree
)


def write_model(value: object, path: PathLike) -> None:
    """Save `value`, whole or not at all. The same value always gives the same bytes."""
    chunks: list[bytes] = []
    names = {cls: name for name, cls in STORED.items()}
    tree = json.dumps(_encode(value, names, chunks), separators=(",", ":")).encode()
    arrays = b"".join(chunks)
    if len(tree) + len(arrays) > MAX_UNPACKED_BYTES - 1024:
        raise InputError(
            f"The model is past the limit of {MAX_UNPACKED_BYTES // 2**20:,} MiB on a saved one."
        )
    manifest = json.dumps({"format": FORMAT, "version": VERSION, "sha256": _checksum(tree, arrays)})
    with replacing(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo("manifest.json"), manifest)
        archive.writestr(zipfile.ZipInfo("model.json"), tree, zipfile.ZIP_DEFLATED)
        archive.writestr(zipfile.ZipInfo("arrays.bin"), arrays, zipfile.ZIP_DEFLATED, compresslevel=1)


def read_model(path: PathLike) -> Any:
    """The value that `write_model` saved. The modules that define its classes must have been imported."""
    path = Path(path)
    with reading(path) as file:
        ours = b"manifest.json" in file.read(64)
        try:
            with zipfile.ZipFile(file) as archive:
                with naming(path):
                    check_archive(archive)
                manifest = json.loads(archive.read("manifest.json"))
                ours = manifest["format"] == FORMAT
                if ours:
                    return _unpack(path, archive, manifest)
        except InputError:
            raise
        except _DAMAGE:
            if ours:
                raise _damaged(path) from None
    raise InputError(f"{path} is not a kernelcast model file.")


def _checksum(tree: bytes, arrays: bytes) -> str:
    digest = hashlib.sha256(tree)
    digest.update(arrays)
    return digest.hexdigest()


def _damaged(path: Path) -> InputError:
    return InputError(f"The model file {path} is damaged: it was cut short or altered after it was saved.")


def _unpack(path: Path, archive: zipfile.ZipFile, manifest: dict[str, Any]) -> Any:
    if manifest["version"] > VERSION:
        raise InputError(
            f"{path} was saved by a newer kernelcast, in version {manifest['version']} of the format; "
            f"this one reads version {VERSION}. Upgrade kernelcast."
        )
    tree, arrays = archive.read("model.json"), archive.read("arrays.bin")
    if manifest["version"] != VERSION or manifest["sha256"] != _checksum(tree, arrays):
        raise _damaged(path)
    return _decode(json.loads(tree), BytesIO(arrays))


def _encode(value: Any, names: dict[type, str], chunks: list[bytes]) -> Any:
    def inner(item: object) -> Any:
        return _encode(item, names, chunks)

    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [inner(item) for item in value]
    if kind is tuple:
        return {"tuple": [inner(item) for item in value]}
    if kind is dict:
        return {"dict": [[inner(key), inner(item)] for key, item in value.items()]}
    if kind in names:
        fields = {field.name: inner(getattr(value, field.name)) for field in dataclasses.fields(value)}
        return {"class": [names[kind], fields]}
    if isinstance(value, np.generic):
        return {"scalar": inner(np.asarray(value))}
    if kind is np.ndarray and _DTYPE.fullmatch(value.dtype.str):
        order = "F" if np.isfortran(value) else "C"  # kept, as it decides how products round
        chunks.append(value.tobytes(order))
        return {"array": [value.dtype.str, value.shape, order]}
    what = f"an array of {value.dtype}" if kind is np.ndarray else f"a {kind.__name__}"
    raise InputError(
        f"This model cannot be saved, as it holds {what}. A model file holds only arrays and settings, so that "
        "opening one never runs code. Use a built-in model, or fit this one again where it is needed."
    )


def _decode(node: Any, arrays: BytesIO) -> Any:
    match node:
        case list():
            return [_decode(item, arrays) for item in node]
        case {"float": str(text)}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(_decode(items, arrays))
        case {"dict": list(pairs)}:
            return dict(_decode(pairs, arrays))
        case {"class": [str(name), dict(fields)]}:
            return _build(name, {field: _decode(item, arrays) for field, item in fields.items()})
        case {"scalar": {"array": [_, [], _]} as array}:
            return _decode(array, arrays)[()]
        case {"array": [str(code), list(shape), "C" | "F" as order]} if _DTYPE.fullmatch(code):
            dtype = np.dtype(code)
            data = arrays.read(math.prod(map(int, shape)) * dtype.itemsize)
            return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)
        case dict():
            raise ValueError("unknown tag")
    return node


def _build(name: str, values: dict[str, Any]) -> Any:
    """An instance of a stored class. A field with a default may be absent: it was added after the saving."""
    cure = "It comes from another version of kernelcast: upgrade, or fit and save the model again."
    if name not in STORED:
        raise InputError(f"The model file holds a part, {name!r}, that is unknown here. {cure}")
    fields = dataclasses.fields(STORED[name])
    needed = {f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING}
    if wrong := (needed - values.keys()) | (values.keys() - {f.name for f in fields}):
        raise InputError(f"The model file's {name!r} has wrong fields: {listing(sorted(wrong))}. {cure}")
    return STORED[name](**values)

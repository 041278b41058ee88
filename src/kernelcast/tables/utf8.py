"""Arrow text as plain bytes, on which array arithmetic is far quicker than a pattern for each cell."""

import numpy as np
import pyarrow as pa

from kernelcast.core.arrays import Bools, Ints


def to_bytes(text: pa.LargeStringArray) -> tuple[Ints, Ints]:
    """The UTF-8 and the offsets: text i is `data[offsets[i]:offsets[i + 1]]`."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1]
    return np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0] if bounds[0] else bounds


def from_bytes(data: Ints, offsets: Ints) -> pa.LargeStringArray:
    """The inverse of `to_bytes`."""
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))


def is_digit(data: Ints) -> Bools:
    """Which bytes are 0 to 9."""
    return data - np.uint8(48) < 10


def between_digits(text: pa.LargeStringArray) -> Bools:
    """Which texts both start and end with a digit."""
    data, offsets = to_bytes(text)
    found = np.zeros(len(text), bool)
    for start in range(0, len(text) if len(data) else 0, 2**15):  # in blocks, as fresh memory is what costs
        ends = offsets[start : start + 2**15 + 1]
        first, last = data.take(ends[:-1], mode="clip"), data.take(ends[1:] - 1, mode="clip")
        found[start : start + 2**15] = is_digit(first) & is_digit(last) & (ends[1:] > ends[:-1])
    return found


def keeping(text: pa.LargeStringArray, signs: str) -> pa.LargeStringArray:
    """The texts with nothing but their digits and the ASCII `signs`."""
    data, offsets = to_bytes(text)
    kept = is_digit(data)
    for sign in signs:
        kept |= data == ord(sign)
    if kept.all():
        return text
    return from_bytes(data[kept], np.append(0, np.cumsum(kept, dtype=np.uint32))[offsets].astype(np.int64))

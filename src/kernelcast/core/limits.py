"""The stated limits, and the one memory budget that every kernel model obeys."""

import os

from kernelcast.core.errors import InputError

MAX_FILE_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 2**30  # of a workbook, a .gz file or a saved model
MAX_COLUMNS = 16_384
MAX_CELLS = 30_000_000  # of a worksheet, from its first cell to its last
MAX_HORIZON = 10_000
MAX_SPAN = 2_000_000  # periods from the first to the last
MAX_FORECASTS = 20_000_000  # series times horizon in one process, and rows of sample paths
MAX_ROWS = 200_000_000  # periods of all series in one process, gaps included


def memory_budget() -> int:
    """The bytes that kernel matrices may take at once: `KERNELCAST_MEMORY_MB`, by default 1,024."""
    megabytes = os.environ.get("KERNELCAST_MEMORY_MB", "1024")
    if not megabytes.isdecimal() or int(megabytes) < 1:
        raise InputError(f"KERNELCAST_MEMORY_MB is {megabytes!r}; it must be a whole number of megabytes.")
    return int(megabytes) * 2**20

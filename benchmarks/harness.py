"""What the benchmark suites share: timing side by side, and tables of results."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Setup:
    data: Path  # the folder of real data sets
    quick: bool = False  # small inputs, to check that a suite runs


@dataclass(frozen=True)
class Race:
    """One row of the speed table. `ours` and `peer` do the same job, on the same number of threads."""

    job: str
    ours: Callable[[], object]
    peer_name: str
    peer: Callable[[], object]
    target: float | None = None  # the least wanted ratio of the peer's time to ours
    # From both results, a few words that show that the answers are equally good.
    check: Callable[[object, object], str] | None = None


@dataclass
class Table:
    """A table of accuracy figures, which replaces the docs' block of the same name."""

    name: str
    header: list[str]
    rows: list[list[object]] = field(default_factory=list)

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def timed(work: Callable[[], object]) -> tuple[float, object]:
    """The least wall time of as many runs as fit in a second, up to five, and the result.

    Work of under three seconds runs at least twice, so that imports and cold caches count against nobody.
    """
    times: list[float] = []
    while len(times) < 5 and sum(times) < (3 if len(times) < 2 else 1):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_memory(work: Callable[[], object]) -> int:
    """The most bytes by which `work` raises the resident memory of this process and its children."""
    import psutil

    process, done = psutil.Process(), threading.Event()

    def resident() -> int:
        total = 0
        for one in (process, *process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += one.memory_info().rss
        return total

    samples = [resident()]

    def watch() -> None:
        while not done.wait(0.01):
            samples.append(resident())

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return max(samples) - samples[0]

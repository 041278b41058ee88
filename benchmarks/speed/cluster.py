"""A panel in Parquet, through the command in one process and on two Dask workers that could not hold it."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.harness import Race, Setup
from benchmarks.speed.commands import command
from benchmarks.synthetic import monthly_panel

WORKER_MB = 700


def races(setup: Setup) -> Iterator[Race]:
    from distributed import LocalCluster

    files, each = (4, 100) if setup.quick else (40, 2_500)
    with tempfile.TemporaryDirectory() as name:
        folder, held, size = Path(name), [], 0
        (folder / "panel").mkdir()
        for k in range(files):
            part = monthly_panel(each, 132, k * each)
            part["unique_id"] = "warehouse-north/product-family/article-" + part["unique_id"].astype(
                str
            ).str.zfill(9)
            past = part[part["ds"] < "2024"].astype({"unique_id": "string[pyarrow]"})
            past.to_parquet(folder / "panel" / f"{k:03}.parquet", index=False)
            held.append(part[part["ds"] >= "2024"])
            size += past.memory_usage(deep=True).sum()
        actual = pd.concat(held)
        job = ("forecast", folder / "panel", "--horizon", 12)

        def wape(path: Path) -> float:
            both = pd.read_parquet(path, columns=["unique_id", "ds", "forecast"]).merge(actual)
            assert len(both) == len(actual)
            return (both["forecast"] - both["y"]).abs().sum() / both["y"].sum()

        def one_process() -> None:
            command(*job, "--jobs", 2, "--out", folder / "one.parquet")

        title = f"`forecast`, {files * each:,} series of 10 years, {size / 1e6:,.0f} MB in memory"
        yield Race(
            f"{title}, two threads",
            one_process,
            "one thread",
            lambda: command(*job, "--jobs", 1, "--out", folder / "one.parquet"),
            1.6,
        )
        quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
        with LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=f"{WORKER_MB}MB", **quiet) as local:
            yield Race(
                f"The same on two workers of {WORKER_MB} MB",
                lambda: command(*job, "--scheduler", local.scheduler_address, "--out", folder / "out"),
                "one process, two threads",
                one_process,
                check=lambda *_: f"WAPE {wape(folder / 'out'):.4f}, {wape(folder / 'one.parquet'):.4f}",
            )

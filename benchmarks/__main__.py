"""python -m benchmarks {speed,accuracy} [SUITE ...] --data DIR [--quick] [--write]

Runs the product and its peers side by side, on one thread unless a job says otherwise, and prints the tables.
"""

import argparse
import logging
import os
import re
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from benchmarks.harness import Race, Setup, Table, peak_memory, timed

ROOT = Path(__file__).parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("kind", choices=["speed", "accuracy"])
    parser.add_argument("suites", nargs="*", help="modules of benchmarks/KIND; by default all")
    parser.add_argument("--data", type=Path, required=True, help="the folder of real data sets")
    parser.add_argument("--quick", action="store_true", help="small inputs, to check that a suite runs")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/")
    arguments = parser.parse_args()
    if arguments.quick and arguments.write:
        parser.error("the docs take only full runs")
    # Before NumPy loads: BLAS picks its own kernels for this processor, and no library starts threads unasked.
    # Commands cache their bytecode, as they do for users.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(name, None)
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"))
    logging.getLogger("kernelcast").setLevel(logging.ERROR)
    setup = Setup(arguments.data, arguments.quick)
    for name in arguments.suites or [
        module.name for module in iter_modules([ROOT / "benchmarks" / arguments.kind])
    ]:
        suite = import_module(f"benchmarks.{arguments.kind}.{name}")
        for table in (
            suite.tables(setup) if arguments.kind == "accuracy" else [speed_table(name, suite.races(setup))]
        ):
            print(f"\n{table.name}\n{table.markdown()}\n", flush=True)
            if arguments.write:
                write(table)


def speed_table(name: str, races: list[Race]) -> Table:
    table = Table(
        f"speed-{name}", ["Job", "Ours, s", "Peak MB", "Peer", "Peer, s", "Ratio", "Target", "Check"]
    )
    for race in races:
        memory = peak_memory(race.ours)  # also the warm-up
        (ours, result), (theirs, reference) = timed(race.ours), timed(race.peer)
        ratio = theirs / ours
        target = (
            ""
            if race.target is None
            else f"{race.target:.3g}" + (" **missed**" if ratio < race.target else "")
        )
        check = race.check(result, reference) if race.check else ""
        table.rows.append(
            [
                race.job,
                f"{ours:.3g}",
                f"{memory / 1e6:.0f}",
                race.peer_name,
                f"{theirs:.3g}",
                f"{ratio:.3g}",
                target,
                check,
            ]
        )
        print(*table.rows[-1], sep=" | ", flush=True)
    return table


def write(table: Table) -> None:
    block = re.compile(rf"(<!-- table: {re.escape(table.name)} -->).*?(<!-- end -->)", re.DOTALL)
    pages = [page for page in (ROOT / "docs").glob("*.md") if block.search(page.read_text("utf-8"))]
    for page in pages:
        text = block.sub(lambda found: f"{found[1]}\n{table.markdown()}\n{found[2]}", page.read_text("utf-8"))
        page.write_text(text, "utf-8")
    if not pages:
        print(f"No page of docs/ has a block for {table.name}.")


if __name__ == "__main__":
    main()

"""kernelcast forecast --scheduler"""

import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from kernelcast.cli.planning import Planning, check_outputs
from kernelcast.cli.series import Series, read_series
from kernelcast.core.errors import InputError


def forecast_on_cluster(
    scheduler: str,
    data: list[Path],
    series: Series,
    planning: Planning,
    levels: list[float],
    save: Path | None,
) -> None:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask: install kernelcast with its extra, kernelcast[dask].")
    if planning.out is None or planning != Planning(out=planning.out) or series.measures:
        raise InputError("With --scheduler, name a folder with --out; reports and planning need one process.")
    import kernelcast as kc
    from kernelcast.io.partitions import check_folder, read_partitions, write_partitions

    check_folder(planning.out, [*data, series.future, save])
    check_outputs([*data, series.future], [], None, save)
    model = series.forecaster()
    with _client(scheduler, series.jobs):
        if series.future is not None and series.future.is_dir():
            future = read_partitions([series.future])
        else:
            future = read_series(series.future, model, series.future_sheet)
        write_partitions(model.fit(read_partitions(data), future).predict(level=levels), planning.out)
    print(f"Wrote the forecasts to {planning.out}.", file=sys.stderr)
    if save:
        kc.save(model, save)


@contextmanager
def _client(scheduler: str, jobs: int) -> Iterator[None]:
    from distributed import Client, LocalCluster

    from kernelcast.core.threads import thread_count

    with ExitStack() as stack:
        if scheduler == "local":
            quiet = {"dashboard_address": None, "silence_logs": logging.CRITICAL}
            cluster = LocalCluster(
                n_workers=thread_count(jobs), threads_per_worker=1, host="127.0.0.1", **quiet
            )
            client = stack.enter_context(Client(stack.enter_context(cluster)))
        else:
            try:
                client = stack.enter_context(Client(scheduler, timeout=4))
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
        if not client.nthreads():
            print("The cluster has no workers yet; waiting for one.", file=sys.stderr)
        yield

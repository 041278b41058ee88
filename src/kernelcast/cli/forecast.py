"""kernelcast forecast"""

from typing import Annotated

from typer import Option

from kernelcast.cli import options
from kernelcast.cli.cluster import forecast_on_cluster
from kernelcast.cli.planning import Planning
from kernelcast.cli.series import Series, numbers


@options.grouped
def forecast(
    data: options.Data,
    series: Series,
    planning: Planning,
    save: options.Save = None,
    scheduler: Annotated[
        str | None, Option(help="Run on this Dask cluster, or on local workers, from a folder of Parquet.")
    ] = None,
) -> None:
    """Forecast one series or many, with intervals.

    \b
    Example:
      kernelcast forecast taxes.xlsx --target revenue --horizon 3 --out forecast.csv
      kernelcast forecast sales.csv --id store --target units --horizon 42 --future plan.csv
    """
    import kernelcast as kc
    from kernelcast.forecast.outlook import check_levels

    levels = check_levels(numbers(series.level, "--level"))
    if scheduler:
        forecast_on_cluster(scheduler, data, series, planning, levels, save)
        return
    planning.check([*data, series.future, series.measures], save)
    model, history, others = series.tables(data, planning.hierarchy)
    plan = model.fit(history, **others).plan(level=levels)
    planning.deliver(model, plan)
    if save:
        kc.save(model, save)

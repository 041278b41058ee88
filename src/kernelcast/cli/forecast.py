"""kernelcast forecast"""

from kernelcast.cli import options
from kernelcast.cli.planning import Planning
from kernelcast.cli.series import Series, numbers


@options.grouped
def forecast(data: options.Data, series: Series, planning: Planning, save: options.Save = None) -> None:
    """Forecast one series or many, with intervals.

    \b
    Example:
      kernelcast forecast taxes.xlsx --target revenue --horizon 3 --out forecast.csv
      kernelcast forecast sales.csv --id store --target units --horizon 42 --future plan.csv
    """
    import kernelcast as kc
    from kernelcast.forecast.outlook import check_levels

    levels = check_levels(numbers(series.level, "--level"))
    planning.check([*data, series.future, series.measures], save)
    model, history, others = series.tables(data, planning.hierarchy)
    plan = model.fit(history, **others).plan(level=levels)
    planning.deliver(model, plan)
    if save:
        kc.save(model, save)

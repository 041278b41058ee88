"""kernelcast backtest"""

from pathlib import Path
from typing import Annotated

from typer import Option

from kernelcast.cli import options
from kernelcast.cli.console import deliver, show
from kernelcast.cli.planning import check_outputs
from kernelcast.cli.series import Series, numbers


@options.grouped
def backtest(
    data: options.Data,
    series: Series,
    models: Annotated[
        str | None, Option(help="Models to compare, such as auto,theta. A naive one is added.")
    ] = None,
    windows: Annotated[int | None, Option(help="The number of origins. Default: up to 5.")] = None,
    step: Annotated[
        int | None, Option(help="Periods between origins. Default: the horizon, if it fits.")
    ] = None,
    window_length: Annotated[
        int | None, Option(help="Fit on only so many periods before each origin.")
    ] = None,
    projected: Annotated[
        bool, Option("--projected", help="Project the drivers; do not use their real values.")
    ] = False,
    by: Annotated[str, Option(help="Score by model, series, step or origin.")] = "model",
    out: options.Out = None,
    forecasts: Annotated[Path | None, Option(help="Write every forecast, beside its actual, here.")] = None,
    report: options.Report = None,
) -> None:
    """Score models from earlier origins, beside a naive forecast.

    \b
    Example:
      kernelcast backtest taxes.xlsx --target revenue --horizon 3 --drivers gdp --models auto,arima
    """
    import kernelcast as kc
    from kernelcast.planning.backtest import check_split

    check_split(by)
    check_outputs([*data, series.future, series.measures], [out, forecasts], report)
    model, history, others = series.tables(data)
    others |= {"step": step, "window_length": window_length, "projected": projected}
    levels = numbers(series.level, "--level")
    result = kc.backtest(model, history, windows, models=options.names(models), level=levels, **others)
    if report:
        result.report(report)
    deliver(result.by(by), out, missing="undefined")
    if forecasts:
        deliver(result.forecasts, forecasts)
    if len(result.tests):
        show(
            result.tests,
            "Do the models differ by more than chance?",
            err=out is not None,
            missing="undefined",
        )

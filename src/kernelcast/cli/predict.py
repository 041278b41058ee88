"""kernelcast predict"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelcast.cli import options
from kernelcast.cli.planning import Planning
from kernelcast.cli.series import numbers, read_list, read_series
from kernelcast.core.errors import InputError


@options.grouped
def predict(
    model: Annotated[Path, Argument(help="A file written by --save.")],
    planning: Planning,
    data: Annotated[list[Path] | None, Argument(help="Newer history, or the cases to score.")] = None,
    future: options.Future = None,
    measures: options.Measures = None,
    level: options.Level = "80,95",
    top: Annotated[
        int | None, Option(help="For a risk model: keep only so many of the riskiest cases.")
    ] = None,
    sheet: options.Sheet = None,
    rows: options.Rows = None,
    future_sheet: options.FutureSheet = None,
    measures_sheet: options.MeasuresSheet = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    jobs: options.Jobs = -1,
) -> None:
    """Use a saved model on new data, without tuning again.

    \b
    Example:
      kernelcast predict taxes.kc taxes-june.xlsx --previous may.csv --fiscal-start July
      kernelcast predict credit.kc applicants.csv --out scores.csv
    """
    import kernelcast as kc
    from kernelcast.cli.risk import score_cases

    planning.check([model, *(data or []), future, measures])
    loaded = kc.load(model)
    if not isinstance(loaded, kc.Forecaster):
        if future or measures or planning != Planning(out=planning.out):
            raise InputError(
                f"{model} is a risk model, which takes the cases, --top and --out, but no planning options."
            )
        score_cases(
            loaded,
            data,
            planning.out,
            top=top,
            sheet=sheet,
            rows=rows,
            decimal=decimal,
            date_order=date_order,
            jobs=jobs,
        )
        return
    if top is not None:
        raise InputError(f"--top is for risk models, and {model} is a forecaster.")
    styles = {"decimal": decimal or loaded.decimal, "date_order": date_order or loaded.date_order}
    forecaster = kc.Forecaster.from_state(loaded.state_, n_jobs=jobs, **styles)
    plan = forecaster.plan(
        read_series(future, forecaster, future_sheet),
        numbers(level, "--level"),
        history=read_series(data, forecaster, sheet, rows),
        measures=read_list(measures, forecaster, measures_sheet),
        hierarchy=planning.hierarchy or None,
    )
    planning.deliver(forecaster, plan)

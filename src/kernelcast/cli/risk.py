"""kernelcast risk"""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from kernelcast.cli import options
from kernelcast.cli.console import deliver, show
from kernelcast.cli.planning import check_outputs
from kernelcast.core.errors import InputError
from kernelcast.core.notes import note

if TYPE_CHECKING:
    import pandas as pd

    from kernelcast.api.risk import RiskModel

Columns = list[str] | None


def risk(
    data: options.Data,
    target: Annotated[str | None, Option(help="The outcome. Rows where it is empty are only scored.")] = None,
    positive: Annotated[str | None, Option(help="The outcome that is the risk, such as 1 or yes.")] = None,
    score: Annotated[Path | None, Option(help="Score the cases of this file instead of DATA's.")] = None,
    model: Annotated[str, Option(help="auto, osvm, pso-svm, gps-svm or logistic.")] = "auto",
    time: Annotated[str | None, Option(help="The cases' date: the latest 25% are held out.")] = None,
    id: Annotated[
        Columns, Option(help="Names a case. No feature, and never on both sides of a test.")
    ] = None,
    features: Annotated[Columns, Option(help="The only columns to learn from, as A,B.")] = None,
    exclude: Annotated[Columns, Option(help="Columns never to learn from.")] = None,
    categorical: Annotated[Columns, Option(help="Columns whose numbers are codes.")] = None,
    group: Annotated[Columns, Option(help="Give flag and error rates by these columns.")] = None,
    cost_miss: Annotated[str | None, Option(help="The cost of a missed case: a number or a column.")] = None,
    cost_alarm: Annotated[str | None, Option(help="The cost of a false alarm: a number or a column.")] = None,
    top: Annotated[int | None, Option(min=1, help="Keep only so many of the riskiest cases.")] = None,
    out: options.Out = None,
    report: options.Report = None,
    save: options.Save = None,
    sheet: options.Sheet = None,
    rows: options.Rows = None,
    score_sheet: Annotated[str | None, Option(help="The worksheet of the --score file.")] = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = -1,
) -> None:
    """Give each case a probability, a flag and three reasons, and test them on held-out cases.

    \b
    Example:
      kernelcast risk loans.csv --target default --positive 1 --id loan --top 20
      kernelcast risk loans.csv --target default --positive 1 --score new.csv --cost-miss 5 --out scores.csv
    """
    import kernelcast as kc

    check_outputs([*data, score], [out], report, save)
    if score_sheet is not None and score is None:
        raise InputError("--score-sheet chooses a worksheet of the --score file. Give that file too.")
    text = [*options.names(id), *options.names(categorical)]
    past = kc.read_table(data, sheet, rows, text, decimal, cases=True)
    fitted = kc.RiskModel(
        target,
        positive,
        model,
        id=id,
        time=time,
        features=features,
        exclude=exclude,
        categorical=categorical,
        group=group,
        cost_miss=_cost(cost_miss),
        cost_alarm=_cost(cost_alarm),
        date_order=date_order,
        random_state=seed,
        n_jobs=jobs,
    ).fit(past)
    new = None if score is None else _read_cases(fitted, score, score_sheet, None, decimal)
    deliver(fitted.predict(new, top=top), out)
    _summarise(fitted, err=out is None)
    if save is not None:
        kc.save(fitted, save)
    if report is not None:
        fitted.report(report, new, top=top or 20)


def score_cases(
    model: "RiskModel",
    data: Path | list[Path] | None,
    out: Path | None,
    *,
    top: int | None = None,
    sheet: str | None = None,
    rows: str | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    jobs: int = -1,
) -> None:
    """Score the cases in `data` with a saved model, and write or print them."""
    if not data:
        raise InputError("A risk model needs cases to score: kernelcast predict MODEL CASES.")
    state = model.state_
    settings = replace(state.settings, date_order=date_order or state.settings.date_order)
    model = model.from_state(replace(state, settings=settings), jobs)
    deliver(model.predict(_read_cases(model, data, sheet, rows, decimal), top=top), out)
    note(state.costs.rule)


def _cost(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _read_cases(
    model: "RiskModel", data: Path | list[Path], sheet: str | None, rows: str | None, decimal: str | None
) -> "pd.DataFrame":
    """Ids and categories stay text, even where this file's all look like numbers."""
    from kernelcast.io.reader import read_table

    state = model.state_
    text = [*state.settings.id, *(column.name for column in state.columns if column.kind == "category")]
    return read_table(data, sheet, rows, text, decimal, cases=True)


def _summarise(model: "RiskModel", err: bool) -> None:
    from kernelcast.risk.summary import percent_table

    state = model.state_
    show(model.summary_, title=state.held_out, err=err)
    print(f"\n{state.costs.rule}", file=sys.stderr if err else sys.stdout)
    if (groups := model.groups_) is not None:
        show(percent_table(groups), title="The held-out cases by group", err=err)

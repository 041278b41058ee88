"""The report of a forecast: the answer in plain words, and then what backs it."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from kernelcast.core.errors import InputError, listing
from kernelcast.planning.result import Result
from kernelcast.report.answer import answer, headline_cards, scenario_sentences
from kernelcast.report.budgeting import Budgeting, Options
from kernelcast.report.canvas import Chart
from kernelcast.report.causes import bridge_chart, bridge_section, elasticity_section, measures_section
from kernelcast.report.page import (
    MOST_ROWS,
    Bullets,
    Charts,
    Column,
    Page,
    Part,
    Section,
    Table,
    figures,
    notes_section,
    ranges,
)
from kernelcast.report.panel import panel_sections
from kernelcast.report.record import record_chart, record_section, series_verdict, verdict
from kernelcast.report.rerun import File, arguments_of, call, rerun_section, series_table
from kernelcast.report.series_charts import differences, fan
from kernelcast.report.subjects import FEW, Scope, Subject
from kernelcast.report.words import change, format_for, joined, relative

_PLOTS: dict[str, Callable[[Subject], Chart]] = {
    "forecast": fan,
    "scenarios": differences,
    "bridge": bridge_chart,
    "record": record_chart,
}


def forecast_report(result: Result, notes: Sequence[str], options: Options) -> str:
    """The report as the text of an HTML file."""
    scope = Scope.of(result)
    budgeting = Budgeting(scope, options)
    sections = [
        _periods_section(scope),
        _scenarios_section(scope),
        budgeting.totals_section(),
        budgeting.misses_section(),
        budgeting.lead_time_section(),
        *panel_sections(scope),
        bridge_section(scope),
        measures_section(scope),
        elasticity_section(scope),
        record_section(scope),
        notes_section(notes),
        _rerun_section(scope, options),
    ]
    return _page(scope, budgeting.sentences(), sections).html()


def forecast_summary(result: Result, notes: Sequence[str]) -> str:
    """The report's opening and its figures, for a notebook."""
    scope = Scope.of(result)
    return _page(scope, [], [_periods_section(scope), notes_section(notes)]).fragment()


def forecast_plot(result: Result, kind: str, series: Any) -> Figure:
    """One of the report's charts, for its first subject or for a named series."""
    if kind not in _PLOTS:
        raise InputError(f"There is no plot {kind!r}; choose one of {listing(_PLOTS)}.")
    if kind == "scenarios" and len(result.scenarios) < 2:
        raise InputError("There are no scenarios to compare: give the future table a scenario column.")
    scope = Scope.of(result)
    return _PLOTS[kind](scope.heads[0] if series is None else scope.named(series)).figure()


def _page(scope: Scope, sentences: list[str], sections: list[Section]) -> Page:
    result, heads = scope.result, scope.heads[:FEW]
    first, alone = heads[0], len(scope.heads) == 1
    opening: list[Part] = [verdict(head, named=not alone) for head in heads]
    if alone:
        said, cards = answer(first), headline_cards(first)
        opening += [
            *series_verdict(first),
            *filter(None, [" ".join([*scenario_sentences(first), *sentences])]),
        ]
    else:
        said, cards = f"The forecasts of {len(scope.heads)} targets, each on its own.", []
        opening.insert(0, Bullets(list(map(answer, heads))))
    if any(head.count == 1 and len(head.members[0][1].keys) > 1 for head in heads):
        opening.append("The series cannot be added up, so the largest stands for them here.")
    opening.append(Charts([fan(head, wide=alone) for head in heads]))
    targets = (
        [result.settings.total] if result.settings.total else [run.history.target for run in result.runs]
    )
    facts = [first.span(1, scope.horizon), *[f"{scope.count:,} series"] * (scope.count > 1)]
    if drivers := list(dict.fromkeys(str(kind.name) for run in result.runs for kind in run.history.inputs)):
        facts.append(f"driven by {joined(drivers)}")
    facts.append(f"model {result.settings.model_name}")
    return Page(
        "Forecast", joined(list(map(str, targets)), 4), " · ".join(facts), said, cards, opening, sections
    )


def _periods_section(scope: Scope) -> Section:
    result, parts = scope.result, list[Part]()
    steps = slice(0, MOST_ROWS if scope.horizon <= MOST_ROWS else 14)
    for head in scope.heads[:FEW]:
        point = head.outlook.point[0, steps]
        periods, form = result.calendar.names(head.origin + 1 + np.arange(len(point))), format_for(point)
        columns = [
            Column("Period", periods.tolist(), "label"),
            figures("Forecast" if len(scope.heads) == 1 else head.name, point, form),
        ]
        for level in result.levels:
            low, high = (bound[0, steps] for bound in head.outlook.bounds(level))
            columns.append(ranges(f"{level:g}% range", low, high, form))
        if (status := head.block.statuses[result.scenarios[0]][0]) != "ok":
            parts.append(
                f"{head.name} was forecast by {head.block.models[result.scenarios[0]][0]} ({status})."
            )
        parts.append(Table(columns, scope.horizon))
    if result.settings.point == "median":
        parts.append(
            "Each period's figure is its median. Totals over time add up the means, so they may differ."
        )
    return Section("Period by period", parts)


def _scenarios_section(scope: Scope) -> Section:
    names, parts = scope.result.scenarios[:MOST_ROWS], list[Part]()
    for head in scope.heads[:FEW] if len(names) > 1 else []:
        total, low, high = head.summed[:MOST_ROWS].T
        form, gaps = format_for(total), total[1:] - total[0]
        columns = [
            Column("Scenario", names),
            figures(head.span(1, scope.horizon), total, form),
            ranges(f"{scope.level:g}% range", low, high, form),
            Column("Difference", ["", *map(format_for(total, signed=True), gaps)], "figure"),
            Column("In percent", ["", *map(change, relative(gaps, total[0]))], "figure"),
        ]
        parts += [Charts([differences(head)]), Table(columns, len(scope.result.scenarios))]
    said = "One fitted model, given each scenario's drivers. A range takes its scenario as certain."
    return Section("Scenarios", parts and [said, *parts])


def _rerun_section(scope: Scope, options: Options) -> Section:
    result = scope.result
    settings, level = arguments_of(result.settings), [int(n) if n % 1 == 0 else n for n in result.levels]
    measures = File("measures.csv") if any(run.measures is not None for run in result.runs) else None
    asked = {
        name: File(f"{name}.csv") if isinstance(value, pd.DataFrame) else np.asarray(value).item()
        for name, value in vars(options).items()
        if isinstance(value, pd.DataFrame) or value != getattr(Options, name)
    }
    python = [
        call("model = kc.Forecaster", **settings),
        call("model.fit", series_table("data.csv", result.settings), measures=measures),
        call(call("model.plan", level=level) + ".report", '"report.html"', **asked),
    ]
    driven = any(run.history.inputs and run.history.ahead for run in result.runs)
    advice = "If the drivers' future values are in a file of their own, add --future (in Python, future=)."
    return rerun_section(
        "forecast", settings | {"level": level, "measures": measures} | asked, python, advice * driven
    )

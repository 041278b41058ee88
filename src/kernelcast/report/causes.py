"""Why the number moves: the bridge, the measures, and buoyancy and elasticity."""

from collections import Counter

import numpy as np
import pandas as pd

from kernelcast.core.errors import InputError
from kernelcast.planning.bridge import bridge
from kernelcast.planning.elasticity import elasticity_table
from kernelcast.report.canvas import Chart
from kernelcast.report.page import MOST_ROWS, Charts, Column, Part, Section, Table, figures, ranges
from kernelcast.report.series_charts import waterfall
from kernelcast.report.subjects import FEW, Scope, Subject, names_of, row_names
from kernelcast.report.words import amount, format_for, written

_MOST_BRIDGED = 200  # series; a bridge takes two forecasts of each for each driver
_MOST_PARTS = 10
_OURS = ("trend", "season", "measures", "remainder")


def bridge_chart(subject: Subject) -> Chart:
    """The waterfall from the last actual to the last forecast."""
    start, parts, end = _bridged(subject)
    last = subject.span(subject.scope.horizon, subject.scope.horizon)
    title = f"{subject.title}: from the last actual, {amount(start)}, to {amount(end)} in {last}"
    return waterfall(title, ("Last actual", start), parts, ("Forecast", end))


def bridge_section(scope: Scope) -> Section:
    """The bridge of each subject, unless the series are very many."""
    title = "Why the number moves"
    if scope.count > _MOST_BRIDGED:
        return Section(title, [])
    said = "The parts add up to the change."
    if any(run.history.inputs for run in scope.result.runs):
        said += " Trend and season are what the model expects if every driver stays at its last value."
    said += " The remainder is what they leave unexplained, such as anything unusual in the last actual."
    return Section(title, [said, Charts(list(map(bridge_chart, scope.heads[:FEW])))])


def measures_section(scope: Scope) -> Section:
    """A row for each measure, however many series it touches."""
    rows = []
    for run, block in zip(scope.result.runs, scope.given, strict=True):
        if (measures := run.measures) is None:
            continue
        entries = pd.DataFrame(vars(measures))
        entries["series"] = pd.Index(run.history.numbers).get_indexer(measures.series)
        alike = ["positions", "names", "amounts", "percents", "permanent"]
        for (position, name, size, share, permanent), own in entries[entries["series"] >= 0].groupby(alike):
            whose = f"{len(own):,} series" if len(own) > 1 else names_of(block, own["series"].to_numpy())[0]
            when = (
                f"{'from' if permanent else 'only in'} {scope.result.calendar.names(np.array([position]))[0]}"
            )
            effect = written(share, "+g") + "%" if share else format_for(size, signed=True)(size)
            rows.append((name, whose or str(run.history.target), when, effect))
    if not rows:
        return Section("Measures", [])
    *texts, effects = zip(*rows[:MOST_ROWS], strict=True)
    columns = [*map(Column, ("Measure", "On", "When"), texts), Column("Each period", effects, "figure")]
    said = "Past measures were taken out of the history before fitting. The forecast includes past and future ones."
    return Section("Measures", [said, Table(columns, len(rows))])


def elasticity_section(scope: Scope) -> Section:
    """For a few series that have a positive driver."""
    title, result = "Buoyancy and elasticity", scope.result
    try:
        whole = elasticity_table(result) if scope.count <= FEW else None
    except InputError:  # no driver is a positive number
        whole = None
    if whole is None:
        return Section(title, [])
    table, ids = whole.head(MOST_ROWS), result.blocks[0].keys.names
    columns = [Column("Series", row_names(table, ids))] if ids else []
    columns.append(Column("Driver", list(table[result.own("driver")])))
    measured = any(run.measures is not None for run in result.runs)
    for name in ("buoyancy", "elasticity")[: 1 + measured]:
        low, high = (table[f"{name}-{side}-{scope.level:g}"] for side in ("lo", "hi"))
        columns.append(figures(name.title(), table[result.own(name)], _slope))
        columns.append(ranges(f"{scope.level:g}% range", low, high, _slope))
    parts: list[Part] = [
        "The growth, in percent, that has come with 1% of growth in each driver, taken one at a time. "
        + (
            "Buoyancy is as observed; elasticity is net of the measures."
            if measured
            else "With no measures declared, elasticity is the same as buoyancy."
        ),
        Table(columns, len(whole)),
    ]
    return Section(title, parts)


def _slope(value: float) -> str:
    return written(value, "z.2f")


def _bridged(subject: Subject) -> tuple[float, dict[str, float], float]:
    """The last actual, the parts that are not nil with the smallest drivers as one, and the last forecast."""
    sums: Counter[str] = Counter()
    for run, block, which in subject.members:
        own = bridge(run, block, subject.scope.result.scenarios[0], which)
        sums.update({name: np.nansum(values[:, -1]) for name, values in own.items()})
    start, end = sums.pop("last_actual"), sums.pop("forecast")
    ours = {name: float(sums.pop(name)) for name in _OURS}
    drivers = sorted(sums.items(), key=lambda item: -abs(item[1]))
    if len(drivers) > _MOST_PARTS:
        rest = drivers[_MOST_PARTS - 1 :]
        drivers[_MOST_PARTS - 1 :] = [(f"{len(rest)} other drivers", sum(size for _, size in rest))]
    named = [(f"({name})" if name.title() in sums else name.title(), size) for name, size in ours.items()]
    nil = 5e-5 * max(abs(start), abs(end))  # too small to show beside the two ends
    parts = {name: size for name, size in [*named[:2], *drivers, *named[2:]] if abs(size) > nil}
    return start, parts or {"No change": 0.0}, end

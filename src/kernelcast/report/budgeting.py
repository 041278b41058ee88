"""Fiscal years, the chance of reaching the budget, last time's misses, and stock for a lead time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from kernelcast.planning.previous import Previous, read_previous
from kernelcast.planning.totals import fiscal_totals, lead_time_demand
from kernelcast.report.page import MOST_ROWS, Column, Part, Section, Table, figures, ranges
from kernelcast.report.subjects import FEW, Scope, Subject, row_names
from kernelcast.report.words import amount, chance, change, counted, format_for, percent, relative

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Options:
    """The arguments of `Plan.report`, with tables as pandas frames."""

    fiscal_start: int | str = 1
    budget: float | pd.DataFrame | None = None
    previous: pd.DataFrame | None = None
    lead_time: int | None = None
    service_level: float = 95


@dataclass(frozen=True)
class Budgeting:
    """The parts of a report that its options ask for."""

    scope: Scope
    options: Options

    @cached_property
    def previous(self) -> Previous | None:
        earlier = self.options.previous
        return None if earlier is None else read_previous(earlier, self.scope.result)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """The fiscal years of the subjects and then, given a budget or an earlier forecast, of every other series."""
        result, options, heads = self.scope.result, self.options, self.scope.heads[:FEW]
        if not self._compared:
            return fiscal_totals(replace(result, blocks=[head.block for head in heads]), options.fiscal_start)
        table = fiscal_totals(result, options.fiscal_start, options.budget, self.previous)
        own = np.ones(len(table), bool)
        for name, ids in heads[0].block.keys.frame(np.array([0])).items():
            own &= table[name].astype(str) == pd.Series(ids).astype(str)[0]
        if len(heads) > 1:
            return table
        first = table[own] if own.any() else self._summed(heads[0], table)
        return pd.concat([first, self._first_scenario(table[~own])], ignore_index=True)

    def sentences(self) -> list[str]:
        """For the opening: the first fiscal year of a single subject, if the options are about it."""
        if not self._asked or len(self.scope.heads) > 1:
            return []
        own, row = self.scope.result.own, self.totals.iloc[0]
        year = f"Fiscal year {row[own('fiscal_year')]}" if own("fiscal_year") in row else "The total"
        said = f"{year} comes to {amount(row[own('total')])}"
        if row[own("actual")]:
            said += f", of which {amount(row[own('actual')])} is already in"
        said += "." if row[own("status")] == "ok" else f" ({row[own('status')]})."
        if not np.isnan(revision := row.get(own("revision"), np.nan)):
            said += f" That is {amount(abs(revision))} {'less' if revision < 0 else 'more'} than last time."
        if not np.isnan(odds := row.get(own("chance"), np.nan)):
            said += f" The chance of reaching the budget of {amount(row[own('budget')])} is {chance(odds)}."
        return [said]

    def totals_section(self) -> Section:
        """Left out where the years would only repeat the forecast, or be slivers that nobody asked for."""
        unit = self.scope.result.calendar.unit
        title = "Totals" if unit == "count" else "Fiscal years"
        if not (self._asked or unit in ("quarter", "month")):
            return Section(title, [])
        whole = self._ours(self.totals)
        said = "Actuals to date plus the forecast" + ", each year named for the one in which it ends" * (
            unit != "count"
        )
        if len(whole) > MOST_ROWS and self._compared:
            rank = whole["chance"] if "chance" in whole else -whole.get("revision", whole["total"]).abs()
            whole = whole.loc[rank.mask(whole.index == 0, -np.inf).sort_values(kind="stable").index]
            said += f". The {'least likely' if 'chance' in whole else 'largest revisions'} come first"
        table = whole.head(MOST_ROWS)
        statuses = table["status"][table["status"] != "ok"].unique()
        marks = {status: str(number).translate(_RAISED) for number, status in enumerate(statuses, 1)}
        footnotes = " ".join(f"{mark} {status.capitalize()}." for status, mark in marks.items())
        return Section(title, [f"{said}.", Table(self._year_columns(table, marks), len(whole), footnotes)])

    def misses_section(self) -> Section:
        """The earlier forecast beside the actuals that have come in since."""
        title, result = "Last time's misses", self.scope.result
        if self.previous is None:
            return Section(title, [])
        misses = self.previous.misses()
        if misses.empty:
            return Section(title, ["No period of the previous forecast has an actual yet."])
        whole = self._ours(misses)
        many = len(whole) > MOST_ROWS
        table = whole.loc[whole["miss"].abs().nlargest(MOST_ROWS).index] if many else whole
        form, signed = (format_for(table["actual"], signed) for signed in (False, True))
        periods = misses.loc[table.index, result.runs[0].history.time].astype(str).tolist()
        columns = [
            *self._whose(misses.loc[table.index], True),
            Column("Period", periods, "label"),
            figures("Forecast then", table["previous"], form),
            figures("Actual", table["actual"], form),
            figures("Miss", table["miss"], signed),
            figures("Share of actual", table["miss_percent"] / 100, change),
        ]
        given = self._ours(
            replace(
                self.previous,
                result=replace(result, blocks=self.scope.given),
                owners=self.previous.owners[: len(result.runs)],
            ).misses()
        )
        size = percent(float(relative(given["miss"].abs().sum(), given["actual"].abs().sum())))
        said = (
            f"Of {counted(len(given), 'figure')} known since, {(given['miss'] > 0).sum():,} came in above the "
            f"forecast, and the average miss was {size}.{' The largest come first.' * many}"
        )
        return Section(title, [said, Table(columns, len(whole))])

    def lead_time_section(self) -> Section:
        """The demand of the largest series, and the stock that covers it."""
        title, periods, level = "Demand over the lead time", self.options.lead_time, self.scope.level
        if periods is None:
            return Section(title, [])
        demand = lead_time_demand(self.scope.result, periods, self.options.service_level)
        demand = self._first_scenario(demand) if self.scope.count > 1 else demand
        table = self._ours(demand)
        table = table.nlargest(MOST_ROWS, "demand") if len(table) > MOST_ROWS else table
        form = format_for(table["demand"])
        columns = [
            *self._whose(demand.loc[table.index], True),
            figures("Demand", table["demand"], form),
            ranges(f"{level:g}% range", table[f"lo-{level:g}"], table[f"hi-{level:g}"], form),
            figures("Order up to", table["order_up_to"]),
        ]
        parts: list[Part] = [
            f"Demand over the next {counted(periods, self.scope.noun)}, and the stock that covers it "
            f"{self.options.service_level:g} times in a hundred.",
            Table(columns, len(demand)),
        ]
        return Section(title, parts)

    def _year_columns(self, table: pd.DataFrame, marks: dict[str, str]) -> list[Column]:
        """A year bears the mark of its status. A cell is empty where there is no budget, or was no forecast."""
        level, (form, signed) = self.scope.level, (format_for(table["total"], sign) for sign in (False, True))
        years = table.get("fiscal_year", ["All"] * len(table))
        named = [
            f"{year}{marks.get(status, '')}" for year, status in zip(years, table["status"], strict=True)
        ]
        columns = [
            *self._whose(self.totals.loc[table.index], self._compared or len(self.scope.heads) > 1),
            Column("Year" if "fiscal_year" in table else "Periods", named, "label"),
            *([figures("Actual so far", table["actual"], form)] if table["actual"].any() else []),
            figures("Total", table["total"], form),
            ranges(f"{level:g}% range", table[f"lo-{level:g}"], table[f"hi-{level:g}"], form),
        ]
        for name, its in {"budget": form, "chance": chance, "revision": signed}.items():
            if name in table:
                cells = ["" if np.isnan(value) else its(value) for value in table[name]]
                columns.append(Column(name.title(), cells, "figure"))
        return columns

    def _summed(self, head: Subject, table: pd.DataFrame) -> pd.DataFrame:
        """The years of a total that the user's tables do not name. Its revision is the sum of its members'."""
        own, rows = self.scope.result.own, fiscal_totals(head.alone, self.options.fiscal_start)
        if own("revision") in table and len(self.scope.result.blocks) == len(self.scope.given):
            by = [own("from"), *[own("scenario")] * (own("scenario") in table)]
            return rows.join(table.groupby(by)[own("revision")].sum(min_count=1), on=by)
        return rows

    def _first_scenario(self, table: pd.DataFrame) -> pd.DataFrame:
        result = self.scope.result
        return table[table[result.own("scenario")] == result.scenarios[0]] if result.scenarios[0] else table

    def _ours(self, table: pd.DataFrame) -> pd.DataFrame:
        """Our own columns, under their plain names."""
        theirs = [self.scope.result.runs[0].history.time, *self._ids]
        return table.drop(columns=theirs, errors="ignore").rename(
            columns=lambda n: n.removeprefix("kernelcast_")
        )

    def _whose(self, table: pd.DataFrame, named: bool) -> list[Column]:
        columns = [Column("Series", row_names(table, self._ids))] if named and self._ids else []
        scenario = self.scope.result.own("scenario")
        return columns + ([Column("Scenario", table[scenario].tolist())] if scenario in table else [])

    @property
    def _compared(self) -> bool:
        return self.options.budget is not None or self.options.previous is not None

    @property
    def _asked(self) -> bool:
        return self._compared or str(self.options.fiscal_start) != "1"

    @property
    def _ids(self) -> Sequence[object]:
        return self.scope.result.blocks[0].keys.names

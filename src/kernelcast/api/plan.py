"""A forecast, and everything that a planner makes of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kernelcast.core.threads import single_blas
from kernelcast.planning.bridge import bridge_table
from kernelcast.planning.elasticity import elasticity_table
from kernelcast.planning.previous import read_previous
from kernelcast.planning.result import Result, forecast_table, paths_table
from kernelcast.planning.totals import fiscal_totals, lead_time_demand
from kernelcast.tables.frames import as_kind, to_pandas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kernelcast.io.disk import PathLike


@dataclass(frozen=True, repr=False)
class Plan:
    """What `Forecaster.plan` returns. Its tables are of the kind of frame that went in."""

    result: Result
    kind: str
    notes: list[str]  # on the data, and on the choices made for the user

    @cached_property
    def table(self) -> Any:
        """A row for each series, period and scenario: the forecast, its bounds, the model used and the status."""
        return as_kind(forecast_table(self.result), self.kind)

    def totals(self, fiscal_start: int | str = 1, budget: Any = None, previous: Any = None) -> Any:
        """Fiscal years as actuals to date plus forecast, each named for the year in which it ends.

        `budget` is a figure, or a table of the ids, `fiscal_year` and `budget`; it adds the chance of reaching it.
        `previous` is an earlier forecast table; it adds the revision since then.
        """
        earlier = None if previous is None else read_previous(to_pandas(previous), self.result)
        return as_kind(fiscal_totals(self.result, fiscal_start, _frame_or_figure(budget), earlier), self.kind)

    def lead_time(self, periods: int, service_level: float = 95) -> Any:
        """Demand over the next `periods`, and the stock that covers it `service_level` times in a hundred."""
        return as_kind(lead_time_demand(self.result, periods, service_level), self.kind)

    def misses(self, previous: Any) -> Any:
        """An earlier forecast table beside the actuals that have come in since."""
        return as_kind(read_previous(to_pandas(previous), self.result).misses(), self.kind)

    def bridge(self) -> Any:
        """From the last actual to each forecast, as trend, season, each driver, measures and a remainder."""
        return as_kind(bridge_table(self.result), self.kind)

    def elasticities(self) -> Any:
        """Buoyancy (as observed) and elasticity (net of measures) to each positive driver, with intervals."""
        return as_kind(elasticity_table(self.result), self.kind)

    def paths(self, count: int = 200) -> Any:
        """Joint sample paths of the given series: a row for each path, series and period."""
        return as_kind(paths_table(self.result, count), self.kind)

    def report(
        self,
        path: "PathLike",
        fiscal_start: int | str = 1,
        budget: Any = None,
        previous: Any = None,
        lead_time: int | None = None,
        service_level: float = 95,
    ) -> None:
        """Write the report, as one offline HTML file. The options are those of `totals` and `lead_time`."""
        from kernelcast.io.writer import write_text
        from kernelcast.report.budgeting import Options
        from kernelcast.report.forecast import forecast_report

        earlier = None if previous is None else to_pandas(previous)
        options = Options(fiscal_start, _frame_or_figure(budget), earlier, lead_time, service_level)
        with single_blas():
            write_text(forecast_report(self.result, self.notes, options), path)

    def plot(self, kind: str = "forecast", series: Any = None) -> "Figure":
        """One of the report's charts: "forecast", "scenarios", "bridge" or "record".

        `series` is an id, a list of ids, or a target. By default the chart is of the one series or the total.
        """
        from kernelcast.report.forecast import forecast_plot

        return forecast_plot(self.result, kind, series)

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str:
        from kernelcast.report.forecast import forecast_summary

        return forecast_summary(self.result, self.notes)


def _frame_or_figure(budget: Any) -> Any:
    return to_pandas(budget) if hasattr(budget, "columns") else budget

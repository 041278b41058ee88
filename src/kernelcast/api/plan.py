"""A forecast, and everything that a planner makes of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kernelcast.planning.bridge import bridge_table
from kernelcast.planning.elasticity import elasticity_table
from kernelcast.planning.previous import read_previous
from kernelcast.planning.result import Result, forecast_table, paths_table
from kernelcast.planning.totals import fiscal_totals, lead_time_demand
from kernelcast.tables.frames import as_kind, to_pandas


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
        figures = to_pandas(budget) if hasattr(budget, "columns") else budget
        earlier = None if previous is None else read_previous(to_pandas(previous), self.result)
        return as_kind(fiscal_totals(self.result, fiscal_start, figures, earlier), self.kind)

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

    def __repr__(self) -> str:
        return repr(self.table)

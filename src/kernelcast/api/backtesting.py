"""Backtests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from kernelcast.api.fitted import read
from kernelcast.api.forecaster import Forecaster, Levels
from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect
from kernelcast.core.threads import single_blas
from kernelcast.forecast.outlook import check_levels
from kernelcast.forecast.settings import Settings
from kernelcast.planning.backtest import Tested, Windows, run_backtest
from kernelcast.tables.frames import as_kind, kind_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kernelcast.io.disk import PathLike


@dataclass(frozen=True, repr=False)
class Backtest:
    """What `backtest` returns. Its tables are of the kind of frame that went in; NaN is an undefined score."""

    tested: Tested
    kind: str
    notes: list[str]
    # What was asked, for the report to repeat.
    settings: Settings
    models: list[Any]
    measured: bool

    @cached_property
    def metrics(self) -> Any:
        """A row of scores for each model."""
        return self.by("model")

    @cached_property
    def forecasts(self) -> Any:
        """Every forecast beside its actual, with its origin, step, model and bounds."""
        return as_kind(self.tested.forecasts(), self.kind)

    @cached_property
    def tests(self) -> Any:
        """The paired t-test and the Diebold-Mariano test for each pair of models."""
        return as_kind(self.tested.tests(), self.kind)

    def by(self, what: str) -> Any:
        """The scores of each model by "series", "step" or "origin"."""
        return as_kind(self.tested.scores(what), self.kind)

    def report(self, path: "PathLike") -> None:
        """Write the report, as one offline HTML file."""
        from kernelcast.io.writer import write_text
        from kernelcast.report.backtest import backtest_report

        write_text(backtest_report(self.tested, self.notes, self.settings, self.models, self.measured), path)

    def plot(self, kind: str = "forecasts", series: Any = None, target: Any = None) -> "Figure":
        """One of the report's charts: "forecasts" against actuals, the error by "steps", or "coverage".

        `series` is an id or a list of ids, by default the largest's. `target` is by default the first.
        """
        from kernelcast.report.backtest import backtest_plot

        return backtest_plot(self.tested, kind, series, target)

    def _repr_html_(self) -> str:
        from kernelcast.report.backtest import backtest_summary

        return backtest_summary(self.tested, self.notes)

    def __repr__(self) -> str:
        return self.tested.scores().to_string(index=False, na_rep="undefined", float_format="{:.4g}".format)


def backtest(
    model: Forecaster,
    history: Any,
    windows: int | None = None,
    *,
    models: Sequence[Any] = (),
    step: int | None = None,
    window_length: int | None = None,
    projected: bool = False,
    level: Levels = (80, 95),
    future: Any = None,
    measures: Any = None,
) -> Backtest:
    """Forecast from earlier origins, tuning afresh at each, and score the results beside a naive forecast's.

    Args:
        model: The settings to test. It need not be fitted, and is not changed.
        history: A pandas, polars or Arrow frame.
        windows: The number of origins; by default up to 5. The last window ends with the history.
        models: Names or regressors to compare under those settings, in place of the settings' own model.
        step: The periods between origins; by default the horizon, or fewer if the history is short.
        window_length: Fit on only so many periods before each origin; by default, on all.
        projected: Project the drivers from each origin, rather than give them their real values.
        level: The intervals to score, in percent.
        future: A future table, read only to see which columns are drivers.
        measures: Costed changes, which count as known in advance.
    """
    if not isinstance(model, Forecaster):
        raise InputError(
            f"backtest needs a Forecaster first and the history second, not a {type(model).__name__}."
        )
    levels, plan = check_levels(level), Windows(windows, step, window_length, projected)
    rivals = [models] if isinstance(models, str) else list(models)
    with collect() as notes, single_blas():
        histories, own = read(model, history, future, measures)
        tested = run_backtest(histories, own, model, rivals, plan, levels)
    return Backtest(tested, kind_of(history), notes, model, rivals, measures is not None)

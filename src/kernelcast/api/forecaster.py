"""The forecaster."""

from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from kernelcast.api import fitted
from kernelcast.api.fitted import FittedForecaster
from kernelcast.api.plan import Plan
from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect, note
from kernelcast.forecast.outlook import check_levels
from kernelcast.forecast.settings import Settings
from kernelcast.tables.frames import kind_of

if TYPE_CHECKING:
    from kernelcast.api.cluster import Spread

Levels = float | Sequence[float] | None


class Forecaster(Settings):
    """Forecasts one series or a panel from a long table, with calibrated intervals.

    Args:
        horizon: How many periods to forecast.
        model: A model's name, such as "auto", or any scikit-learn regressor.
        time: The time column; by default `ds`, or the only column that can be it.
        target: The column to forecast, or several; by default `y`, or the only one that can be it.
        id: The column or columns that tell series apart; by default `unique_id`, where present.
        drivers: Columns that explain the target, or such a list for each target. By default, the columns that
            are filled in the future rows.
        point: "mean", which can be summed, or "median", which has the least absolute error.
        random_state: The seed.
        n_jobs: The number of threads; -1 for every core. It never changes a result.
        season: The season's length in periods, or several; 1 for none. By default it is inferred.
        as_of: The last period to use, or "each" to forecast every series from its own end.
        since: The first period to use.
        ignore: Periods or ranges, such as "2020-03:2020-08", to leave out of fitting and calibration.
        gaps: "zero" if a period with no value had none, "unknown" if it is not known.
        duplicates: "sum" or "mean", for a period that has several rows.
        freq: "day", "week", "month", "quarter" or "year", to sum a log into such periods.
        date_order: "dmy", "mdy" or "ymd", for dates that can be read in more than one way.
        decimal: "." or ",", for numbers held as text that can be read in both ways.
        categorical: Drivers whose numbers are only labels.
        holidays: A country, such as "US" or "DE-BY", whose public holidays become drivers.
        signs: For a driver, 1 if its rise never lowers the forecast, or -1 if it never raises it.
        allow_negative: Lets a series that has never been negative have negative forecasts and bounds.
        total: A column that the targets are parts of. It is forecast as their sum plus a remainder.
        hierarchy: Also forecast the totals at every level of the ids, so that all levels add up.
        preset: "paper" gives a paper's model that paper's own settings; "radius-margin" only its fitness.
    """

    state_: FittedForecaster
    _cluster: "tuple[Spread, Any] | None" = None  # the history and the future of a fit on a Dask frame

    def fit(self, history: Any, future: Any = None, measures: Any = None) -> Self:
        """Tune and fit on a pandas, polars, Arrow or Dask frame.

        `future` holds the drivers' future values; rows at the end of `history` with an empty target do the
        same. `measures` is a table of costed changes, past or future.
        """
        if not _is_dask(history):
            self.state_, self._cluster = fitted.fit(self, history, future, measures), None
            return self
        panel = self._spread(history, measures)
        sample, ahead = panel.sample(future)
        if not panel.whole:
            note(
                f"The model is fitted on a sample of the series, {len(sample):,} rows; counts in notes are of those."
            )
        state = fitted.fit(self, sample, ahead, None)
        self.state_, self._cluster = state.without_history(), (panel, future)
        return self

    def predict(
        self, future: Any = None, level: Levels = (80, 95), *, history: Any = None, measures: Any = None
    ) -> Any:
        """The forecast table, `plan(...).table`; for a Dask history, a lazy Dask frame."""
        if _is_dask(history):
            return self._on_cluster(self._spread(history, measures), future, check_levels(level), None)
        if history is None and self._cluster and measures is None:
            panel, known = self._cluster
            return self._on_cluster(
                panel, known if future is None else future, check_levels(level), self.as_of
            )
        return self.plan(future, level, history=history, measures=measures).table

    def plan(
        self,
        future: Any = None,
        level: Levels = (80, 95),
        *,
        history: Any = None,
        measures: Any = None,
        hierarchy: bool | None = None,
    ) -> Plan:
        """The forecast, with its totals, bridge and report.

        `future` holds the drivers' future values, with a `scenario` column if there are several. `level` lists
        the intervals, in percent. `history` is newer data, which is used without tuning again. `measures` and
        `hierarchy` replace those of the fit.
        """
        state = self._state()
        if hierarchy is not None:
            state = replace(state, settings=replace(state.settings, hierarchy=hierarchy))
        with collect() as notes:
            result = state.result(check_levels(level), future, history, measures)
        if history is None:
            return Plan(result, state.kind, list(dict.fromkeys([*state.notes, *notes])))
        return Plan(result, kind_of(history), notes)

    @classmethod
    def from_state(cls, state: FittedForecaster, **changes: Any) -> Self:
        """The forecaster that a model file holds, with `changes` to settings that do not affect the fit."""
        state = replace(state, settings=replace(state.settings, **changes))
        model = cls(**state.settings.get_params())
        model.state_ = state
        return model

    def __repr__(self) -> str:
        changed = [
            f"{f.name}={getattr(self, f.name)!r}"
            for f in fields(self)
            if getattr(self, f.name) is not f.default
        ]
        return f"Forecaster({', '.join(changed)})"

    def _state(self) -> FittedForecaster:
        if not hasattr(self, "state_"):
            raise InputError("This Forecaster is not fitted yet: call fit first.")
        return self.state_

    def _spread(self, history: Any, measures: Any) -> "Spread":
        from kernelcast.api.cluster import spread

        if measures is not None:
            raise InputError("Measures need the whole panel in one process, not a Dask frame.")
        return spread(history, self)

    def _on_cluster(self, panel: "Spread", future: Any, levels: list[float], as_of: Any) -> Any:
        """Every partition gets the origin of the whole panel."""
        state = self._state().without_history()
        calendar, each = state.histories[0].calendar, state.settings.as_of == "each"
        positions = calendar.positions(panel.periods, self.date_order)
        origin = positions.max() if each or as_of is None else calendar.span(as_of)[1]
        latest = panel.periods.iloc[np.where(positions <= origin, positions, positions.min()).argmax()]
        as_of = "each" if each else str(calendar.names(np.array([origin]))[0])
        return panel.predict(partial(state.partition, levels, as_of), future, latest)


def _is_dask(frame: Any) -> bool:
    return hasattr(frame, "__dask_graph__")

"""The forecaster."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from kernelcast.api.plan import Plan
from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect, note
from kernelcast.core.stored import stored
from kernelcast.core.threads import single_blas
from kernelcast.forecast.encoding import check_signs
from kernelcast.forecast.engine import Trained, train
from kernelcast.forecast.future import check_columns, with_future
from kernelcast.forecast.history import History
from kernelcast.forecast.intake import read_histories, read_newer
from kernelcast.forecast.outlook import check_levels
from kernelcast.forecast.settings import Settings, several
from kernelcast.planning.measures import Measures, net_of, read_measures
from kernelcast.planning.result import make_result
from kernelcast.tables.frames import kind_of, to_pandas

Levels = float | Sequence[float] | None


@stored("forecaster")
class FittedForecaster:
    """All that a saved forecaster holds. The lists have an entry for each target."""

    settings: Settings
    histories: list[History]
    trained: list[Trained]
    measures: list[Measures | None]
    kind: str  # of the frame that was fitted
    notes: list[str]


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

    def fit(self, history: Any, future: Any = None, measures: Any = None) -> Self:
        """Tune and fit on a pandas, polars or Arrow frame.

        `future` holds the drivers' future values; rows at the end of `history` with an empty target do the
        same. `measures` is a table of costed changes, past or future.
        """
        with collect() as notes, single_blas():
            histories, own = self.read(history, future, measures)
            trained: list[Trained] = []
            for one, its in zip(histories, own, strict=True):
                trained.append(train(net_of(one, its), self, trained[0].trials.backs if trained else None))
        self.state_ = FittedForecaster(
            self._settled(histories), histories, trained, own, kind_of(history), notes
        )
        return self

    def predict(
        self, future: Any = None, level: Levels = (80, 95), *, history: Any = None, measures: Any = None
    ) -> Any:
        """The forecast table: `plan(...).table`."""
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
        if not hasattr(self, "state_"):
            raise InputError("This Forecaster is not fitted yet: call fit first.")
        state, levels = self.state_, check_levels(level)
        settings = replace(
            state.settings, n_jobs=self.n_jobs, hierarchy=self.hierarchy if hierarchy is None else hierarchy
        )
        histories, own, kind = state.histories, state.measures, state.kind
        with collect() as notes, single_blas():
            if history is not None:
                moving = replace(settings, as_of="each" if settings.as_of == "each" else None)
                histories, kind = read_newer(to_pandas(history), moving, histories), kind_of(history)
            histories = _with_future(histories, future, settings)
            if measures is not None:
                own = list(read_measures(to_pandas(measures), histories, settings))
            since_fit = int(histories[0].origins.max() - state.histories[0].origins.max())
            result = make_result(histories, state.trained, own, settings, levels, since_fit)
        return Plan(result, kind, list(dict.fromkeys([*(state.notes if history is None else []), *notes])))

    def read(
        self, history: Any, future: Any = None, measures: Any = None
    ) -> tuple[list[History], list[Measures | None]]:
        """Check and type the tables as `fit` does, without fitting: each target's history and measures."""
        histories = read_histories(to_pandas(history), self, None if future is None else to_pandas(future))
        check_signs(histories, self)
        histories = _with_future(histories, future, self)
        if measures is None:
            return histories, [None] * len(histories)
        return histories, list(read_measures(to_pandas(measures), histories, self))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, as scikit-learn's `clone` reads them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: FittedForecaster, n_jobs: int | None = -1) -> Self:
        """The forecaster that a model file holds."""
        model = cls(
            **{field.name: getattr(state.settings, field.name) for field in fields(Settings)}
            | {"n_jobs": n_jobs}
        )
        model.state_ = state
        return model

    def __repr__(self) -> str:
        changed = [
            f"{f.name}={getattr(self, f.name)!r}"
            for f in fields(self)
            if getattr(self, f.name) is not f.default
        ]
        return f"Forecaster({', '.join(changed)})"

    def _settled(self, histories: list[History]) -> Settings:
        """The settings with the columns that were found, as plain values that a model file can hold."""
        first = histories[0]
        targets = [history.target for history in histories][: -1 if self.total else None]
        if self.drivers is None and not any(history.inputs for history in histories):
            drivers = None
        else:
            drivers = {
                history.target: [kind.name for kind in history.inputs]
                for history in histories[: len(targets)]
            }
        if self.as_of is not None and len(first.ahead.get("", ())):
            note("The drivers' values after the origin are taken from the table.")
        found = {
            "time": first.time if self.time is None else self.time,
            "target": targets,
            "id": list(first.keys.names),
            "drivers": drivers,
            "season": None if self.season is None else np.array(several(self.season)).tolist(),
            "as_of": None if self.as_of is None else str(self.as_of),
            "since": None if self.since is None else str(self.since),
            "ignore": [str(text) for text in several(self.ignore)] or None,
            "categorical": several(self.categorical) or None,
            "signs": dict(self.signs) if self.signs else None,
        }
        return Settings(**self.get_params() | found)


def _with_future(histories: list[History], future: Any, settings: Settings) -> list[History]:
    if future is None:
        return histories
    frame = to_pandas(future)
    check_columns(frame, histories, settings)
    return [with_future(history, frame, settings) for history in histories]

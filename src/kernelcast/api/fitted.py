"""A fitted forecaster as one value: how it is made, and how it forecasts."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.errors import InputError
from kernelcast.core.notes import collect, muted
from kernelcast.core.stored import stored
from kernelcast.core.threads import single_blas
from kernelcast.forecast.encoding import check_signs
from kernelcast.forecast.engine import Trained, train
from kernelcast.forecast.future import check_columns, read_future
from kernelcast.forecast.history import History
from kernelcast.forecast.intake import read_histories, read_newer
from kernelcast.forecast.models import find_model
from kernelcast.forecast.settings import Settings, several
from kernelcast.planning.measures import Measures, net_of, read_measures
from kernelcast.planning.result import Result, forecast_table, make_result
from kernelcast.tables.frames import kind_of, to_pandas


@stored("forecaster")
class FittedForecaster:
    """All that a saved forecaster holds. The lists have an entry for each target."""

    settings: Settings
    histories: list[History]
    trained: list[Trained]
    measures: list[Measures | None]
    kind: str  # of the frame that was fitted
    notes: list[str]

    def result(
        self, levels: list[float], future: Any, history: Any, measures: Any, as_of: Any = None
    ) -> Result:
        """The forecast from the fitted history, or from a newer one, whose origin is `as_of` or its own end."""
        histories, own, settings = self.histories, self.measures, self.settings
        with single_blas():
            if history is not None:
                as_of = "each" if settings.as_of == "each" else as_of
                histories = read_newer(to_pandas(history), replace(settings, as_of=as_of), histories)
            elif not len(histories[0].rows):
                raise InputError(
                    "This model was fitted on a cluster and holds no history, so it needs the data. "
                    "Plans and reports need that in one process."
                )
            histories = _with_future(histories, future, settings)
            if measures is not None:
                own = read_measures(to_pandas(measures), histories, settings)
            since_fit = int(histories[0].origins.max() - self.histories[0].origins.max())
            return make_result(histories, self.trained, own, settings, levels, since_fit)

    def partition(self, levels: list[float], as_of: Any, history: pd.DataFrame, future: Any) -> pd.DataFrame:
        """The forecast table of one partition of a cluster's panel."""
        settings = replace(self.settings, n_jobs=1, as_of=as_of)
        with muted():
            if find_model(settings.model).pooled:
                return forecast_table(
                    replace(self, settings=settings).result(levels, future, history, None, as_of)
                )
            return forecast_table(fit(settings, history, future, None).result(levels, None, None, None))

    def without_history(self) -> "FittedForecaster":
        """Only what is needed to forecast other data."""
        none = np.empty(0, int)
        histories = [replace(history, rows=history.rows.take(none), ahead={}) for history in self.histories]
        return replace(
            self, histories=histories, trained=[replace(one, trials=_no_trials(one)) for one in self.trained]
        )


def read(
    settings: Settings, history: Any, future: Any, measures: Any
) -> tuple[list[History], list[Measures | None]]:
    """Each target's history and measures, checked and typed."""
    frame = to_pandas(history)
    histories = read_histories(frame, settings, None if future is None else to_pandas(future))
    check_signs(histories, settings)
    histories = _with_future(histories, future, settings, frame.columns if settings.drivers is None else ())
    if measures is None:
        return histories, [None] * len(histories)
    return histories, read_measures(to_pandas(measures), histories, settings)


def fit(settings: Settings, history: Any, future: Any, measures: Any) -> FittedForecaster:
    with collect() as notes, single_blas():
        histories, own = read(settings, history, future, measures)
        trained: list[Trained] = []
        for one, its in zip(histories, own, strict=True):
            trained.append(train(net_of(one, its), settings, trained[0].trials.backs if trained else None))
    return FittedForecaster(_settled(settings, histories), histories, trained, own, kind_of(history), notes)


def _settled(settings: Settings, histories: list[History]) -> Settings:
    """The settings with the columns that were found, as plain values that a model file can hold."""
    given = histories[: -1 if settings.total else None]
    drivers = {history.target: [kind.name for kind in history.inputs] for history in given}
    origin = "each" if np.ptp(histories[0].origins) else settings.as_of
    found: dict[str, Any] = {
        "time": histories[0].time if settings.time is None else settings.time,
        "target": list(drivers),
        "id": list(histories[0].keys.names),
        "drivers": None if settings.drivers is None and not any(drivers.values()) else drivers,
        "season": None if settings.season is None else [int(season) for season in several(settings.season)],
        "as_of": None if origin is None else str(origin),
        "since": None if settings.since is None else str(settings.since),
        "ignore": [str(text) for text in several(settings.ignore)] or None,
        "categorical": several(settings.categorical) or None,
        "signs": dict(settings.signs) if settings.signs else None,
    }
    return Settings(**settings.get_params() | found)


def _with_future(
    histories: list[History], future: Any, settings: Settings, weighed: Any = ()
) -> list[History]:
    if future is None:
        return histories
    frame = to_pandas(future)
    check_columns(frame, histories, settings, weighed)
    return [replace(history, ahead=read_future(frame, history, settings)) for history in histories]


def _no_trials(trained: Trained) -> Any:
    trials = trained.trials
    return replace(
        trials, **{f.name: getattr(trials, f.name)[:0].copy() for f in fields(trials) if f.name != "backs"}
    )

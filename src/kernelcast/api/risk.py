"""`RiskModel`: calibrated, explained probabilities of a yes-or-no outcome."""

from collections.abc import Hashable, Iterable
from dataclasses import asdict
from html import escape
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from kernelcast.core.errors import InputError, listing
from kernelcast.risk.assessment import Assessment, assess, groups
from kernelcast.risk.fitted import FittedRisk
from kernelcast.risk.labels import find_outcome
from kernelcast.risk.settings import Settings
from kernelcast.risk.study import Study, study
from kernelcast.risk.summary import Performance
from kernelcast.tables.frames import as_kind, kind_of, matching_columns, to_pandas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from kernelcast.io.disk import PathLike

Names = Hashable | Iterable[Hashable] | None


class RiskModel:
    """Learns from past cases how likely each case is to have the `positive` outcome, and says why.

    Args:
        target: The column of outcomes. A row where it is empty is scored, and never trained on.
        positive: The outcome that is the risk. It may be left out for 0 and 1, true and false, or yes and no.
        model: `auto`, `osvm`, `pso-svm`, `gps-svm` or `logistic`.
        id: The columns that name a case. They are never features, and an id never straddles a split.
        time: The column that dates a case. The latest 25% of the cases is then held out for the summary.
        features: The only columns to learn from. By default, all but the ids and the time.
        exclude: Columns never to learn from.
        categorical: Columns whose numbers are codes.
        group: Columns by which `groups_` gives flag and error rates.
        cost_miss, cost_alarm: The cost of a missed positive and of a false alarm, each a number or a column.
            With neither, a case is flagged if it is at least as risky as the average past case.
        date_order: `dmy`, `mdy` or `ymd`, for dates that could be read in two ways.
        random_state: The seed of the folds and the centres.
        n_jobs: Threads; -1 is every core. Results do not depend on it.
    """

    def __init__(
        self,
        target: Hashable | None = None,
        positive: object = None,
        model: str = "auto",
        *,
        id: Names = None,
        time: Names = None,
        features: Names = None,
        exclude: Names = None,
        categorical: Names = None,
        group: Names = None,
        cost_miss: float | str | None = None,
        cost_alarm: float | str | None = None,
        date_order: str | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.target, self.positive, self.model = target, positive, model
        self.id, self.time, self.group = id, time, group
        self.features, self.exclude, self.categorical = features, exclude, categorical
        self.cost_miss, self.cost_alarm = cost_miss, cost_alarm
        self.date_order, self.random_state, self.n_jobs = date_order, random_state, n_jobs
        self._state: FittedRisk | None = None
        self._study: Study | None = None
        self._kind, self._index = "pandas", pd.RangeIndex(0)

    def fit(self, cases: Any) -> Self:
        """Tune, calibrate and test on a pandas, polars or Arrow table with a row for each case."""
        frame = _named(cases)
        index = _index_of(cases, frame)
        from_index = list(frame.columns[: frame.shape[1] - len(getattr(cases, "columns", frame.columns))])
        self._study = study(frame, self._settings(frame), from_index, self.n_jobs)
        self._state, self._kind, self._index = self._study.fitted, kind_of(cases), index
        return self

    def predict(self, cases: Any = None, *, top: int | None = None) -> Any:
        """The ids, `probability`, `flag` and `reason_1` to `reason_3` of each case, in the table's order.

        With no `cases`, those given to `fit`: each that has an outcome gets its out-of-fold probability.
        `top` keeps that many, riskiest first; with no `cases` they are open ones, if there are any.
        """
        if cases is None:
            own = self._own()
            table, kind, index = own.scored.table(top, own.watched, self.n_jobs), self._kind, self._index
        else:
            frame = _named(cases)
            table = self.state_.score(frame, self.n_jobs).table(top, None, self.n_jobs)
            kind, index = kind_of(cases), _index_of(cases, frame)
        moved = [name for name in index.names if name in table]
        return as_kind(table.drop(columns=moved).set_axis(index[table.index]), kind)

    @property
    def summary_(self) -> Any:
        """The measures on held-out cases as a table of text, beside those of the logistic baseline."""
        return as_kind(self.state_.summary(), self._kind)

    @property
    def performance_(self) -> Performance:
        """The measures on held-out cases, as numbers."""
        return self.state_.performance

    @property
    def baseline_(self) -> Performance:
        """The logistic baseline's measures on the same cases."""
        return self.state_.baseline

    @property
    def threshold_(self) -> float | None:
        """The probability from which a case is flagged; None if costs from a column give each its own."""
        return self.state_.costs.threshold

    @property
    def groups_(self) -> Any:
        """The flag and error rates on held-out cases by each `group` column; None if there is none."""
        table = groups(self._own())
        return None if table is None else as_kind(table, self._kind)

    @property
    def influence_(self) -> Any:
        """The columns that the model uses, each with its share in the reasons."""
        return as_kind(self.state_.influences(), self._kind)

    @property
    def notes_(self) -> list[str]:
        """The warnings about the past cases, and the choices made for them."""
        return list(self.state_.notes)

    def assessment(self, cases: Any = None, *, top: int = 20) -> Assessment:
        """All that the report shows. The `top` cases are those that `predict` gives for `cases`."""
        new = None if cases is None else self.state_.score(_named(cases), self.n_jobs)
        return assess(self._own(), new, top, self.n_jobs)

    def report(self, path: "PathLike", cases: Any = None, *, top: int = 20) -> None:
        """Write the report, as one offline HTML file. It lists the `top` cases that `predict` gives for `cases`."""
        from kernelcast.io.writer import write_text
        from kernelcast.report.risk import risk_report

        write_text(risk_report(self.assessment(cases, top=top)), path)

    def plot(self, kind: str = "roc") -> "Figure":
        """One of the report's charts of the held-out cases: "roc", "calibration", "gains" or "cost"."""
        from kernelcast.report.risk import PLOTS

        if kind not in PLOTS:
            raise InputError(f"There is no plot {kind!r}. The plots are: {listing(PLOTS)}.")
        return PLOTS[kind](self.assessment())

    @property
    def state_(self) -> FittedRisk:
        """What `kernelcast.save` writes."""
        if self._state is None:
            raise InputError("The model is not fitted yet. Call fit first.")
        return self._state

    @classmethod
    def from_state(cls, state: FittedRisk, n_jobs: int | None = -1) -> Self:
        """The model whose `state_` this is."""
        model = cls(**asdict(state.settings), n_jobs=n_jobs)
        model._state = state
        return model

    def __repr__(self) -> str:
        return f"RiskModel(target={self.target!r}, positive={self.positive!r}, model={self.model!r})"

    def _repr_html_(self) -> str:
        title = f"<p><code>{escape(repr(self))}</code></p>"
        if (state := self._state) is None:
            return title
        texts = (f"<p>{escape(text)}</p>" for text in (state.held_out, state.costs.rule, *state.notes))
        return title + state.summary().to_html(index=False, border=0) + "".join(texts)

    def _own(self) -> Study:
        if self._study is None:
            raise InputError(
                f"A saved model of {self.state_.settings.target!r} does not keep its past cases. Give it cases "
                "to score; for out-of-fold results, group rates, plots or a report, fit it again."
            )
        return self._study

    def _settings(self, frame: pd.DataFrame) -> Settings:
        seed = self.random_state
        return Settings(
            target=find_outcome(frame) if self.target is None else str(self.target),
            positive=None if self.positive is None else str(self.positive),
            model=self.model,
            id=_names(self.id, frame),
            time=_names(self.time, frame),
            features=_names(self.features, frame),
            exclude=_names(self.exclude, frame),
            categorical=_names(self.categorical, frame),
            group=_names(self.group, frame),
            cost_miss=self.cost_miss,
            cost_alarm=self.cost_alarm,
            date_order=self.date_order,
            random_state=int(seed) if isinstance(seed, Integral) else seed or 0,
        )


def _named(cases: Any) -> pd.DataFrame:
    """As pandas, with text for names."""
    return to_pandas(to_pandas(cases).rename(columns=str))


def _index_of(cases: Any, frame: pd.DataFrame) -> pd.Index:
    return cases.index if kind_of(cases) == "pandas" else frame.index


def _names(given: Names, frame: pd.DataFrame) -> tuple[str, ...]:
    """One name or several. Commas separate names, unless a column is called just that."""
    if given is None:
        return ()
    texts = [str(name) for name in given] if pd.api.types.is_list_like(given) else [str(given)]  # type: ignore[union-attr]
    return tuple(
        name for text in texts for name in ([text] if matching_columns(frame, text) else text.split(","))
    )

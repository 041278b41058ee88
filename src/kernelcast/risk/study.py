"""From a table of cases to a fitted model and its record on cases that it had not seen."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.limits import memory_budget
from kernelcast.core.notes import collect, note
from kernelcast.core.progress import task
from kernelcast.core.threads import thread_count, thread_map
from kernelcast.risk.cases import Cases, Split, content_order
from kernelcast.risk.checks import learn_spreads, warn_of_leaking_costs, warn_of_leaks, warn_of_shifts
from kernelcast.risk.columns import Column, date_order_of, field_columns, read_fields
from kernelcast.risk.copies import find_copies, joined
from kernelcast.risk.costs import choose_costs
from kernelcast.risk.fitted import FittedRisk, Scored
from kernelcast.risk.holdout import hold_out
from kernelcast.risk.labels import read_outcomes
from kernelcast.risk.reasons import influence
from kernelcast.risk.scorer import ROW_BYTES, Scorer, fit_scorer, most_cases
from kernelcast.risk.selection import choose_columns, find_owners
from kernelcast.risk.settings import Settings
from kernelcast.risk.summary import Performance, measure
from kernelcast.tables.split_dates import join_parts, named_parts


@dataclass(frozen=True, eq=False)
class Study:
    """What fitting found. Only `fitted` is saved; the rest has a value for each row of the user's table."""

    fitted: FittedRisk
    scored: Scored  # out of fold where the outcome is known
    known: Bools
    y: Bools
    judged: Ints  # the rows that the summary counts
    baseline_probability: Floats  # of those rows

    @property
    def watched(self) -> Bools:
        """The cases that a watch list is drawn from: the open ones or, if there are none, all."""
        return self.known if self.known.all() else ~self.known


def study(frame: pd.DataFrame, settings: Settings, index: list[str], n_jobs: int | None) -> Study:
    """Fit, test and score. `index` names the columns that were the frame's index, which are no features."""
    with collect() as notes:
        settings = settings.checked(frame)
        known, y, positive = read_outcomes(frame[settings.target], settings.positive)
        costs = choose_costs(settings.cost_miss, settings.cost_alarm, y[known].mean())
        threshold = costs.thresholds(frame)
        past = frame if known.all() else frame[known]
        index = [name for name in index if name not in (settings.target, *settings.features)]
        columns, ids = choose_columns(past.drop(columns=index), settings)
        values = read_fields(columns, frame, settings.date_order)
        rows, cases = _past_cases(columns, values, known, y, find_owners(past, settings.id, (*ids, *index)))
        time = _one_time(frame[list(settings.time)].iloc[rows]) if settings.time else None
        holdout = hold_out(cases, time, settings.date_order, np.random.default_rng(settings.random_state))
        spreads = learn_spreads(columns, cases.values)
        outcome = f"{settings.target} = {positive}"
        warn_of_leaks(columns, cases.values, cases.y, outcome)
        if costs.threshold is None:
            warn_of_leaking_costs(threshold[rows], cases.y, outcome)
        warn_of_shifts(columns, spreads, values[~known])

        scorers, both = _fit_all(settings, cases, holdout.splits, n_jobs)
        probability, scored_by = np.empty(len(frame)), np.zeros(len(frame), int)
        probability[rows], scored_by[rows] = both[0], 1 + holdout.folds
        probability[~known] = scorers[0].probability(values[~known], n_jobs)
        judged, both = rows[holdout.judged], both[:, holdout.judged]
        miss, alarm = (cost[judged] for cost in costs.of(frame))
        widening = holdout.widening(scorers[1:], cases.values)
        performance, baseline = (
            measure(y[judged], p, p >= threshold[judged], miss, alarm, widening) for p in both
        )
        _note_limits(settings.model, len(rows), performance)

    carried = tuple(name for name in frame if name in (*settings.id, *ids, *index, *settings.time))
    date_order = settings.date_order or date_order_of(columns, frame)
    fitted = FittedRisk(
        settings=replace(settings, positive=positive, date_order=date_order),
        columns=columns,
        spreads=spreads,
        carried=carried,
        costs=costs,
        scorer=scorers[0],
        influence=influence(scorers[0], columns, cases.values),
        held_out=holdout.words,
        performance=performance,
        baseline=baseline,
        notes=tuple(notes),
    )
    shown, own = (*carried, settings.target), costs.threshold is None
    scored = Scored(frame, values, columns, shown, probability, threshold, own, scorers, scored_by)
    return Study(fitted, scored, known, y, judged, both[1])


def _past_cases(
    columns: tuple[Column, ...], values: Floats, known: Bools, y: Bools, ids: Ints
) -> tuple[Ints, Cases]:
    """The rows with an outcome, in an order that does not depend on the file's, and those rows as cases."""
    order = content_order((field[known] for field in values.T), y[known])
    rows, ids = np.flatnonzero(known)[order], ids[order]
    owners, _ = pd.factorize(np.where(ids < 0, -1 - np.arange(len(ids)), ids))
    categorical = np.array([column.kind == "category" for column in columns])[field_columns(columns)]
    values = values.T[:, rows].T
    copies = find_copies(values)
    if len(copies := copies[owners[copies] != owners[copies - 1]]):
        note(f"Past cases that are copies of another, and stay on its side of every test: {len(copies):,}.")
        owners = joined(owners, copies)
    return rows, Cases(values, categorical, y[rows], owners)


def _one_time(time: pd.DataFrame) -> pd.Series:
    """One column of time, from one or from a date's parts."""
    if time.shape[1] == 1:
        return time.iloc[:, 0]
    joined, name = join_parts(time, named_parts(time, list(time)))
    return joined[name]


def _fit_all(
    settings: Settings, cases: Cases, splits: list[Split], n_jobs: int | None
) -> tuple[list[Scorer], Floats]:
    """The model of all cases, then that of each split; and the held-out probabilities of model and baseline."""
    n = len(cases.y)
    splits = [(np.arange(n), np.arange(0)), *splits]
    models = dict.fromkeys([settings.model, "logistic"])
    jobs = [(model, k) for model in models for k in range(len(splits)) if k or model == settings.model]
    held_out = {model: np.empty(n) for model in models}
    room = memory_budget() // (ROW_BYTES * min(n, most_cases(settings.model)))
    with task("Fitting and testing", len(jobs)) as advance:

        def run(job: tuple[str, int]) -> Scorer:
            model, k = job
            fit, held = splits[k]
            scorer = fit_scorer(model, cases, fit, np.random.default_rng([settings.random_state, k, 1]))
            held_out[model][held] = scorer.probability(cases.values[held])
            advance(1)
            return scorer

        scorers = thread_map(run, jobs, max(1, min(thread_count(n_jobs), room)))
    return scorers[: len(splits)], np.array([held_out[settings.model], held_out["logistic"]])


def _note_limits(model: str, count: int, performance: Performance) -> None:
    if count > most_cases(model):
        note(
            f"{model} learns from {most_cases(model):,} of the {count:,} past cases, sparing the rarer class."
        )
    if np.isnan(performance.auc):
        note(
            "The held-out cases all have the same outcome, so the ranking could not be tested.", warning=True
        )
    elif performance.auc_low <= 0.5:
        note(
            f"The model is not clearly better than chance: its held-out AUC is {performance.auc:.2f}, and could "
            f"be as low as {performance.auc_low:.2f}. Do not rely on its flags.",
            warning=True,
        )

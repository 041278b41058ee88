"""The track record: the out-of-sample forecasts made during the fit, beside the naive forecast's."""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.planning.block import Block
from kernelcast.report.canvas import BLUE, GREY, Chart, Key
from kernelcast.report.page import Charts, Part, Section, Verdict
from kernelcast.report.series_charts import by_step
from kernelcast.report.subjects import FEW, Scope, Subject
from kernelcast.report.words import amount, counted, percent, relative


@dataclass(frozen=True)
class Record:
    """Sums over the origins, as (series, step), of the trials in which both forecasts met an actual."""

    ours: Floats  # absolute errors
    naive: Floats
    size: Floats  # absolute actuals
    points: Floats
    origins: int

    def error(self, axis: int | None = None) -> Floats:
        """Our error as a share of the actuals: of all, by step (axis 0) or by series (axis 1)."""
        return relative(self.ours.sum(axis), self.size.sum(axis))

    def naive_error(self, axis: int | None = None) -> Floats:
        """The same for the naive forecast."""
        return relative(self.naive.sum(axis), self.size.sum(axis))

    def beats(self, axis: int | None = None) -> np.ndarray:
        """Whether our error was the smaller by more than rounding."""
        return self.ours.sum(axis) < self.naive.sum(axis) - 1e-9 * self.size.sum(axis)


def record_of(scope: Scope, *blocks: Block) -> Record:
    """The record of the blocks' series, end to end."""
    actual, ours, naive = (
        np.concatenate([getattr(block.trials(), name) for block in blocks])
        for name in ("actual", scope.result.settings.point, "naive")
    )
    met = ~np.isnan(actual + ours + naive)
    sums = (np.abs(values).sum(axis=1, where=met) for values in (ours - actual, naive - actual, actual))
    return Record(*sums, met.sum(axis=1), int(met.any(axis=(0, 2)).sum()))  # type: ignore[call-arg]


def verdict(subject: Subject, named: bool = False) -> Verdict:
    """How wrong the method has been, and whether it beat the naive forecast."""
    scope, record = subject.scope, record_of(subject.scope, subject.block)
    method = f"For {subject.name}, this method" if named else "This method"
    if not record.origins:
        why = "The history is too short to test it on, so the ranges are only a rough guide."
        return Verdict(f"{method} has no track record.", why, False)
    ours, naive = (
        percent(errors.sum() / record.size.sum())
        if record.size.any()
        else amount(errors.sum() / record.points.sum())
        for errors in (record.ours, record.naive)
    )
    repeated = "the last value" if scope.season == 1 else f"the last {counted(scope.season, scope.noun)}"
    evidence = (
        f"Tried from {counted(record.origins, 'earlier starting point')}, it missed each {scope.noun}'s "
        f"{'total' if subject.count > 1 else 'figure'} by {ours} on average; repeating {repeated} missed by {naive}."
    )
    if any(run.history.inputs for run, _, _ in subject.members):
        evidence += " Those trials knew the drivers' real values, which flatters them."
    if record.beats():
        return Verdict(f"{method} beat the naive forecast.", evidence, True)
    return Verdict(f"{method} did not beat the naive forecast.", evidence, False)


def series_verdict(subject: Subject) -> list[Verdict]:
    """The same for the series of a total one by one, if they were tried."""
    record = record_of(subject.scope, *(block for _, block, _ in subject.members))
    if subject.count == 1 or not record.size.any():
        return []
    good, tried = bool(record.beats()), int(record.points.any(axis=1).sum())
    evidence = (
        f"It missed by {percent(float(record.error()))} against the naive forecast's "
        f"{percent(float(record.naive_error()))}, and was the closer in {record.beats(1).sum():,} of {tried:,} series."
    )
    return [
        Verdict(
            f"Series by series, it {'did better' if good else 'did no better'} than naive.", evidence, good
        )
    ]


def record_chart(subject: Subject, wide: bool = True) -> Chart:
    """The error at each step ahead."""
    record = record_of(subject.scope, subject.block)
    ours, naive = Key(subject.scope.result.settings.model_name, BLUE), Key("Naive forecast", GREY)
    return by_step(
        f"{subject.name}: the average miss", {ours: record.error(0), naive: record.naive_error(0)}, wide
    )


def record_section(scope: Scope) -> Section:
    """The chart of each subject that was tried, and how it was."""
    tried = [head for head in scope.heads[:FEW] if record_of(scope, head.block).size.any()]
    how = (
        "The model was fitted again on the earlier part of the history alone, and asked for the periods that "
        "followed. A miss is a share of the actual figures, and the ranges in this report are sized on these misses."
    )
    if any(run.measures is not None for run in scope.result.runs):
        how += " The measures were taken out first."
    parts: list[Part] = [how, Charts([record_chart(head, len(tried) == 1) for head in tried])]
    return Section("Track record", parts if tried else [])

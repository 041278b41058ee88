"""A forecast in plain words."""

import numpy as np

from kernelcast.report.page import Card
from kernelcast.report.record import record_of
from kernelcast.report.subjects import Subject
from kernelcast.report.words import amount, change, compared, counted, percent, relative


def answer(subject: Subject) -> str:
    """The forecast for its first year at most, how that compares, and its range."""
    scope, (value, low, high) = subject.scope, subject.headline[0]
    scenarios = scope.result.scenarios
    first, last = subject.span(1, 1), subject.span(scope.horizon, scope.horizon)
    said = f"In the {scenarios[0]} scenario, " if len(scenarios) > 1 else ""
    said += f"{subject.title}{',' * (subject.count > 1)} is forecast "
    if scope.periods == 1:
        said += f"at {amount(value)} in {first}"
    else:
        said += f"to total {amount(value)} over the next {counted(scope.periods, scope.noun)}"
    if not np.isnan(before := _before(subject)):
        said += f", {compared(value, before)} {_then(subject)}"
    further = scope.periods == 1 < scope.horizon
    if further:
        said += f", and at {amount(subject.at(scope.horizon)[0, 0])} in {last}"
    if amount(low) == amount(high):
        return f"{said}."
    what = first if further else "it"
    return (
        f"{said}. The chance is {scope.level:g}% that {what} lands between {amount(low)} and {amount(high)}."
    )


def headline_cards(subject: Subject) -> list[Card]:
    """The same as four figures, the last being the track record."""
    scope, (value, low, high), before = subject.scope, subject.headline[0], _before(subject)
    record, half = record_of(scope, subject.block), (high - low) / 2
    width = percent(half / abs(value)) if abs(value) > half else amount(half)
    then = subject.span(1 - scope.lag, scope.periods - scope.lag)
    return [
        Card("Forecast", amount(value), subject.span(1, scope.periods)),
        Card("Change", change(float(relative(value - before, before))), f"on {then}"),
        Card(f"{scope.level:g}% range", f"±{width}", f"{amount(low)} to {amount(high)}"),
        Card(
            f"Past miss, per {scope.noun}",
            percent(float(record.error())),
            f"naive forecast: {percent(float(record.naive_error()))}",
        ),
    ]


def scenario_sentences(subject: Subject) -> list[str]:
    """The same figure in the lowest and the highest of the other scenarios."""
    names, sums = subject.scope.result.scenarios, subject.headline[:, 0]
    extremes = dict.fromkeys([1 + sums[1:].argmin(), 1 + sums[1:].argmax()]) if len(names) > 1 else {}
    return [
        f"In the {names[i]} scenario, {subject.span(1, subject.scope.periods)} comes to {amount(sums[i])}, "
        f"{compared(sums[i], sums[0])} in {names[0]}."
        for i in extremes
    ]


def _before(subject: Subject) -> float:
    return subject.scope.before_and_after(subject.block)[0][0]


def _then(subject: Subject) -> str:
    scope = subject.scope
    if scope.periods == 1:
        return f"in {subject.span(1 - scope.lag, 1 - scope.lag)}"
    return "a year earlier" if scope.year else f"{counted(scope.lag, scope.noun)} earlier"

"""Totals over time. They sum means, and their intervals come from joint paths, never from summed bounds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.threads import blocks
from kernelcast.forecast.outlook import Outlook, check_levels
from kernelcast.forecast.settings import whole_number
from kernelcast.planning.block import Block
from kernelcast.planning.previous import Previous, match_rows
from kernelcast.planning.result import Result
from kernelcast.tables.calendar import Calendar
from kernelcast.tables.frames import find_column
from kernelcast.tables.numbers import to_numbers
from kernelcast.tables.split_dates import part_numbers


@dataclass(frozen=True)
class _Span:
    """The steps `first` to `last` after an origin; step 0 is the origin itself."""

    year: int | None
    first: int
    last: int
    periods: int  # in the whole year


def fiscal_totals(
    result: Result,
    start: int | str = 1,
    budget: float | pd.DataFrame | None = None,
    previous: Previous | None = None,
) -> pd.DataFrame:
    """Each fiscal year that the forecast touches, named for the year in which it ends. A counter has one total."""
    month, horizon, tables = _month(start), result.settings.horizon, []
    budgets = _budgets(result, budget) if isinstance(budget, pd.DataFrame) else None
    for block, scenario in result.parts():
        spans = {int(o): _years(result.calendar, int(o), horizon, month) for o in np.unique(block.origins)}
        length = max(1, *(1 - own[0].first for own in spans.values()))
        actual, estimate = block.past(length)
        before = None if previous is None else previous.values(block, scenario, length)
        rows = []
        for origin, span in ((origin, span) for origin, own in spans.items() for span in own):
            which = np.flatnonzero(block.origins == origin)
            outlook, past = (
                block.outlooks[scenario].take(which),
                slice(min(span.first + length - 1, length), length),
            )
            steps = slice(max(span.first, 1) - 1, span.last)
            banked, guessed = np.nansum(actual[which, past], axis=1), estimate[which, past].sum(axis=1)
            coming = guessed + outlook.mean[:, steps].sum(axis=1)
            columns: dict[str, Any] = {} if span.year is None else {"fiscal_year": span.year}
            columns |= _ends(result, block, which, span) | {
                "actual": banked,
                "forecast": coming,
                "total": banked + coming,
            }
            goals = budget if budgets is None else _goals(budgets, block, which, span.year)
            columns |= _spread(result, outlook, steps, banked + guessed, goals)
            if before is not None:
                now = np.hstack([actual[which, past], outlook.point[:, steps]])
                then = before[which, span.first + length - 1 : span.last + length]
                covers = ~np.isnan(then[:, -1])
                revision = np.where(covers, np.nansum(now - then, axis=1), np.nan)
                columns |= {"previous": banked + coming - revision, "revision": revision}
            missing = (np.isnan(actual[which, past]) & (estimate[which, past] == 0)).sum(axis=1)
            columns["status"] = _statuses(
                block.statuses[scenario][which], span, missing * (result.settings.gaps != "zero"), guessed
            )
            rows.append(result.table(block, scenario, which, None, columns).set_axis(which))
        tables.append(pd.concat(rows).sort_index(kind="stable"))
    return pd.concat(tables, ignore_index=True)


def lead_time_demand(result: Result, periods: int, service_level: float = 95) -> pd.DataFrame:
    """Demand over the next `periods`, and the stock that covers it with a chance of `service_level` percent."""
    whole_number("The lead time, which must lie within the horizon,", periods, 1, result.settings.horizon)
    (service,) = check_levels([service_level])
    tables = []
    for block, scenario in result.parts():
        outlook, which, steps = block.outlooks[scenario], np.arange(len(block.keys)), slice(0, periods)
        demand = outlook.mean[:, steps].sum(axis=1)
        columns = _ends(result, block, which, _Span(None, 1, periods, periods)) | {"demand": demand}
        columns |= _spread(result, outlook, steps, np.zeros(len(which)), None, service)
        if block.whole:
            columns["order_up_to"] = np.ceil(columns["order_up_to"].round(6))
        tables.append(
            result.table(block, scenario, which, None, columns | {"status": block.statuses[scenario]})
        )
    return pd.concat(tables, ignore_index=True)


def _sums(result: Result, outlook: Outlook, steps: slice) -> Iterator[tuple[slice, Floats]]:
    """Runs of series with their paths' sums over `steps`, as (path, series). All series reuse one set of draws."""
    count = int(np.clip(min(10**8 // outlook.mean.size, 10**6 // outlook.mean.shape[1]), 500, 10_000))
    draws = outlook.errors.draw(np.random.default_rng(result.settings.random_state or 0), count, 1)[
        ..., steps
    ]
    for rows in blocks(len(outlook.mean), max(1, 2**19 // draws.size)):
        yield rows, outlook.take((rows, steps)).paths(draws).sum(axis=-1)


def _spread(
    result: Result, outlook: Outlook, steps: slice, base: Floats, goals: Any, service: float | None = None
) -> dict[str, Any]:
    """For `base` plus the sum over `steps`: its bounds, chance of reaching `goals` and `service` percentile."""
    if goals is not None and not isinstance(goals, int | float | np.number | np.ndarray):
        raise InputError(f"The budget is {goals!r}; it must be a number or a table.")
    tails = [(1 + side * level / 100) / 2 for level in result.levels for side in (-1, 1)]
    tails += [] if service is None else [service / 100]
    total = base + outlook.mean[:, steps].sum(axis=1)
    goals = np.broadcast_to(np.nan if goals is None else goals, total.shape)
    bounds, chance = np.empty((len(tails), len(total))), np.empty(len(total))
    for rows, sums in _sums(result, outlook, steps):
        bounds[:, rows] = base[rows] + np.quantile(sums, tails, axis=0)
        chance[rows] = np.mean(base[rows] + sums >= goals[rows], axis=0)
    columns: dict[str, Any] = {}
    for k, level in enumerate(result.levels):
        low, high = bounds[2 * k : 2 * k + 2]
        columns[f"lo-{level:g}"], columns[f"hi-{level:g}"] = np.minimum(low, total), np.maximum(high, total)
    if service is not None:
        columns["order_up_to"] = bounds[-1]
    if not np.isnan(goals).all():
        columns |= {"budget": goals, "chance": np.where(np.isnan(goals + total), np.nan, chance)}
    return columns


def _ends(result: Result, block: Block, which: Ints, span: _Span) -> dict[str, Any]:
    origins, labels = block.origins[which], result.calendar.labels
    return {"from": labels(origins + span.first), "to": labels(origins + span.last)}


def _statuses(statuses: Any, span: _Span, missing: Ints, guessed: Floats) -> Any:
    covered = span.last - span.first + 1 - missing
    partial = "partial: " + covered.astype(str).astype(object) + f" of {span.periods} periods"
    estimated = np.where(covered < span.periods, partial + "; ", "") + "some past periods estimated"
    text = np.where(guessed != 0, estimated, np.where(covered < span.periods, partial, "ok"))
    return np.where(np.isin(statuses, ["ended", "no history"]), statuses, text)


def _years(calendar: Calendar, origin: int, horizon: int, month: int) -> list[_Span]:
    """A period belongs to the fiscal year in which it starts."""
    if calendar.unit == "count":
        return [_Span(None, 1, horizon, horizon)]
    reach = int(1 / calendar.years[1] * 1.05) + 2
    steps = np.arange(-reach, horizon + reach + 1)
    months = calendar.starts(origin + steps).astype("datetime64[M]").astype(int)
    if calendar.unit == "year":  # the data's own years; 2019/20 ends in 2020
        month = int(months[0] % 12) + 1
        months += 12 * (month == 1 and calendar.style.grain == "split year")
    elif calendar.unit == "quarter" and not (months % 12 == month - 1).any():
        raise InputError(f"No period of the data starts in month {month}, so no fiscal year can.")
    years = (months + (13 - month) % 12) // 12 + 1970
    spans = [
        (int(year), steps[years == year]) for year in np.unique(years[(steps >= 1) & (steps <= horizon)])
    ]
    return [_Span(year, int(own[0]), min(int(own[-1]), horizon), len(own)) for year, own in spans]


def _month(start: int | str) -> int:
    found = int(part_numbers(pd.Index([str(start).strip()]), "month")[0])
    if not 1 <= found <= 12:
        raise InputError(
            f"The fiscal year's first month is {start!r}; it must be 1 to 12, or a name such as July."
        )
    return found


def _budgets(result: Result, frame: pd.DataFrame) -> list[tuple[Block, Ints, Floats, Floats]]:
    """For each block: its series that have a budget, with the fiscal years and the figures."""
    figures = to_numbers(frame[find_column(frame, "budget", "budget")], result.settings.decimal)
    years = np.full(len(frame), np.nan)
    if result.calendar.unit != "count":
        text = frame[find_column(frame, "fiscal_year", "budget's year")].astype(str)
        years = pd.to_numeric(text.str.extract(r"^\D*(\d{4})(?:\.0)?\s*$")[0]).to_numpy(float)
        if np.isnan(years).any():
            raise InputError(
                f"Name a budget's fiscal year by the year it ends in, not as {listing(text[np.isnan(years)])}."
            )
    found = match_rows(frame, result, "budget table")
    return [
        (b, own[own >= 0], years[own >= 0], figures[own >= 0])
        for b, own in zip(result.blocks, found, strict=True)
    ]


def _goals(
    budgets: list[tuple[Block, Ints, Floats, Floats]], block: Block, which: Ints, year: int | None
) -> Floats:
    goals = np.full(len(block.keys), np.nan)
    for other, series, years, figures in budgets:
        if other is block:
            here = np.isnan(years) | (years == year)
            goals[series[here]] = figures[here]
    return goals[which]

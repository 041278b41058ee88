"""The series behind a total: each of a few, or those of many that need attention."""

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Floats
from kernelcast.planning.block import Block
from kernelcast.report.page import Charts, Column, Part, Section, Table, figures
from kernelcast.report.record import record_of
from kernelcast.report.series_charts import fan
from kernelcast.report.subjects import FEW, Scope, names_of
from kernelcast.report.words import amount, change, percent, relative

_SHOWN = 15
_MOVE = 0.25  # the change that needs attention, if it is also well past the series' usual miss
_WORSE = 1.5  # the multiple of the naive forecast's error that does
_JUMP = 5  # the multiple of a series' usual change that its last one must pass
_USUAL = ("ok", "drivers projected")
_KINDS = {
    "moves": f"a move of over {_MOVE:.0%} that is also twice the usual miss",
    "jumped": "an unusual last actual",
    "worse": f"past misses over {_WORSE:g} times the naive forecast's",
    "odd": "gaps, a late or ended history, or a fallback model",
}


def overview(scope: Scope, block: Block) -> pd.DataFrame:
    """A row for each series: its figures, a flag for each kind of trouble, and the amount at stake."""
    (before, after), record = scope.before_and_after(block), record_of(scope, block)
    status = block.statuses[scope.result.scenarios[0]]
    miss, naive_miss = (
        scope.periods * relative(errors.sum(axis=1), record.points.sum(axis=1))
        for errors in (record.ours, record.naive)
    )
    past, move = scope.past(block), np.abs(after - before)
    jump = _jumps(past, scope.season)
    flags = {
        "moves": (move > _MOVE * np.abs(before)) & ~(move <= 2 * miss),
        "jumped": jump > _MOVE * np.abs(past[:, -1]),
        "worse": (miss > _WORSE * naive_miss) & (record.error(1) > 0.01),
        "odd": ~pd.Index(status).isin(_USUAL),
    }
    sizes = (move, jump * scope.periods, miss - naive_miss, np.where(np.isnan(after), np.abs(before), miss))
    stake = np.max([flag * np.nan_to_num(size) for flag, size in zip(flags.values(), sizes, strict=True)], 0)
    columns = {"series": np.arange(len(after)), "last": past[:, -1], "before": before, "after": after}
    columns |= {"error": record.error(1), "naive": record.naive_error(1), "stake": stake}
    return pd.DataFrame(columns | flags).assign(status=status)


def _jumps(past: Floats, season: int) -> Floats:
    """The size of each series' last change over a season if it is far past its earlier ones, and otherwise 0."""
    changes = np.abs(past[:, season:] - past[:, :-season])
    if changes.shape[1] < 8:
        return np.zeros(len(past))
    usual = relative(np.nansum(changes[:, :-1], axis=1), (~np.isnan(changes[:, :-1])).sum(axis=1))
    return np.where(changes[:, -1] > _JUMP * usual, changes[:, -1], 0)


def panel_sections(scope: Scope) -> list[Section]:
    """Nothing, if the opening has shown every series."""
    if scope.count == len(scope.heads) <= FEW:
        return []
    tables = [overview(scope, block).assign(target=number) for number, block in enumerate(scope.given)]
    table = pd.concat(tables, ignore_index=True)
    largest = table.loc[table["after"].abs().sort_values(ascending=False, kind="stable").index[:_SHOWN]]
    errors = [
        figures("Past miss", largest["error"], percent),
        figures("Naive miss", largest["naive"], percent),
    ]
    parts: list[Part] = [_explained(scope), Table([*_columns(scope, largest), *errors], len(table))]
    if scope.count <= FEW:
        live = largest.dropna(subset="after")[["target", "series"]].to_numpy()
        parts.append(Charts([fan(scope.series(*place), wide=False) for place in live]))
    title = "Each series" if len(table) <= _SHOWN else "The largest series"
    return [Section("Series that need attention", _attention(scope, table)), Section(title, parts)]


def _attention(scope: Scope, table: pd.DataFrame) -> list[Part]:
    flagged = table[table[list(_KINDS)].any(axis=1)]
    if flagged.empty:
        return [
            "None: no forecast moves sharply, none did much worse than naive, and no series has a data problem."
        ]
    counts = "; ".join(
        f"{flagged[flag].sum():,} for {why}" for flag, why in _KINDS.items() if flagged[flag].any()
    )
    shown = flagged.nlargest(_SHOWN, "stake")
    return [
        f"{len(flagged):,} of {len(table):,} series: {counts}. Those with most at stake come first.",
        Table(
            [*_columns(scope, shown)[:3], Column("Why", [_why(row) for _, row in shown.iterrows()])],
            len(flagged),
        ),
    ]


def _why(row: pd.Series) -> str:
    reasons = {
        "moves": f"{'up' if row['after'] > row['before'] else 'down'} from {amount(row['before'])}",
        "jumped": f"its last actual, {amount(row['last'])}, is unusual",
        "worse": f"missed by {percent(row['error'])}, naive by {percent(row['naive'])}",
        "odd": row["status"],
    }
    return "; ".join(text for flag, text in reasons.items() if row[flag])


def _explained(scope: Scope) -> str:
    head = scope.heads[0]
    if np.ptp(scope.given[0].origins):
        return "Each series is forecast from its own end, and compared with its own latest like periods."
    then = head.span(1 - scope.lag, scope.periods - scope.lag)
    return f"The forecast for {head.span(1, scope.periods)}, and its change on {then}."


def _columns(scope: Scope, rows: pd.DataFrame) -> list[Column]:
    pasts = {number: scope.past(scope.given[number]) for number in set(rows["target"])}
    names, sketches = [], []
    for number, series in rows[["target", "series"]].to_numpy():
        block = scope.given[number]
        names += names_of(block, np.array([series]))
        sketches.append(
            _sketch(pasts[number][series], block.outlooks[scope.result.scenarios[0]].point[series])
        )
    return [
        Column("Series", names),
        Column("", sketches, "sketch"),
        figures("Forecast", rows["after"]),
        figures("Change", relative(rows["after"] - rows["before"], rows["before"]), change),
    ]


def _sketch(past: Floats, ahead: Floats) -> tuple[str, str]:
    """SVG paths of the two in a box of 100 by 24. Matplotlib would take longer over each than the whole table."""
    values = np.append(past, ahead)
    known = np.flatnonzero(~np.isnan(values))
    if not len(known):
        return "", ""
    known = known[:: -(-len(known) // 200)]
    heights = np.nan_to_num(relative(values[known] - values[known].min(), np.ptp(values[known])), nan=0.5)
    points = [
        f"{100 * i / (len(values) - 1):.1f},{23 - 22 * h:.1f}" for i, h in zip(known, heights, strict=True)
    ]
    split = int(np.searchsorted(known, len(past)))
    behind, coming = (
        "M" + " ".join(part) if part else "" for part in (points[:split], points[max(split - 1, 0) :])
    )
    return behind, coming

"""The charts of forecasts and backtests."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator

from kernelcast.core.arrays import Floats, Ints
from kernelcast.report.canvas import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    Chart,
    Key,
    name_rows,
    show_amounts,
    show_shares,
)
from kernelcast.report.subjects import Subject
from kernelcast.report.words import format_for
from kernelcast.tables.calendar import Calendar

_ACTUAL = Key("Actual", INK)
_MOST_LINES = 4  # of scenarios on a fan chart
_STEPPED_MARGINS = (48, 14, 50)


def fan(subject: Subject, wide: bool = True) -> Chart:
    """The recent past, the forecast inside its intervals, and a line for each of a few other scenarios."""
    scope, result = subject.scope, subject.scope.result

    def draw(axes: Axes) -> list[Key]:
        past = scope.past(subject.block)[0]
        past = past[np.argmax(~np.isnan(past)) :]
        behind, ahead = (
            subject.origin + np.arange(1 - len(past), 1),
            subject.origin + np.arange(scope.horizon + 1),
        )
        thin = {"linewidth": 1.1} if len(past) > 60 else {}
        _ACTUAL.plot(axes, behind, past, **thin)
        bands = []
        for level, strength in zip(
            result.levels[::-1], np.linspace(0.12, 0.26, len(result.levels)), strict=True
        ):
            bands.append(Key(f"{level:g}% range", _tint(BLUE, strength), "area"))
            low, high = (np.append(past[-1], bound) for bound in subject.outlook.bounds(level))
            axes.fill_between(ahead, low, high, color=bands[-1].colour, linewidth=0)
        names = result.scenarios if len(result.scenarios) <= _MOST_LINES else result.scenarios[:1]
        keys = _scenario_keys(names)
        dots = {"marker": "o", "markevery": slice(1, None)} if scope.horizon <= 8 else thin
        for key, name in zip(keys[::-1], names[::-1], strict=True):
            key.plot(axes, ahead, np.append(past[-1], subject.block.outlooks[name].point), **dots)
        axes.axvline(subject.origin, color=GREY, linewidth=0.6, zorder=1)
        _show_periods(axes, result.calendar, behind[0], ahead[-1], ahead[1], scope.season, wide)
        return [_ACTUAL, *keys, *bands[::-1]]

    return Chart(subject.title, draw, wide, 252 if wide else 170)


def differences(subject: Subject, wide: bool = True) -> Chart:
    """Each scenario less the first."""
    scope, result = subject.scope, subject.scope.result

    def draw(axes: Axes) -> list[Key]:
        ahead, keys = subject.origin + np.arange(scope.horizon + 1), _scenario_keys(result.scenarios)
        for key, outlook in zip(keys, subject.block.outlooks.values(), strict=True):
            key.plot(axes, ahead, np.append(0, outlook.point - subject.outlook.point))
        _show_periods(axes, result.calendar, ahead[0], ahead[-1], ahead[1], scope.season, wide)
        return keys

    return Chart(f"{subject.name}: the difference from {result.scenarios[0]}", draw, wide, 180)


def waterfall(
    title: str, start: tuple[str, float], parts: Mapping[str, float], end: tuple[str, float]
) -> Chart:
    """From one figure to another by parts. The ends are marks, not bars, as the axis need not reach zero."""

    def draw(axes: Axes) -> list[Key]:
        sizes = np.array(list(parts.values()))
        stops = start[1] + np.append(0, sizes.cumsum())
        rows, last = np.arange(1, len(stops)), len(stops)
        axes.barh(rows, sizes, 0.62, stops[:-1], color=[GREEN if size > 0 else ORANGE for size in sizes])
        axes.vlines(stops, np.arange(last) - 0.31, np.arange(last) + 1.31, color=GREY, linewidth=0.6)
        axes.scatter([start[1], end[1]], [0, last], 50, [INK, BLUE], zorder=3, clip_on=False)
        level, change = (format_for([start[1], end[1]], signed) for signed in (False, True))
        texts = [level(start[1]), *map(change, sizes), level(end[1])]
        rights = [start[1], *np.maximum(stops[:-1], stops[1:]), end[1]]
        for row, (text, right) in enumerate(zip(texts, rights, strict=True)):
            weight = "bold" if row in (0, last) else "normal"
            axes.annotate(text, (right, row), (8, 0), textcoords="offset points", va="center", weight=weight)
        axes.use_sticky_edges = False
        name_rows(axes, [start[0], *parts, end[0]])
        return []

    return Chart(title, draw, True, 26 * (len(parts) + 2) + 12, (180, 100, 4))


def by_step(title: str, lines: Mapping[Key, Floats], wide: bool = False, shares: bool = True) -> Chart:
    """A score at each step ahead."""

    def draw(axes: Axes) -> list[Key]:
        for key, values in reversed(list(lines.items())):
            dots = {"marker": "o"} if len(values) <= 24 and key.mark == "solid" else {}
            key.plot(axes, np.arange(1, len(values) + 1), values, **dots)
        axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1))
        axes.update_datalim([(1, 0)])
        axes.set(
            xlim=(0.5, max(map(len, lines.values())) + 0.5),
            ylim=(0, None),
        )
        axes.set_xlabel("Periods ahead", labelpad=9)
        (show_shares if shares else show_amounts)(axes.yaxis)
        return list(lines)

    return Chart(title, draw, wide, 200, _STEPPED_MARGINS)


def against_actuals(
    title: str,
    calendar: Calendar,
    actual: tuple[Ints, Floats],
    forecasts: Mapping[Key, list[tuple[Ints, Floats]]],
    wide: bool = True,
) -> Chart:
    """What happened, and each model's forecast from each origin, all as positions and values."""

    def draw(axes: Axes) -> list[Key]:
        positions = actual[0]
        style: dict[str, Any] = {"linewidth": 1.1} if len(positions) > (72 if wide else 36) else {}
        for key, runs in reversed(list(forecasts.items())):
            x, y = (
                np.concatenate([np.append(part, np.nan) for part in parts])
                for parts in zip(*runs, strict=True)
            )
            key.plot(axes, x, y, **style or {"marker": "o", "markersize": 3})
        _ACTUAL.plot(axes, *actual, zorder=1.9, **style)
        season = calendar.seasons[0] if calendar.seasons else 1
        _show_periods(axes, calendar, positions[0], positions[-1], positions[-1], season, wide)
        return [_ACTUAL, *forecasts]

    return Chart(title, draw, wide, 240 if wide else 170)


def _scenario_keys(names: list[str]) -> list[Key]:
    others = (Key(name, colour, "dashed") for name, colour in zip(names[1:], cycle(COLOURS[1:])))
    return [Key(names[0] or "Forecast", BLUE), *others]


def _tint(colour: str, strength: float) -> str:
    return to_hex(tuple(1 - strength * (1 - np.array(to_rgb(colour)))))


def _show_periods(
    axes: Axes, calendar: Calendar, first: int, last: int, anchor: int, season: int, wide: bool
) -> None:
    """As many periods as fit on a phone, `anchor` among them, whole seasons apart where there are several."""
    letters = len(calendar.names(np.array([last]))[0])
    step = -(-(last - first + 1) // (min(7, 52 // (letters + 3)) if wide else min(5, 44 // (letters + 3))))
    if 2 * step > season:
        step = season * -(-step // season)
    ticks = np.arange(first + (anchor - first) % step, last + 1, step)
    axes.set_xticks(ticks, calendar.names(ticks))
    axes.set_xlim(first - (last - first) / 60, last + (last - first) / 40)
    axes.tick_params("x", bottom=True, color=GREY, pad=3)
    show_amounts(axes.yaxis)

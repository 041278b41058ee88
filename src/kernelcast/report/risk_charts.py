"""The charts of a risk model, all on its held-out cases."""

import numpy as np
from matplotlib.axes import Axes

from kernelcast.core.arrays import Floats
from kernelcast.report.canvas import BLUE, GREY, INK, ORANGE, Chart, Key, name_rows, show_amounts, show_shares
from kernelcast.report.words import percent, relative
from kernelcast.risk.assessment import Assessment

_MARGINS = (56, 16, 44)
_MOST_POINTS = 400
_RULE = Key("The flagging rule", INK, "dot")


def roc(a: Assessment) -> Chart:
    """The share of positives caught against the share of negatives flagged."""
    p = a.performance
    rule = relative(p.false_alarms, p.false_alarms + p.cleared), relative(p.caught, p.caught + p.missed)
    return _caught("Catches against false alarms (ROC)", a, "Negatives flagged", 1.0 * ~a.outcome, rule)


def gains(a: Assessment) -> Chart:
    """The share of positives caught against the share of cases checked, riskiest first."""
    p = a.performance
    rule = relative(p.caught + p.false_alarms, len(a.outcome)), relative(p.caught, p.caught + p.missed)
    return _caught(
        "What checking the riskiest cases gains", a, "Cases checked", np.ones(len(a.outcome)), rule
    )


def calibration(a: Assessment) -> Chart:
    """How often the outcome came, in up to ten equal bands of the stated probability."""

    def draw(axes: Axes) -> list[Key]:
        keys, top = list[Key](), 0.0
        for key, probability in _models(a):
            edges = np.quantile(probability, np.linspace(0, 1, np.clip(len(probability) // 20, 2, 10) + 1))
            bands = np.unique(np.searchsorted(edges[1:-1], probability), return_inverse=True)[1]
            said, came = (
                np.bincount(bands, values) / np.bincount(bands) for values in (probability, a.outcome)
            )
            key.plot(axes, said, came, marker="o", zorder=3 - len(keys) / 2)
            keys, top = [*keys, key], max(top, said.max(), came.max())
        return [*keys, _square(axes, "Stated chance", "Share that was positive", "Ideal", min(1, 1.1 * top))]

    return Chart("Do the chances come true? (calibration)", draw, height=264, margins=_MARGINS)


def cost(a: Assessment) -> Chart:
    """The mean cost of misses and false alarms, as cases are flagged in the order of their expected saving."""

    def draw(axes: Axes) -> list[Key]:
        count, misses = len(a.outcome), a.cost_miss * a.outcome
        for key, probability in _models(a)[::-1]:
            priority = np.arctan2(probability * a.cost_miss, (1 - probability) * a.cost_alarm)
            flagged, change = _running(priority, np.ones(count), a.cost_alarm * ~a.outcome - misses)
            key.plot(axes, flagged / count, (misses.sum() + change) / count)
        p = a.performance
        _RULE.plot(axes, (p.caught + p.false_alarms) / count, p.cost, markersize=6, clip_on=False)
        axes.set(xlim=(0, 1), ylim=(0, None), xlabel="Cases flagged", ylabel="Cost per case")
        show_shares(axes.xaxis)
        show_amounts(axes.yaxis)
        return [*(key for key, _ in _models(a)), _RULE]

    return Chart("What misses and false alarms cost", draw, height=264, margins=_MARGINS)


def influence(columns: list[str], shares: list[float]) -> Chart:
    """Each column's share of the reasons."""

    def draw(axes: Axes) -> list[Key]:
        bars = axes.barh(range(len(shares)), shares, 0.6, color=BLUE)
        axes.bar_label(bars, list(map(percent, shares)), padding=6)
        name_rows(axes, columns)
        return []

    return Chart("Share of all the reasons given", draw, True, 22 * len(shares) + 16, (190, 40, 4))


def _caught(title: str, a: Assessment, across: str, counts: Floats, rule: tuple[Floats, Floats]) -> Chart:
    def draw(axes: Axes) -> list[Key]:
        for key, probability in _models(a)[::-1]:
            x, y = _running(probability, counts, 1.0 * a.outcome)
            key.plot(axes, relative(x, x[-1]), relative(y, y[-1]), clip_on=False)
        _RULE.plot(axes, *rule, markersize=6, clip_on=False)
        return [
            *(key for key, _ in _models(a)),
            _square(axes, across, "Positives caught", "Chance", 1),
            _RULE,
        ]

    return Chart(title, draw, height=264, margins=_MARGINS)


def _models(a: Assessment) -> list[tuple[Key, Floats]]:
    ours, baseline = (Key(a.model, BLUE), a.probability), (Key("logistic", ORANGE), a.baseline_probability)
    return [ours] if a.model == "logistic" else [ours, baseline]


def _running(priority: Floats, *counts: Floats) -> list[Floats]:
    """The sums of `counts` from 0 as cases are taken by falling priority, ties together, at a few hundred points."""
    levels, rank = np.unique(-priority, return_inverse=True)
    kept = np.linspace(0, len(levels), min(len(levels) + 1, _MOST_POINTS)).round().astype(int)
    return [np.append(0, np.bincount(rank, values).cumsum())[kept] for values in counts]


def _square(axes: Axes, across: str, up: str, diagonal: str, top: float) -> Key:
    key = Key(diagonal, GREY, "dashed")
    key.plot(axes, [0, top], [0, top], linewidth=1, zorder=1)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel=across, ylabel=up)
    show_shares(axes.xaxis)
    show_shares(axes.yaxis)
    return key

"""The report of a risk model: how well it ranks, whether its probabilities hold, and whom to look at first."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure

from kernelcast.report import risk_charts
from kernelcast.report.canvas import Chart
from kernelcast.report.page import (
    MOST_ROWS,
    Card,
    Charts,
    Column,
    Page,
    Part,
    Section,
    Table,
    Verdict,
    figures,
    notes_section,
)
from kernelcast.report.rerun import File, call, rerun_section
from kernelcast.report.words import amount, counted, percent, relative, written
from kernelcast.risk.assessment import Assessment

_CHARTS = {
    "roc": risk_charts.roc,
    "calibration": risk_charts.calibration,
    "gains": risk_charts.gains,
    "cost": risk_charts.cost,
}
_RATES = {
    "positive_rate": "Positive",
    "flag_rate": "Flagged",
    "miss_rate": "Positives missed",
    "false_alarm_rate": "Negatives flagged",
}


def _figure(chart: Callable[[Assessment], Chart], assessment: Assessment) -> Figure:
    return chart(assessment).figure()


PLOTS: dict[str, Callable[[Assessment], Figure]] = {name: partial(_figure, c) for name, c in _CHARTS.items()}


def risk_report(a: Assessment) -> str:
    """The report as the text of an HTML file."""
    p = a.performance
    flagged, positives = p.caught + p.false_alarms, p.caught + p.missed
    caught, right = (percent(float(relative(p.caught, count))) for count in (positives, flagged))
    answer = (
        f"On {counted(len(a.outcome), 'case')} that it had not seen, the model flagged "
        f"{percent(flagged / len(a.outcome))} and so caught {caught} of those where {a.target} was {a.positive}."
        if flagged and positives
        else f"Of {counted(len(a.outcome), 'case')} that it had not seen, the model flagged {flagged:,}; "
        f"{a.target} was {a.positive} in {positives:,}."
    )
    cards = [
        Card("Positives caught", caught, f"{p.caught:,} of {positives:,}"),
        Card("Flags that were right", right, f"{percent(a.outcome.mean())} if picked at random"),
        Card("Ranking (AUC)", written(p.auc, ".3f"), "chance would be 0.5"),
        Card("Cost per case", amount(p.cost), f"{amount(_cost_without(a))} with no model"),
    ]
    measures = [Column(str(name), list(cells), "figure") for name, cells in a.summary.iloc[:, 1:].items()]
    return Page(
        "Risk",
        f"{a.target} = {a.positive}",
        f"{counted(a.cases, 'past case')}, {a.positives:,} of them positive · model {a.model}",
        answer,
        cards,
        [_verdict(a), a.rule, Charts([risk_charts.gains(a), risk_charts.cost(a)])],
        [
            Section("The riskiest cases", _top(a)),
            Section(
                "How far to trust it",
                [
                    a.held_out,
                    Charts([risk_charts.roc(a), risk_charts.calibration(a)]),
                    Table([Column("Measure", list(a.summary.iloc[:, 0])), *measures]),
                ],
            ),
            Section("What the scores rest on", _influence(a)),
            Section("By group", _groups(a)),
            notes_section(a.notes),
            _rerun(a),
        ],
    ).html()


def _cost_without(a: Assessment) -> float:
    """Of flagging every case or none, whichever is cheaper."""
    return float(min(np.mean(a.cost_miss * a.outcome), np.mean(a.cost_alarm * ~a.outcome)))


def _verdict(a: Assessment) -> Verdict:
    p, rival = a.performance, a.baseline
    if np.isnan(p.auc):
        return Verdict("Its ranking could not be tested.", "The held-out cases all had one outcome.", False)
    evidence = (
        f"Given one positive and one negative case, it scored the positive higher {p.auc:.0%} of the time"
    )
    if p.auc <= 0.5 or p.auc_low <= 0.5:
        return Verdict("It has not been shown to rank cases better than chance.", f"{evidence}.", False)
    if a.model == "logistic":
        return Verdict("It ranks cases better than chance.", f"{evidence}.", True)
    evidence += f": an AUC of {p.auc:.3f}, against {rival.auc:.3f} for a plain logistic model."
    if round(p.auc, 3) <= round(rival.auc, 3):
        return Verdict("It beat chance, but did not beat a logistic model.", evidence, False)
    if rival.auc < p.auc_low:
        return Verdict("It beat both chance and a logistic model.", evidence, True)
    return Verdict(
        "It beat chance, but its lead over a logistic model is within its margin of error.", evidence, True
    )


def _top(a: Assessment) -> list[Part]:
    top = a.top.head(MOST_ROWS)
    *ids, probability, flag = (cells for _, cells in top.iloc[:, :-3].items())
    reasons = ["; ".join(filter(None, row)) for row in top.iloc[:, -3:].fillna("").to_numpy()]
    columns = [
        *(Column(str(cells.name), list(cells), "text") for cells in ids),
        figures("Chance", probability, percent),
        Column("Flag", ["yes" if one else "no" for one in flag], "label"),
        Column("Why", reasons),
    ]
    return [
        f"The model flags {a.flagged:,} of the {counted(a.scored, 'case')} scored.",
        Table(columns, len(a.top)),
    ]


def _influence(a: Assessment) -> list[Part]:
    used = a.influence[a.influence["share"] > 0].head(12)
    said = "These columns move the scores most. They show what goes with the outcome, not what causes it."
    return (
        [said, Charts([risk_charts.influence(list(used["column"]), list(used["share"]))])]
        if len(used)
        else []
    )


def _groups(a: Assessment) -> list[Part]:
    parts: list[Part] = []
    for name, whole in () if a.groups is None else a.groups.groupby("column", sort=False):
        own = whole.nlargest(MOST_ROWS, "cases").sort_index()
        rates = [figures(head, own[rate], percent) for rate, head in _RATES.items()]
        columns = [Column(str(name), list(own["group"])), figures("Cases", own["cases"]), *rates]
        parts.append(Table(columns, len(whole)))
    return parts and ["Among the held-out cases. The rates of a small group are rough.", *parts]


def _rerun(a: Assessment) -> Section:
    python = [
        call("model = kc.RiskModel", **a.settings),
        call("model.fit", repr(File("data.csv"))),
        'model.report("report.html")',
    ]
    return rerun_section("risk", a.settings, python, "To rank new cases, add --score and their file.")

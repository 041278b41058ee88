"""All that is known of how good a risk model is: what its report and its plots show."""

from dataclasses import dataclass

import pandas as pd

from kernelcast.core.arrays import Bools, Floats
from kernelcast.risk.summary import Performance


@dataclass(frozen=True, eq=False)
class Assessment:
    """A fitted model's record on held-out cases, and the cases that it ranks highest."""

    target: str
    positive: str
    model: str
    cases: int  # with an outcome
    positives: int
    held_out: str  # a sentence: which cases were held out, and how
    rule: str  # a sentence: when a case is flagged, and why then
    threshold: float | None  # None where costs come from a column, so that each case has its own
    # One value for each held-out case. A case is flagged from probability cost_alarm / (cost_alarm + cost_miss).
    outcome: Bools
    probability: Floats
    baseline_probability: Floats
    cost_miss: Floats
    cost_alarm: Floats
    performance: Performance
    baseline: Performance  # the logistic model's
    summary: pd.DataFrame  # both as text: `measure`, then a column for each model
    groups: pd.DataFrame | None  # column, group, cases, positive_rate, flag_rate, miss_rate, false_alarm_rate
    influence: pd.DataFrame  # column, share: of the reasons' total size, largest first
    scored: int  # the cases that `top` was drawn from
    flagged: int  # of those
    top: pd.DataFrame  # the riskiest: their ids or `row`, probability, flag, reason_1 to reason_3
    notes: tuple[str, ...]
    settings: dict[str, object]  # the arguments of RiskModel that were set; the command has the same names

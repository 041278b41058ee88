"""All that is known of how good a risk model is: what its report and its plots show."""

from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats
from kernelcast.risk.columns import kind_of_column, read_numbers
from kernelcast.risk.fitted import Scored
from kernelcast.risk.labels import spelled
from kernelcast.risk.study import Study
from kernelcast.risk.summary import Performance, group_rates
from kernelcast.tables.cells import as_text

_MOST_GROUPS = 12
_BLANK = "(blank)"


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


def assess(study: Study, new: Scored | None, top: int, n_jobs: int | None) -> Assessment:
    """The study's record, with the `top` riskiest of the `new` cases or else of its own `watched` ones."""
    fitted, rows = study.fitted, study.judged
    scored, among = (study.scored, study.watched) if new is None else (new, np.ones(len(new.frame), bool))
    miss, alarm = fitted.costs.of(study.scored.frame)
    return Assessment(
        target=fitted.settings.target,
        positive=str(fitted.settings.positive),
        model=fitted.settings.model,
        cases=int(study.known.sum()),
        positives=int(study.y.sum()),
        held_out=fitted.held_out,
        rule=fitted.costs.rule,
        threshold=fitted.costs.threshold,
        outcome=study.y[rows],
        probability=study.scored.probability[rows],
        baseline_probability=study.baseline_probability,
        cost_miss=miss[rows],
        cost_alarm=alarm[rows],
        performance=fitted.performance,
        baseline=fitted.baseline,
        summary=fitted.summary(),
        groups=groups(study),
        influence=fitted.influences(),
        scored=int(among.sum()),
        flagged=int(scored.flag[among].sum()),
        top=scored.table(top, among, n_jobs),
        notes=fitted.notes + (() if new is None else new.notes),
        settings={
            name: list(value) if isinstance(value, tuple) else value
            for name, value in asdict(fitted.settings).items()
            if value not in (None, ())
        },
    )


def groups(study: Study) -> pd.DataFrame | None:
    """The held-out flag and error rates by each of the `group` columns, if any."""
    rows, tables = study.judged, {}
    for name in study.fitted.settings.group:
        group = _grouped(study.scored.frame[name].iloc[rows])
        tables[name] = group_rates(group, study.y[rows], study.scored.flag[rows])
    return pd.concat(tables, names=["column"]).reset_index(level=0).reset_index(drop=True) if tables else None


def _grouped(cells: pd.Series) -> pd.Categorical:
    """Each value as a group or, for a number of many values, each fifth of the cases."""
    if kind_of_column(cells) != "number":
        codes, texts = spelled(cells)
        return pd.Categorical(texts.where(texts != "", _BLANK)[codes])
    x = pd.Series(read_numbers(cells))
    bands = x if x.nunique() <= _MOST_GROUPS else (x.rank() * 5 - 1) // x.count()
    ends = x.groupby(bands).agg(["min", "max"])
    names = [" to ".join(dict.fromkeys(map(as_text, pair))) for pair in ends.to_numpy()]
    return pd.Categorical.from_codes(ends.index.get_indexer(bands) % (len(names) + 1), [*names, _BLANK])

"""How well probabilities and flags did on held-out cases. A measure with no denominator is NaN."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored

Counts = Floats | Ints


@stored("risk-performance")
class Performance:
    """One model's measures. `auc_low` to `auc_high` is a 95% interval; `cost` is the mean over the cases."""

    auc: float
    auc_low: float
    auc_high: float
    average_precision: float
    brier: float
    accuracy: float
    caught: int
    missed: int
    false_alarms: int
    cleared: int
    cost: float


def measure(
    y: Bools, probability: Floats, flag: Bools, miss: Floats, alarm: Floats, widening: float
) -> Performance:
    """The measures of `probability` and `flag` against the outcomes y, at each case's two costs.

    `widening` multiplies the AUC's standard error.
    """
    _, level = np.unique(probability, return_inverse=True)
    positives, negatives = np.bincount(level, y), np.bincount(level, ~y)
    area, error = auc(positives, negatives)
    return Performance(
        area,
        *_interval(area, widening * error, rarer=min(y.sum(), (~y).sum())),
        average_precision=_average_precision(positives, negatives),
        brier=float(np.mean((probability - y) ** 2)),
        accuracy=float(np.mean(flag == y)),
        caught=int(np.sum(flag & y)),
        missed=int(np.sum(~flag & y)),
        false_alarms=int(np.sum(flag & ~y)),
        cleared=int(np.sum(~flag & ~y)),
        cost=float(np.mean(miss * (y & ~flag) + alarm * (flag & ~y))),
    )


def auc(positives: Counts, negatives: Counts) -> tuple[float, float]:
    """The AUC and DeLong's standard error, from the counts of each class at each score, lowest first."""
    p, q = positives.sum(), negatives.sum()
    if not p or not q:
        return np.nan, np.nan
    beats = (np.cumsum(negatives) - negatives / 2) / q
    beaten = 1 - (np.cumsum(positives) - positives / 2) / p
    area = positives @ beats / p
    if min(p, q) < 2:
        return float(area), np.nan
    variance = positives @ (beats - area) ** 2 / (p * (p - 1))
    variance += negatives @ (beaten - area) ** 2 / (q * (q - 1))
    return float(area), float(np.sqrt(variance))


def _interval(area: float, error: float, rarer: int) -> tuple[float, float]:
    """Symmetric in log odds, so that it stays between 0 and 1.

    A perfect ranking shows no error. It is bounded as a rate is by `rarer` successes in a row.
    """
    if min(area, 1 - area) < 1e-12:
        bound = float(0.025 ** (1 / rarer))
        return (bound, 1.0) if area > 0.5 else (0.0, 1 - bound)
    factor = np.exp(1.96 * error / (area * (1 - area)))
    return float(area / (area + (1 - area) * factor)), float(area / (area + (1 - area) / factor))


def _average_precision(positives: Counts, negatives: Counts) -> float:
    if not positives.any():
        return np.nan
    precision = np.cumsum(positives[::-1]) / np.cumsum((positives + negatives)[::-1])
    return float(precision @ positives[::-1] / positives.sum())


def summary_table(models: Mapping[str, Performance]) -> pd.DataFrame:
    """The measures as text, a column for each model."""
    columns = {name: _spelled(performance) for name, performance in models.items()}
    return pd.DataFrame(columns).rename_axis("measure").reset_index()


def _spelled(p: Performance) -> dict[str, str]:
    texts = {
        "AUC": f"{p.auc:.3f}",
        "AUC, 95% interval": f"{p.auc_low:.3f} to {p.auc_high:.3f}",
        "Average precision": f"{p.average_precision:.3f}",
        "Brier score": f"{p.brier:.4f}",
        "Accuracy": f"{p.accuracy:.1%}",
        "Positives flagged": f"{p.caught:,}",
        "Positives missed": f"{p.missed:,}",
        "False alarms": f"{p.false_alarms:,}",
        "Negatives cleared": f"{p.cleared:,}",
        "Cost per case": f"{p.cost:,.2f}" if p.cost >= 10 else f"{p.cost:.3g}",
    }
    return {name: "undefined" if "nan" in text else text for name, text in texts.items()}


def group_rates(group: pd.Categorical, y: Bools, flag: Bools) -> pd.DataFrame:
    """For each group, the shares that are positive and flagged, of positives missed and of negatives flagged."""
    cases = pd.DataFrame(
        {
            "positive_rate": y,
            "flag_rate": flag,
            "miss_rate": np.where(y, ~flag, np.nan),
            "false_alarm_rate": np.where(y, np.nan, flag),
        }
    ).groupby(group, observed=True)
    rates = cases.mean()
    rates.insert(0, "cases", cases.size())
    return rates.set_axis(rates.index.astype(str)).rename_axis("group").reset_index()


def percent_table(rates: pd.DataFrame) -> pd.DataFrame:
    """Group rates with each share as text."""
    shares = rates.select_dtypes(float)
    return rates.assign(**shares.map(lambda share: "undefined" if np.isnan(share) else f"{share:.1%}"))

"""Seeded synthetic panels of any size."""

import numpy as np
import pandas as pd


def monthly_panel(series: int, months: int, first: int = 0) -> pd.DataFrame:
    """Series numbered from `first`, each with its own size, drift, wandering level, season and noise."""
    rng = np.random.default_rng(first)
    level = rng.normal(rng.normal(0.002, 0.003, (series, 1)), 0.015, (series, months)).cumsum(axis=1)
    season = rng.normal(0, rng.uniform(0, 0.2, (series, 1)), (series, 12))[:, np.arange(months) % 12]
    noise = rng.normal(0, rng.uniform(0.02, 0.15, (series, 1)), (series, months))
    return pd.DataFrame(
        {
            "unique_id": np.repeat(first + np.arange(series), months),
            "ds": np.tile(pd.date_range(end="2024-12-01", periods=months, freq="MS"), series),
            "y": np.exp(rng.uniform(3, 8, (series, 1)) + level + season + noise).ravel(),
        }
    )

"""How the target has grown with each driver: buoyancy as observed, and elasticity net of measures.

Each is the slope b of log growth over a season, y = b x, one driver at a time, with a Newey-West error.
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from kernelcast.core.arrays import Floats
from kernelcast.core.errors import InputError
from kernelcast.planning.result import Result


def elasticity_table(result: Result) -> pd.DataFrame:
    """A row for each series and each driver that is a positive number."""
    tables = []
    for run, block in zip(result.runs, result.blocks, strict=False):
        rows, panel, count = run.history.rows, run.sight.grid.panel, len(block.keys)
        earlier = rows.find(rows.owners, rows.positions - panel.season)
        inside = ~np.isnan(run.sight.grid.rows().values_at(rows.owners, rows.positions))  # not ignored
        targets = {"buoyancy": rows.values, "elasticity": run.sight.history.rows.values}
        growth = {
            name: _growth(np.where(inside, values, np.nan), earlier) for name, values in targets.items()
        }
        for kind, cells in zip(run.history.inputs, rows.drivers.T, strict=True):
            if kind.levels is not None or (cells <= 0).any():
                continue
            columns: dict[str, object] = {"driver": str(kind.name)}
            for name, y in growth.items():
                slope, error, freedom = _slopes(
                    rows.owners, _growth(cells, earlier), y, count, panel.season + 1
                )
                columns[name] = slope
                for level in result.levels:
                    half = stdtrit(freedom, (1 + level / 100) / 2) * error
                    columns |= {f"{name}-lo-{level:g}": slope - half, f"{name}-hi-{level:g}": slope + half}
            tables.append(result.table(block, "", np.arange(count), None, columns))
    if not tables:
        raise InputError(
            "Buoyancy and elasticity need a driver that is a positive number, such as GDP or a price."
        )
    return pd.concat(tables, ignore_index=True)


def _growth(values: Floats, earlier: np.ndarray) -> Floats:
    logs = np.log(np.where(values > 0, values, np.nan))
    return np.where(earlier >= 0, logs - logs[earlier], np.nan)


def _slopes(owners: np.ndarray, x: Floats, y: Floats, count: int, lags: int) -> tuple[Floats, Floats, Floats]:
    """Each series' slope, its standard error and the degrees of freedom."""
    use = ~np.isnan(x + y)
    owners, x, y = owners[use], x[use], y[use]
    n, xx = np.bincount(owners, minlength=count), np.bincount(owners, x * x, count)
    xx = np.where((xx > 0) & (n > 2), xx, np.nan)
    slope = np.bincount(owners, x * y, count) / xx
    score = x * (y - slope[owners] * x)
    variance: Floats = np.bincount(owners, score**2, count).astype(float)
    for k in range(1, lags):
        products = score[k:] * score[:-k] * (owners[k:] == owners[:-k])
        variance += 2 * (1 - k / lags) * np.bincount(owners[k:], np.nan_to_num(products), count)
    error = np.sqrt(np.maximum(variance, 0) * n / np.maximum(n - 1, 1)) / xx
    return slope, error, np.maximum(n / (lags - 1) - 1, 1)

"""Grey models: a first-order differential equation fitted to a series' running sum.

With s the running sum of x and z_k = (s_k + s_(k-1)) / 2, least squares fits x_k = -a z_k + D_k. In GM(1,1),
D is a constant b. In GM(1,N), D_k = sum_j b_j s_(j,k) over the drivers' running sums.
"""

import numpy as np
from scipy.special import exprel

from kernelcast.core.arrays import Bools, Floats
from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.notes import note
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Model, Prediction, Task
from kernelcast.forecast.panel import Panel


def grey_coefficients(x: Floats, forcing: Floats) -> tuple[Floats, Floats]:
    """a and b for series x of (series, period), where D = forcing . b, of (series, period, term)."""
    s = x.cumsum(axis=1)
    design = np.concatenate([(x / 2 - s)[..., None], forcing], axis=2)[:, 1:]
    size = np.abs(design).max(axis=1)
    coefficients = (np.linalg.pinv(design / size[:, None]) @ x[:, 1:, None])[..., 0] / size
    return coefficients[:, 0], coefficients[:, 1:]


def grey_response(x: Floats, forcing: Floats) -> Floats:
    """The fitted values, then a forecast for each period that `forcing` has beyond x.

    They are the differences of s^_k = (x_1 - D_k / a) exp(-a k) + D_k / a, for k from 0.
    Here a may be 0.
    """
    a, b = grey_coefficients(x, forcing[:, : x.shape[1]])
    k = np.arange(forcing.shape[1])
    drive, exponent = (forcing @ b[..., None])[..., 0], -a[:, None] * k
    return np.diff(x[:, :1] * np.exp(exponent) + drive * k * exprel(exponent), axis=1, prepend=0)


def grey_steps(x: Floats, forcing: Floats) -> Floats:
    """Forecasts by the fitted equation, x_k = (D_k - a s_(k-1)) / (1 + a / 2), from the last real sum."""
    n = x.shape[1]
    a, b = grey_coefficients(x, forcing[:, :n])
    values, s = (forcing[:, n:] @ b[..., None])[..., 0], x.sum(axis=1)
    for step in values.T:
        step[:] = (step - a * s) / (1 + a / 2)
        s += step
    return values


def _forecast(x: Floats, drivers: Floats) -> Floats:
    """The response, or NaN where it is not positive.

    GM(1,N)'s treats D as constant and can run away. Where it does, exact steps are taken; and where those run
    away too, there is no forecast.
    """
    n, has_drivers = x.shape[1], drivers.shape[2] > 0
    forcing = drivers.cumsum(axis=1) if has_drivers else np.ones((*drivers.shape[:2], 1))
    values = grey_response(x, forcing)[:, n:]
    advice = f"Grey models suit short histories: see {option('since')}."
    if has_drivers and (lost := _runs_away(x, values)).any():
        note(f"GM(1,N)'s formula runs away, so its equation is solved step by step. {advice}", warning=True)
        values[lost] = grey_steps(x[lost], forcing[lost])
    failed = _runs_away(x, values) if has_drivers else ~(values.min(axis=1) > 0)
    if failed.any():
        note(f"The grey model gives no usable forecast, so a naive one stands in. {advice}", warning=True)
    return np.where(failed[:, None], np.nan, values)


def _runs_away(x: Floats, values: Floats) -> Bools:
    """Whether a forecast is not positive, or changes in one period over twice as fast as its history ever did."""
    past, ahead = (np.abs(np.diff(np.log(path))).max(axis=1) for path in (x, np.hstack([x[:, -1:], values])))
    return ~(ahead <= 2 * past + 1e-9)


@stored("grey")
class Grey:
    """GM(1,N) if the panel has drivers, else GM(1,1). Each series is fitted when it is forecast."""

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        values = np.full(future.shape[:2], np.nan)
        usable = _positive(panel) & (panel.lengths >= max(4, len(panel.columns) + 2))
        for n in np.unique(panel.lengths[usable]):
            which = np.flatnonzero(usable & (panel.lengths == n))
            rows = panel.offsets[which, None] + np.arange(n)
            with np.errstate(all="ignore"):
                values[which] = _forecast(panel.filled[rows], np.hstack([panel.drivers[rows], future[which]]))
        values[~np.isfinite(values).all(axis=1)] = np.nan
        return Prediction(values, values)


def _positive(panel: Panel) -> Bools:
    """For each series, whether its values and its drivers are all above zero."""
    lowest = np.minimum(panel.filled, panel.drivers.min(axis=1, initial=np.inf))
    return np.minimum.reduceat(lowest, panel.offsets[:-1]) > 0


def _fit(panel: Panel, task: Task) -> Grey:
    positive = _positive(panel)
    if not positive.all():
        drivers = {
            c.name: None for c, low in zip(panel.columns, panel.drivers.min(axis=0), strict=True) if low <= 0
        }
        culprits = ["the target"] * bool(panel.filled.min() <= 0) + [f"the driver {name}" for name in drivers]
        cause = (
            f"A grey model needs positive data, and there are zero or negative values in {listing(culprits)}."
        )
        if not positive.any():
            raise InputError(f"{cause} Choose another model, such as auto.")
        note(f"{cause} So it does not forecast {np.sum(~positive):,} of the series.", warning=True)
    return Grey()


GM11 = Model(_fit)
GM1N = Model(_fit, drivers="needed")

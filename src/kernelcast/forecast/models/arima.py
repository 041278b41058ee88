"""Regression on the drivers with seasonally adjusted ARIMA errors, whose orders Box-Jenkins' steps find."""

import numpy as np

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.jit import jit
from kernelcast.core.notes import note
from kernelcast.core.progress import task
from kernelcast.core.stored import stored
from kernelcast.forecast.model import Model, Prediction, Task
from kernelcast.forecast.models.remainder import LEAST_ROWS, remainder
from kernelcast.forecast.panel import Panel


@stored("arima")
class Arima:
    """Each series' order and coefficients. Its mean, season and drivers' effects follow its history."""

    series: Ints  # sorted
    differences: Ints
    has_mean: Bools
    terms: Floats  # (series, 4): ar_1, ar_2, ma_1, ma_2

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        rest = remainder(panel, future)
        at = np.minimum(np.searchsorted(self.series, panel.series), len(self.series) - 1)
        differences, has_mean, terms = self.differences[at], self.has_mean[at], self.terms[at]
        new = np.flatnonzero(self.series[at] != panel.series)
        if len(new):
            differences[new], has_mean[new], terms[new], _ = _identify(rest.panel, new)
        path, variance = np.zeros((2, *future.shape[:2]))
        _forecast(rest.panel.values, rest.panel.offsets, differences, has_mean, terms, path, variance)
        skew = np.where(rest.logged[:, None], np.minimum(variance, 1) / 2, 0)
        return Prediction(rest.restore(path + skew), rest.restore(path))


def _fit(panel: Panel, task: Task) -> Arima:
    order = np.argsort(panel.series)
    rest = remainder(panel, np.zeros((len(panel), 0, len(panel.columns))))
    differences, has_mean, terms, white = _identify(rest.panel, order)
    if len(panel) == 1:
        p, q = (len(np.trim_zeros(part, "b")) for part in terms.reshape(2, 2))
        drift = " with drift" if has_mean[0] and differences[0] else ""
        note(f"The Box-Jenkins steps chose ARIMA({p},{differences[0]},{q}){drift}.")
    if not white.all():
        note(
            f"For {np.sum(~white):,} series no ARIMA order passed the Ljung-Box test; the least AIC decided."
        )
    return Arima(panel.series[order], differences, has_mean, terms)


def _identify(panel: Panel, which: Ints) -> tuple[Ints, Bools, Floats, Bools]:
    from kernelcast.forecast.models.box_jenkins import identify  # statsmodels is slow to import

    differences, terms = np.zeros(len(which), np.int64), np.zeros((len(which), 4))
    has_mean, white = np.ones((2, len(which)), bool)
    with task("Identifying ARIMA orders", len(which)) as advance:
        for k, i in enumerate(which):
            if panel.lengths[i] >= LEAST_ROWS:
                differences[k], has_mean[k], terms[k], white[k] = identify(panel.values[panel.rows(i)])
            advance(1)
    return differences, has_mean, terms, white


@jit
def _forecast(
    y: Floats,
    offsets: Ints,
    differences: Ints,
    has_mean: Bools,
    terms: Floats,
    path: Floats,
    variance: Floats,
) -> None:
    """Run the recursion through each series and on. The variance sums the squared responses to one error."""
    horizon = path.shape[1]
    for i in range(len(path)):
        w, d = y[offsets[i] : offsets[i + 1]].copy(), differences[i]
        n = len(w)
        if n <= d:
            continue
        ends, echoes = (
            np.zeros(2),
            np.zeros(2),
        )  # the last value, and last response, at each order of difference
        for k in range(d):
            ends[k] = w[n - 1]
            for t in range(n - 1, k, -1):
                w[t] -= w[t - 1]
        mean = 0.0
        if has_mean[i]:
            for t in range(d, n):
                mean += w[t] / (n - d)
        a1, a2, m1, m2 = terms[i, 0], terms[i, 1], terms[i, 2], terms[i, 3]
        w1 = w2 = e1 = e2 = noise = 0.0
        for t in range(d, n):
            e1, e2 = w[t] - mean - (a1 * w1 + a2 * w2 + m1 * e1 + m2 * e2), e1
            w1, w2 = w[t] - mean, w1
            noise += e1 * e1 / (n - d)
        r1 = r2 = total = 0.0
        for h in range(horizon):
            w1, w2, e1, e2 = a1 * w1 + a2 * w2 + m1 * e1 + m2 * e2, w1, 0.0, e1
            r1, r2 = a1 * r1 + a2 * r2 + (h == 0) + m1 * (h == 1) + m2 * (h == 2), r1
            value, response = w1 + mean, r1
            for k in range(d - 1, -1, -1):
                ends[k] += value
                echoes[k] += response
                value, response = ends[k], echoes[k]
            total += noise * response * response
            path[i, h], variance[i, h] = value, total


ARIMA = Model(_fit, drivers="optional", signs=True, pooled=False)

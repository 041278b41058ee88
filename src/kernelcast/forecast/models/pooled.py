"""The forecaster for series without drivers: each series' backbone, corrected by one network for the whole panel.

The network learns from the panel as it stood at earlier origins. Each is forecast exactly as the present is, from
nothing but its own past, so the errors that it learns to foretell are real ones.
"""

from dataclasses import fields

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.core.threads import single_blas, thread_map
from kernelcast.forecast.guard import pieces
from kernelcast.forecast.model import Prediction, Task
from kernelcast.forecast.models.backbone import Backbone, backbone
from kernelcast.forecast.models.blend import root, square
from kernelcast.forecast.models.intermittent import Credibility, Demand
from kernelcast.forecast.models.outliers import tamed
from kernelcast.forecast.models.seasonal import rows_to_see
from kernelcast.forecast.panel import Panel
from kernelcast.training.correction import Correction, Corrector

_FEWEST_ROWS = 4  # of a series that is forecast
_LEAST_ROWS = 5  # of a series that teaches the network or is corrected by it
_MOST_SERIES = 5_000  # that origins are drawn from
_BLOCK = 100_000  # the work, in rows, that one thread takes at a time
_WORK = (300_000, 1_000_000)  # the least and the most, in rows, that is spent on earlier origins
_DOUBT = 35  # the independent origins that the belief in the backbone is worth


@stored("pooled-lessons")
class Lessons:
    """What the earlier origins taught."""

    centre: Floats  # the mean of the network's inputs
    path: Correction  # of the backbone's median, in its units
    mean: Correction  # of its mean, likewise
    gain: float  # what those two are multiplied by
    spread: Correction  # of the logarithm of the backbone's spread
    credibility: Credibility  # of the means of intermittent series


@stored("pooled")
class Pooled:
    """The fitted model. With no `lessons`, as when history is very short, it is the backbone alone."""

    lessons: Lessons | None

    def predict(self, panel: Panel, future: Floats, n_jobs: int | None) -> Prediction:
        horizon = future.shape[1]
        out = np.empty((3, len(panel), horizon))

        def fill(which: Ints) -> None:
            out[:, which] = self._forecast(_latest(panel, which), horizon)

        thread_map(fill, _blocks(panel, panel.lengths, horizon), n_jobs)
        return Prediction(out[0], out[1], out[2])

    def _forecast(self, panel: Panel, horizon: int) -> tuple[Floats, Floats, Floats]:
        """The mean, the median and the spread."""
        base = backbone(panel, horizon)
        path, mean, spread, sales = base.path, base.mean, base.spread, Demand(*base.sales.T)
        if lessons := self.lessons:
            seen = _seen(base, lessons.centre)
            gain = (panel.lengths[:, None] >= _LEAST_ROWS) * lessons.gain * base.unit
            to_median, to_mean = (
                gain * one.predict(base.rivals, *seen) for one in (lessons.path, lessons.mean)
            )
            # Skew in noise recurs. In lasting errors it comes of a few booms, which are not to be counted on.
            path, mean = path + to_median, mean + to_median + base.noisy * (to_mean - to_median)
            spread = spread * np.exp(lessons.spread.predict(base.omens, *seen))
            sales = lessons.credibility.apply(sales)
        mean = base.size * (square(mean) + base.surplus)
        spread = np.abs(base.size) * spread * (2 * np.abs(path) + spread)
        mean += base.sparse * (sales.mean[:, None] - mean)
        spread += base.sparse * (sales.spread[:, None] - spread)
        mean[panel.lengths < _FEWEST_ROWS] = np.nan
        return mean, base.size * square(path), spread


def fit_pooled(panel: Panel, task: Task, trust: float) -> Pooled:
    """`trust` is the weight of the corrected forecast against the backbone's."""
    rng = np.random.default_rng(task.seed)
    if len(panel) > _MOST_SERIES:
        panel = panel.take(np.sort(rng.choice(len(panel), _MOST_SERIES, replace=False)))
    which, backs, overlap = _origins(panel, task.horizon, rng)
    if not len(which):
        return Pooled(None)
    parts = thread_map(
        lambda block: backbone(_latest(panel, which[block], backs[block]), task.horizon),
        _blocks(panel, panel.lengths[which] - backs, task.horizon),
        task.n_jobs,
    )
    base = Backbone(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Backbone)))
    actual = _followed(panel, which, backs, task.horizon) / np.where(base.size == 0, np.nan, base.size)
    actual[base.unit[:, 0] < 1e-7] = np.nan  # an exact forecast has nothing to teach
    if np.isnan(actual).all():
        return Pooled(None)
    penalty = _DOUBT * overlap + len(which) / 500  # series share their shocks, so no number of them is proof
    with single_blas():
        return Pooled(_learn(base, actual, penalty, trust, rng, task.n_jobs))


def _learn(
    base: Backbone, actual: Floats, penalty: float, trust: float, rng: np.random.Generator, n_jobs: int | None
) -> Lessons:
    """The median by Huber's loss, the mean by a wide one, and the spread by the Gamma loss."""
    known = ~np.isnan(actual)
    taught = np.asarray(known.any(axis=1), np.float32)
    centre = base.inputs[known.any(axis=1)].mean(axis=0)
    corrector = Corrector(*_seen(base, centre), taught, rng, n_jobs)
    roots = root(actual)

    def errors(forecast: Floats, unit: Floats) -> Floats:
        return np.where(known, (roots - forecast) / unit, 0).astype(np.float32)

    usual = float(np.minimum(np.abs(errors(base.path, base.unit)[known]), 5).mean()) + 1e-3
    z, w = errors(base.path, usual * base.unit), errors(base.mean, usual * base.unit)
    median, shift = corrector.fit(base.rivals, lambda c: 1.6 * np.clip(z - c, -0.4, 0.4), known, penalty)
    mean, _ = corrector.fit(base.rivals, lambda c: np.clip(w - c, -3, 3), known, penalty)
    miss = np.abs(errors(base.path + trust * usual * base.unit * shift, base.spread))
    spread, _ = corrector.fit(base.omens, lambda c: np.minimum(miss * np.exp(-c), 4) - 1, known, 3 * penalty)

    followed = np.nansum(actual * base.size, axis=1) / np.maximum(known.sum(axis=1), 1)
    weights = base.sparse[:, 0] * known.mean(axis=1)
    credibility = Credibility.learn(Demand(*base.sales.T), followed, weights, penalty)
    return Lessons(centre, median, mean, trust * usual, spread, credibility)


def _seen(base: Backbone, centre: Floats) -> tuple[Floats, Floats]:
    """The gates and the network's inputs."""
    x = base.inputs - centre
    traits = 0.8 * np.tanh(x[:, : base.traits.shape[1]] / 2)
    return np.hstack([np.ones_like(x[:, :1]), traits]), x


def _origins(panel: Panel, horizon: int, rng: np.random.Generator) -> tuple[Ints, Ints, float]:
    """Earlier origins as (series, periods back), recent ones more often, and how many of them tell the same story.

    Their work is a multiple of the panel's own, within fixed bounds.
    """
    lengths = panel.lengths[panel.owners]
    backs = (panel.offsets[1:] - 1)[panel.owners] - np.arange(len(panel.values))
    seasonal = rows_to_see(panel.season)  # before it, a longer series was forecast in another way
    least = np.maximum(np.where(lengths >= seasonal, seasonal, 0), np.maximum(lengths // 4, _LEAST_ROWS))
    rows = np.flatnonzero((backs > 0) & (lengths - backs >= least) & ~np.isnan(panel.values))
    if not len(rows):
        return rows, rows, 1.0
    work = _work(panel, (lengths - backs)[rows], horizon).mean()
    count = min(len(rows), max(20, int(np.clip(15 * len(panel.values), *_WORK) / work)))
    waits = rng.exponential(size=len(rows)) * (1 + backs[rows] / horizon) ** 0.7
    chosen = np.sort(rows[np.argpartition(waits, count - 1)[:count]])
    return panel.owners[chosen], backs[chosen], max(1.0, horizon / 2 * count / len(rows))


def _followed(panel: Panel, which: Ints, backs: Ints, horizon: int) -> Floats:
    """(origin, step): the values that came next, tamed, and NaN where they are unknown."""
    values = np.where(np.isnan(panel.values), np.nan, tamed(panel))
    ahead = np.arange(horizon) - backs[:, None]
    return np.where(ahead < 0, values[panel.offsets[which + 1, None] + np.minimum(ahead, -1)], np.nan)


def _memory(panel: Panel) -> int:
    """The rows of a series that its backbone reads."""
    return max(200, 5 * max(panel.seasons, default=1))


def _latest(panel: Panel, which: Ints, backs: Ints | int = 0) -> Panel:
    series, again = np.unique(which, return_inverse=True)
    return panel.take(series).take(again, backs, _memory(panel))


def _work(panel: Panel, lengths: Ints, horizon: int) -> Ints:
    """What a backbone costs, in rows."""
    return np.minimum(lengths, _memory(panel)) + 2 * horizon + 10


def _blocks(panel: Panel, lengths: Ints, horizon: int) -> list[Ints]:
    return pieces(_work(panel, lengths, horizon), _BLOCK)

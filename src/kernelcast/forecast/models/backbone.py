"""What each series says of its own future, and how it describes itself to the pooled network.

Everything here comes from one series alone and is free of its units. Forecasts are of root(y / size).
"""

from dataclasses import dataclass

import numpy as np

from kernelcast.core.arrays import Floats
from kernelcast.forecast.models.blend import TINY, Blend, blend, root
from kernelcast.forecast.models.intermittent import demand
from kernelcast.forecast.models.outliers import recurring, tamed
from kernelcast.forecast.models.smoothing import slopes
from kernelcast.forecast.models.tails import cycles, recent, spans
from kernelcast.forecast.panel import Panel

_LAGS = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18, 24, 36, 54, 84, 168])
_FAR = 2.5  # units from the path, at which a rival is held


@dataclass(frozen=True)
class Backbone:
    """First guesses, and the terms and inputs from which the network corrects them."""

    size: Floats  # (series, 1): the mean absolute value, negative for a series that mostly is
    path: Floats  # (series, step): the median
    mean: Floats  # (series, step): the mean of the roots, if the series is not intermittent
    surplus: Floats  # (series, step): the mean of the values, less square(mean)
    noisy: Floats  # (series, 1): 1 if its errors pass, 0 if they last
    unit: Floats  # (series, step): in which the path is corrected
    spread: Floats  # (series, step): the mean size of the errors
    sparse: Floats  # (series, 1): how far it is taken as intermittent, from 0 to 1
    sales: Floats  # (series, 3): the fields of its `Demand` if it is intermittent, in its own units
    rivals: Floats  # (series, rival, step): other forecasts less the path, in units
    omens: Floats  # (series, omen, step): logarithms of what goes with large errors
    traits: Floats  # (series, trait): what kind of series it is
    inputs: Floats  # (series, input): the traits, the latest values and the rivals


def backbone(panel: Panel, horizon: int) -> Backbone:
    """Of each series without its wild periods. One that is zero often, and in no season, is taken as intermittent."""
    y, offsets = tamed(panel), panel.offsets
    size = np.add.reduceat(np.abs(y), offsets[:-1]) / panel.lengths
    size = np.copysign(size, np.add.reduceat(y, offsets[:-1]))
    divisor = np.where(size == 0, 1, size)
    wild = recurring(panel.filled - y, offsets) / divisor
    y /= np.repeat(divisor, panel.lengths)
    mix, sales = blend(panel, y, horizon), demand(y, offsets)
    view = _View(panel, root(y), mix, horizon)

    zeros = recent((y == 0).astype(float), offsets, 60.0)
    sparse = (
        np.interp(zeros, (0.2, 0.35), (0, 1)) * np.interp(mix.adjusted.strength, (0.6, 0.8), (1, 0))[:, None]
    )
    dense = mix.path
    path = dense + sparse * (root(sales.median)[:, None] - dense)
    surplus = view.variance * np.clip(dense / view.scale, 0, 1)
    surplus += wild[:, None] * (dense**2 + surplus)

    unit = view.scale * view.growth
    others = _stack([*view.rivals(), root(sales.mean)[:, None]])
    rivals = np.clip((np.hstack([mix.members, others]) - path[:, None]) / unit[:, None], -_FAR, _FAR)
    omens, exponents = view.omens(path, unit, rivals[:, : mix.members.shape[1]])
    traits = np.hstack([*view.traits(), 4 * zeros], dtype=np.float32)
    window = np.clip((view.window - view.flat[:, :1]) / unit.mean(axis=1, keepdims=True), -50, 50)
    inputs = np.hstack([traits, np.arcsinh(window) / 2, np.arcsinh(rivals.mean(axis=2))], dtype=np.float32)
    return Backbone(
        size=size[:, None],
        path=path,
        mean=dense,
        surplus=surplus,
        noisy=np.clip(1.3 - 1.5 * mix.damped.alpha[:, None], 0, 1),
        unit=unit,
        spread=unit * np.exp(exponents @ omens),
        sparse=sparse,
        sales=np.column_stack([sales.chance, sales.mean * size, sales.age]),
        rivals=rivals.astype(np.float32),
        omens=omens,
        traits=traits,
        inputs=inputs,
    )


class _View:
    """A panel's roots seen through their blend. What holds one number a series has the shape (series, 1)."""

    def __init__(self, panel: Panel, roots: Floats, mix: Blend, horizon: int) -> None:
        self.panel, self.roots, self.mix, self.horizon = panel, roots, mix, horizon
        self.steps = np.arange(1, horizon + 1)
        self.misses = np.abs(mix.damped.errors)
        self.lately, self.usually = (recent(self.misses, panel.offsets, life) for life in (3.0, 60.0))
        self.scale = np.sqrt(mix.miss * (mix.miss + mix.change / 2))  # vanishes if a member is exact
        self.growth = np.sqrt(1 + (self.steps - 1) * (0.05 + mix.damped.alpha[:, None] ** 2))
        self.flat = (mix.theta.path + mix.damped.path) / 2  # a forecast with no season
        self.level = np.abs(self.flat[:, :1]) + self.scale
        self.window = spans(mix.adjusted.values, panel.offsets, _LAGS)
        self.cycles = cycles(panel, roots, panel.season, 5, horizon)
        self.typical = np.sort(self.cycles, axis=0)[2]

    @property
    def variance(self) -> Floats:
        """Of the blend's one-step errors: what the mean of a square has over the square of the mean."""
        shape = recent(self.misses**2, self.panel.offsets, 60.0) / (self.usually + TINY) ** 2
        return shape * np.minimum(self.mix.miss, self.usually) ** 2

    def rivals(self) -> list[Floats]:
        """Plain forecasts, each of which suits some kind of series."""
        panel, adjusted, last = self.panel, self.mix.adjusted, self.cycles[0]
        longest = max(panel.seasons, default=1)
        long_cycle = cycles(panel, self.roots, longest, 1, self.horizon)[0]
        return [
            adjusted.restore(self.window[:, :1]),
            adjusted.restore(self.mix.theta.path[:, :1]),
            adjusted.restore(spans(adjusted.values, panel.offsets, np.array([0, max(3 * panel.season, 12)]))),
            last,
            self.typical,
            np.where(panel.lengths[:, None] >= longest, long_cycle, last),
            self.flat,
            self.flat + last - spans(self.roots, panel.offsets, np.array([0, panel.season])),
        ]

    def traits(self) -> list[Floats]:
        """Each is scaled to vary by about 1 from one series to another."""
        mix, offsets = self.mix, self.panel.offsets
        slope = slopes(mix.adjusted.values, offsets)[:, None] / self.scale
        skew = recent(mix.damped.errors * self.misses, offsets, 60.0) / (self.usually + self.scale) ** 2
        return [
            4 * mix.damped.alpha[:, None],
            4 * mix.adjusted.strength[:, None],
            4 * mix.weights[:, :2].sum(axis=1, keepdims=True),  # Theta's weight
            1.4 * np.log(np.maximum(self.scale / self.level, 1e-3)),
            1.4 * np.log(self.panel.lengths[:, None]),
            2 * (self._log(self.lately) - self._log(self.usually)),
            2 * self._log(mix.change),
            2 * np.arcsinh(2 * np.clip(slope, -20, 20)),
            np.arcsinh(4 * skew),
        ]

    def omens(self, path: Floats, unit: Floats, members: Floats) -> tuple[Floats, Floats]:
        """The omens, and the power of each in the first guess at the spread."""
        in_phase = cycles(self.panel, self.misses, self.panel.season, 4, self.horizon).mean(axis=0)
        # A season from few cycles has been fitted to some of the noise, so past errors look too small.
        fitted = (self.mix.adjusted.strength * self.panel.season / self.panel.lengths)[:, None]
        omens = [
            (0.0, np.ones((1, 1))),
            (0.1, self._log(self.lately)),
            (0.0, self._log(self.usually)),
            (0.8, fitted),
            (0.05, self._log(self.mix.change)),
            (0.1, self._log(in_phase)),
            (0.1, self._log(np.abs(self.cycles - self.typical).mean(axis=0))),
            (-0.2, np.log(self.growth)),
            (0.1, np.log(self.steps) - np.log(self.steps).mean()),
            (0.15, np.log(3 * np.abs(members).mean(axis=1) + 0.6)),
            (0.15, np.log(np.minimum(np.abs(self.cycles[0] - path) / unit, _FAR) + 0.5)),
            (0.2, np.clip(np.log((np.abs(path) + self.scale) / self.level), -3, 3)),
        ]
        return _stack([omen for _, omen in omens]).astype(np.float32), np.array([power for power, _ in omens])

    def _log(self, size: Floats) -> Floats:
        return np.log(np.minimum(size / self.scale, 50) + 0.2)


def _stack(terms: list[Floats]) -> Floats:
    """(series, term, step), from terms that may be the same for every series or every step."""
    return np.stack(np.broadcast_arrays(*terms), axis=1)

"""Choosing the backbone from the data: logarithms or not, the kinds of noise, and the prior."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import softmax

from kernelcast.core.arrays import Floats
from kernelcast.forecast.models.regression.backbone import Backbone, Whitened
from kernelcast.forecast.models.regression.bayes import Prior
from kernelcast.forecast.models.regression.noise import Noise
from kernelcast.forecast.models.regression.sheet import Sheet, Target, mean_where
from kernelcast.forecast.models.regression.terms import Design, Terms
from kernelcast.forecast.panel import Panel

_SLOW_NOISES = (
    Noise(0.3, 0.0, 1.0, 0.0),
    Noise(1.0, 0.0, 0.0, 0.0),
    Noise(1.0, 0.0, 0.5, 0.0),
    Noise(0.03, 0.0, 1.0, 0.0),
    Noise(0.001, 0.0, 1.0, 0.0),
    Noise(0.1, 1.0, 0.0, 0.75),
    Noise(0.01, 0.5, 0.5, 0.6),
    Noise(0.2, 1.0, 0.0, 0.5, slope=True),
    Noise(1.0, 0.1, 0.1, 0.9, slope=True),
    Noise(0.2, 0.01, 1.0, 0.9, slope=True),
)
_FAST_NOISES = (
    Noise(0.003, 0.3, 1.0, 0.6),
    *(
        Noise(level, swing, 1.0, phi)
        for level, swing, phi in product((1e-4, 1e-3, 0.01), (0.02, 0.3), (0.5, 0.9))
    ),
    Noise(0.1, 0.3, 1.0, 0.5),
    *(Noise(level, 1.0, 0.1, phi) for level, phi in product((0.002, 0.03), (0.5, 0.8, 0.95))),
    Noise(1.0, 0.0, 0.1, 0.0),
)
_SMALL = 4000  # rows, up to which a slow panel can afford every kind of noise
_TRIAL_ROWS = 6000
_LOG_ODDS = 3.0
_SLOW_MEMORY = 25  # cycles
_FAST_MEMORY = 1.5  # years
_FAST_KEEP = 1


def is_fast(panel: Panel) -> bool:
    """Whether periods are shorter than a month, so that calendars matter more than trends."""
    return 0 < panel.years[1] < 1 / 13


def memory(panel: Panel) -> float:
    """The age in rows at which a row's weight has fallen by e."""
    if is_fast(panel):
        return float(np.clip(_FAST_MEMORY / panel.years[1], 200, 6000))
    return max(_SLOW_MEMORY * panel.season**0.7, 0 if panel.years[1] else panel.lengths.max() / 2)


def tune(panel: Panel, sheet: Sheet, small: bool) -> tuple[Backbone, bool]:
    """The backbone for a sample of the panel, and whether its target is taken in logarithms."""
    fast = is_fast(panel)
    noises = _FAST_NOISES if fast else _SLOW_NOISES
    some = slice(max(1, _TRIAL_ROWS // sheet.past))
    trial = Sheet(sheet.y[some], sheet.x[some], sheet.positions[some], sheet.past)
    echoes = tuple(364 if m == 365 else m for m in panel.seasons)
    shapes = []
    for logs, log_drivers in ((True, True), (True, False), (False, False)):
        terms = Terms.learn(panel, sheet, log_drivers, fast)
        backbone = Backbone(
            terms, Prior(np.empty(0), np.empty(0)), noises, memory(panel), 2 if fast else 3, echoes
        )
        shapes.append((_evidence(backbone, trial, logs) + _LOG_ODDS * (logs + log_drivers), logs, backbone))
    _, logs, backbone = max(shapes, key=lambda shape: shape[0])

    design, target = backbone.terms.design(sheet), Target.of(sheet, logs)
    fading, wide = backbone.fading(sheet.past, sheet.past), _wide(backbone.terms, design, target)
    white = Whitened.of(design.columns, target, noises[0], fading)
    solution = white.solve(wide.normal(len(panel)), backbone.signs(design), 2)
    left = replace(
        target, z=target.z - (design.columns[:, :, 1:] @ solution.posterior.mean[:, 1:, None])[:, :, 0]
    )
    noises = _ranked(noises, design.columns[:, :, :1].copy(), left, fading, wide)

    white = Whitened.of(design.columns, target, noises[0], fading)
    errors = white.errors(solution.posterior.mean)
    sigma = white.scale(errors, solution.sigma**2 * solution.posterior.strain[:, None])
    sigma = np.maximum(sigma, 0.1 * np.median(sigma))  # so that no one series dictates the prior
    prior = wide.learn(*white.moments(white.trust(errors, sigma) / sigma**2), design.groups)
    return replace(
        backbone, prior=prior, noises=noises[: _FAST_KEEP if fast else len(noises) if small else 2]
    ), logs


def _wide(terms: Terms, design: Design, target: Target) -> Prior:
    """A prior under which a driver could explain the target's whole variation, and a lesser term a part."""
    spread = mean_where(np.square(target.z - mean_where(target.z, target.known)), target.known).mean() + 1e-12
    variance = np.full(len(design.groups), 0.3 * spread)
    single = np.concatenate([terms.used, terms.lagged, terms.led])
    share = np.where(np.arange(len(single)) < len(terms.used), 1.0, 0.1)
    variance[design.first : design.first + len(single)] = share * spread / terms.sizes[single] ** 2
    variance[0] = 12 * spread / target.z.shape[1] ** 2
    return Prior(np.zeros_like(variance), variance)


def _evidence(backbone: Backbone, sheet: Sheet, logs: bool) -> float:
    """The log evidence of the positive values, in the target's own units so that scales can be compared."""
    if Target.of(sheet, True).logged.any():
        sheet = replace(sheet, y=np.where(Target.of(sheet, True).known, sheet.y, np.nan))
    design, target = backbone.terms.design(sheet), Target.of(sheet, logs)
    white = Whitened.of(design.columns, target, backbone.noises[0], backbone.fading(sheet.past, sheet.past))
    prior = _wide(backbone.terms, design, target).normal(len(sheet.y))
    stretch = (white.weights * np.nan_to_num(target.z) * target.logged).sum()
    return float(white.solve(prior, backbone.signs(design), 2).evidence.sum() - stretch)


def _ranked(
    noises: tuple[Noise, ...], trend: Floats, left: Target, fading: Floats, wide: Prior
) -> tuple[Noise, ...]:
    """The noises, each next the one that adds most to the evidence when every series may take its best."""
    prior = Prior(wide.mean[:1], wide.variance[:1]).normal(len(trend))
    scores = np.array(
        [
            Whitened.of(trend, left, noise, fading).solve(prior, np.zeros(1, int), 1).evidence
            for noise in noises
        ]
    )
    order: list[int] = []
    best = np.full(len(trend), -np.inf)
    for _ in noises:
        totals = np.maximum(scores, best).sum(axis=1)
        totals[order] = -np.inf
        order.append(int(np.argmax(totals)))
        best = np.maximum(best, scores[order[-1]])
    return tuple(noises[k] for k in order)

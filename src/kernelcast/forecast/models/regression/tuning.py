"""Choosing the backbone from a sample of the panel: logarithms or not, the kinds of noise, and the prior."""

from dataclasses import replace

import numpy as np

from kernelcast.forecast.models.elasticity import base_shares
from kernelcast.forecast.models.regression.backbone import Backbone
from kernelcast.forecast.models.regression.bayes import Prior
from kernelcast.forecast.models.regression.noise import Noise
from kernelcast.forecast.models.regression.problem import Problem
from kernelcast.forecast.models.regression.sheet import Sheet, Target, mean_where
from kernelcast.forecast.models.regression.terms import Design, Terms, is_fast
from kernelcast.forecast.panel import Panel

# The first of each list is the middle one, under which everything else is first judged.
_SLOW_NOISES = (
    Noise(level=0.3, white=1.0),
    Noise(level=1.0),
    Noise(level=1.0, white=0.5),
    Noise(level=0.03, white=1.0),
    Noise(level=0.001, white=1.0),
    Noise(level=0.1, swing=1.0, phi=0.75),
    Noise(level=0.01, white=0.5, swing=0.5, phi=0.6),
    Noise(level=0.2, swing=1.0, phi=0.5, slope=True),
    Noise(level=1.0, swing=0.6, phi=0.8, slope=True),
    Noise(level=1.0, white=0.1, swing=0.1, phi=0.9, slope=True),
    Noise(level=0.2, white=1.0, swing=0.01, phi=0.9, slope=True),
)
_FAST_NOISES = (
    Noise(level=0.005, white=1.0, swing=0.3, phi=0.6),
    Noise(level=0.0001, white=1.0),
    Noise(level=0.002, white=1.0, swing=0.03, phi=0.7),
    Noise(level=0.02, white=1.0),
    Noise(level=0.001, white=1.0, swing=0.1, phi=0.9),
    Noise(level=0.1, white=1.0, swing=0.3, phi=0.5),
    Noise(level=0.005, white=0.1, swing=1.0, phi=0.5),
    Noise(level=0.02, white=0.1, swing=1.0, phi=0.8),
    Noise(level=0.02, white=0.05, swing=1.0, phi=0.95),
    Noise(level=1.0, white=0.1),
)
_SMALL = 4000  # rows, up to which a slow panel can afford every kind of noise
_TRIAL_ROWS = 4000  # on which scales and noises are compared
_LOG_ODDS = 3.0  # log prior odds on logarithms, for the target and again for the drivers
_FAST_KEEP = 1
_MEM = 25


def memory(panel: Panel) -> float:
    """The age in rows at which a row's weight has fallen by e: 25 years, 12 of months, and 1.5 of days."""
    if is_fast(panel):
        return float(np.clip(1.5 / panel.years[1], 200, 6000))
    return float(max(_MEM * panel.season**0.7, 0 if panel.years[1] else min(panel.lengths.max() / 2, 6000)))


def tune(panel: Panel, sheet: Sheet) -> Backbone:
    """The backbone for `panel`, whose `sheet` has its shut rows unknown."""
    count = max(1, _TRIAL_ROWS // sheet.past)
    backbone = _best_scales(panel, sheet, sheet.first(count))
    design, target = backbone.terms.design(sheet), Target.of(sheet, backbone.logs)
    wide = _wide(backbone.terms, design, target)
    problem = replace(backbone, prior=wide).pose(design, target)
    trial = problem.first(count)
    noises = _ranked(trial, backbone.noises, _learn(trial, backbone.noises[0], wide, design))
    keep = _FAST_KEEP if backbone.terms.fast else len(noises) if sheet.y.size <= _SMALL else 2
    return replace(backbone, prior=_learn(problem, noises[0], wide, design), noises=noises[:keep])


def _best_scales(panel: Panel, sheet: Sheet, trial: Sheet) -> Backbone:
    """Logarithms of the target and the drivers, of the target alone, or of neither, by their evidence."""
    noises = _FAST_NOISES if is_fast(panel) else _SLOW_NOISES
    odds = _LOG_ODDS * (3 if not is_fast(panel) and base_shares(panel).any() else 1)
    trial = replace(trial, y=np.where(Target.of(trial, logs=True).known, trial.y, np.nan))
    plain, logged = Terms.learn(panel, sheet, logs=False), Terms.learn(panel, sheet, logs=True)
    scales = [
        (plain, False, 0.0),
        (plain, True, odds),
        *[(logged, True, 2 * odds)] * bool(logged.logged.any()),
    ]
    backbones, scores = [], []
    for terms, logs, prior_odds in scales:
        design, target = terms.design(trial), Target.of(trial, logs)
        backbone = Backbone(terms, logs, _wide(terms, design, target), noises, memory(panel))
        problem = replace(backbone.pose(design, target), breaks=np.zeros_like(target.known))
        white = problem.whitened(noises[0])
        evidence = white.evidence(white.solve(backbone.prior.normal(len(trial.y)), 1)).sum()
        jacobian = -(white.weights * np.nan_to_num(target.z) * target.logged).sum()
        backbones.append(backbone)
        scores.append(evidence + jacobian + prior_odds * target.logged.any() - 1e-6 * logs)
    return backbones[int(np.argmax(scores))]


def _wide(terms: Terms, design: Design, target: Target) -> Prior:
    """A prior under which a driver or the trend could explain all that the target does, and another term a part."""
    spread = mean_where(np.square(target.z - mean_where(target.z, target.known)), target.known).mean() + 1e-12
    variance = (
        spread * np.where(design.lags == 0, 1.0, 0.1) / np.append(terms.sizes, 0.6)[design.drivers] ** 2
    )
    variance[0] = 12 * spread / design.past**2
    return Prior(np.zeros_like(variance), variance)


def _learn(problem: Problem, noise: Noise, wide: Prior, design: Design) -> Prior:
    white = problem.whitened(noise)
    solution = white.solve(wide.normal(len(white.z)), 1)
    sigma = np.maximum(
        solution.sigma, 0.1 * solution.sigma.mean()
    )  # so that no one series dictates the prior
    return wide.learn(*white.moments(solution.errors, sigma), design.groups)


def _ranked(problem: Problem, noises: tuple[Noise, ...], prior: Prior) -> tuple[Noise, ...]:
    """The noises, each next the one that adds most to the evidence when every series may take its best."""
    belief = prior.normal(len(problem.columns))
    scores = np.array([white.evidence(white.solve(belief, 1)) for white in map(problem.whitened, noises)])
    order: list[int] = []
    for _ in noises:
        totals = np.maximum(scores, scores[order].max(axis=0, initial=-np.inf)).sum(axis=1)
        totals[order] = -np.inf
        order.append(int(np.argmax(totals)))
    return tuple(noises[k] for k in order)

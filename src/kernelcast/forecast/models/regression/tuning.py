"""Choosing the backbone from a sample of the panel: logarithms or not, the kinds of noise, and the prior."""

from dataclasses import replace
from operator import itemgetter

import numpy as np

from kernelcast.forecast.models.elasticity import base_shares
from kernelcast.forecast.models.regression.backbone import Backbone
from kernelcast.forecast.models.regression.bayes import Prior
from kernelcast.forecast.models.regression.noise import Noise
from kernelcast.forecast.models.regression.priors import learn_prior, pinned, wide_prior
from kernelcast.forecast.models.regression.problem import Problem
from kernelcast.forecast.models.regression.sheet import Sheet, Target
from kernelcast.forecast.models.regression.terms import Terms, is_fast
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
_MEDIUM = 10_000  # and up to which any panel can afford two scales
_CLOSE = 0.2  # in log evidence for each row
_TRIAL_ROWS = 2000  # on which scales and noises are compared
_LOG_ODDS = 3.0  # log prior odds on logarithms, for the target and again for the drivers


def memory(panel: Panel) -> float:
    """The age in rows at which a row's weight has fallen by e: 25 years, 12 of months, and 1.5 of days."""
    if is_fast(panel):
        return float(np.clip(1.5 / panel.years[1], 200, 6000))
    return float(max(25 * panel.season**0.7, 0 if panel.years[1] else min(panel.lengths.max() / 2, 6000)))


def tune(panel: Panel, sheet: Sheet) -> list[Backbone]:
    """One backbone, or two on different scales, for `panel`, whose `sheet` has its shut rows unknown."""
    trial = sheet.first(max(3, _TRIAL_ROWS // sheet.past))
    return [_tuned(backbone, sheet, trial) for backbone in _scales(panel, sheet, trial)]


def _scales(panel: Panel, sheet: Sheet, trial: Sheet) -> list[Backbone]:
    """Logarithms of the target and the drivers, of the target alone, or of neither, by their evidence.

    Where that hardly tells effects that multiply from effects that add, a small seasonal panel keeps both.
    """
    noises = _FAST_NOISES if is_fast(panel) else _SLOW_NOISES
    odds = _LOG_ODDS * (3 if not is_fast(panel) and base_shares(panel).any() else 1)
    positive = Target.of(trial, logs=True)
    trial = trial.without(~positive.known)

    def tried(terms: Terms, logs: bool, prior_odds: float) -> tuple[float, Backbone]:
        design, target = terms.design(trial), Target.of(trial, logs)
        backbone = Backbone(terms, logs, wide_prior(terms, design, target), noises, memory(panel))
        problem = replace(backbone.pose(design, target), breaks=np.zeros_like(target.known))
        white = problem.whitened(noises[0])
        evidence = white.evidence(white.solve(backbone.prior.normal(len(trial.y)), 1)).sum()
        jacobian = -(white.weights * np.nan_to_num(target.z) * target.logged).sum()
        return (evidence + jacobian + prior_odds) / max(white.weights.sum(), 1), backbone

    plain, logged = Terms.learn(panel, sheet, logs=False), Terms.learn(panel, sheet, logs=True)
    adding = tried(plain, False, 0)
    if not positive.logged.any():
        return [adding[1]]
    multiplying = tried(plain, True, odds)
    if logged.logged.any():
        multiplying = max(multiplying, tried(logged, True, 2 * odds), key=itemgetter(0))
    if abs(multiplying[0] - adding[0]) < _CLOSE and panel.seasons and sheet.y.size <= _MEDIUM:
        return [multiplying[1], adding[1]]
    return [max(multiplying, adding, key=itemgetter(0))[1]]


def _tuned(backbone: Backbone, sheet: Sheet, trial: Sheet) -> Backbone:
    """With its prior learned, and the noises that it can afford.

    The wide prior overfits, and so makes the noise look too small: a first lesson on the trial mends that.
    """
    for part in (trial, sheet):
        design, target = backbone.terms.design(part), Target.of(part, backbone.logs)
        prior, gram = learn_prior(backbone, design, target)
        backbone = replace(backbone, prior=prior)
    backbone, middle = pinned(backbone, design, gram), backbone.noises[0]
    if not backbone.terms.fast and sheet.y.size <= _SMALL:
        return backbone
    problem = backbone.pose(backbone.terms.design(trial), Target.of(trial, backbone.logs))
    ranked = _ranked(problem, backbone.noises, backbone.prior)
    if not backbone.terms.fast:
        return replace(backbone, noises=ranked[:2])
    # Evidence, being one step ahead, favours a restless noise, so the middle one tempers it.
    return replace(backbone, noises=(middle, ranked[0]) if ranked[0].calm < middle.calm else ranked[:1])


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

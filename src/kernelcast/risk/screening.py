"""Features chosen by what they add: ratios of numbers that move together, and the best of too many."""

import numpy as np
from scipy.special import expit, ndtri

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.risk.cases import Cases
from kernelcast.risk.curves import fit_curves
from kernelcast.risk.encoding import Encoding, Ranks
from kernelcast.risk.logistic import base_log_odds

_MOST_FEATURES = 400
_MOST_RATIOS = 16
_PARTNERS = 4
_BINS = 8
_EDGES = ndtri(np.arange(1, _BINS) / _BINS)
_SIGNIFICANT = 22.0  # chi-squared with 7 degrees of freedom passes this about once in 400


def narrowed(encoding: Encoding, cases: Cases) -> Encoding:
    """`encoding`, or if it is too wide to fit quickly, the features that say most about the outcome."""
    widths = np.array([len(feature.bendable) for feature in encoding.features])
    if widths.sum() <= _MOST_FEATURES:
        return encoding
    bins = _binned(encoding.encode_training(cases).T)
    evidence, _ = _score_test(bins, cases.y, np.full(len(cases.y), base_log_odds(cases.y)))
    best = np.zeros(len(widths))
    np.maximum.at(best, np.repeat(np.arange(len(widths)), widths), evidence)
    order = np.argsort(-best, kind="stable")
    kept = np.sort(order[np.cumsum(widths[order]) <= _MOST_FEATURES])
    return Encoding(tuple(encoding.features[j] for j in kept))


def with_ratios(encoding: Encoding, cases: Cases) -> Encoding:
    """`encoding` and the ratios that explain what an additive model leaves over, chosen one at a time.

    A balance and its limit rise together, so that their ranks hide what matters, which is the gap between them.
    """
    z = encoding.encode_training(cases)
    candidates = _candidates(encoding, cases.values)
    if not candidates:
        return encoding
    f = fit_curves(z, cases.y, encoding.families, encoding.bendable, pieces=4).log_odds(z)
    bins = _binned(np.concatenate([ratio.encode(cases.values) for ratio in candidates]))
    chosen: list[int] = []
    while len(chosen) < _MOST_RATIOS:
        evidence, steps = _score_test(bins, cases.y, f)
        evidence[chosen] = 0
        best = int(evidence.argmax())
        if evidence[best] < _SIGNIFICANT:
            break
        chosen.append(best)
        f = f + steps[best, bins[best]] / 2
    return Encoding((*encoding.features, *(candidates[j] for j in chosen)))


def _candidates(encoding: Encoding, values: Floats) -> list[Ranks]:
    """Each many-valued number over its closest partners, or times those that move against it."""
    numbers = [f for f in encoding.features if isinstance(f, Ranks) and len(f.knots) > 20]
    if len(numbers) < 2:
        return []
    correlation = np.corrcoef(np.concatenate([number.encode(values) for number in numbers]))
    closeness = np.abs(correlation) - np.eye(len(numbers))
    partners = np.argsort(-closeness, axis=1)[:, :_PARTNERS]
    pairs = {(min(i, j), max(i, j)) for i, row in enumerate(partners) for j in row if closeness[i, j] > 0.5}
    return [
        Ranks.learn(values, numbers[i].fields + numbers[j].fields, -1 if correlation[i, j] > 0 else 1)
        for i, j in sorted(pairs)
    ]


def _binned(features: Floats) -> Ints:
    return sum((features > edge for edge in _EDGES), np.zeros(features.shape, np.uint8))


def _score_test(bins: Ints, y: Bools, log_odds: Floats) -> tuple[Floats, Floats]:
    """For each row of `bins`: chi-squared for giving each bin its own shift in log odds, and those shifts."""
    p = expit(log_odds.astype(float))
    residual, weight = y - p, p * (1 - p)
    pull = np.array([np.bincount(row, residual, _BINS) for row in bins])
    steps = pull / (np.array([np.bincount(row, weight, _BINS) for row in bins]) + 1)
    return (pull * steps).sum(axis=1), steps

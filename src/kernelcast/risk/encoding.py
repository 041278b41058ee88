"""Fields to features of one scale, whatever their units, outliers and blanks."""

import numpy as np
from scipy.special import ndtr, ndtri

from kernelcast.core.arrays import Bools, Floats, Ints
from kernelcast.core.stored import stored
from kernelcast.risk.cases import Cases

_QUANTILES = ndtr(np.linspace(-3, 3, 129))
_MOST_SWITCHES = 24
_FEWEST_CASES = 3  # for a level, or for blanks, to have a switch
_BLANK = -2  # the code of a blank among levels; one that training never saw is -1


@stored("risk-ranks")
class Ranks:
    """The normal score of a number's rank, flat beyond the range seen. A blank gets the mean."""

    fields: tuple[int, ...]  # one, or two whose ratio is ranked
    power: int  # of the second field: -1 for a ratio, 1 for a product
    knots: Floats
    scores: Floats

    @classmethod
    def learn(cls, values: Floats, fields: tuple[int, ...], power: int = 0) -> "Ranks":
        x = np.sort(combine(values, fields, power))
        x = x[: np.count_nonzero(~np.isnan(x))]
        if not len(x):
            return cls(fields, power, np.zeros(1), np.zeros(1))
        knots = np.unique(x[(_QUANTILES * len(x)).astype(int)])
        scores = ndtri((x.searchsorted(knots, "left") + x.searchsorted(knots, "right")) / (2 * len(x)))
        seen = np.interp(x, knots, scores)
        return cls(fields, power, knots, (scores - seen.mean()) / max(seen.std(), 0.7))

    @property
    def bendable(self) -> list[bool]:
        return [len(self.knots) > 2]

    def encode(self, values: Floats) -> Floats:
        x = combine(values, self.fields, self.power)
        return np.where(np.isnan(x), 0, np.interp(x, self.knots, self.scores))[None]


@stored("risk-switches")
class Switches:
    """One centred switch for each common level of a category, or one for a number's being blank."""

    fields: tuple[int]
    codes: Ints | None
    shares: Floats

    @property
    def bendable(self) -> list[bool]:
        return [False] * len(self.shares)

    def encode(self, values: Floats) -> Floats:
        x = values[:, self.fields[0]]
        if self.codes is None:
            return 2 * (np.isnan(x) - self.shares[:, None])
        on = _codes(x) == self.codes[:, None]
        z = 1.4 * (on - self.shares[:, None])
        # Where each past case had a switch on, nothing was learnt of a case with none: it gets the mean.
        return z * on.any(axis=0) if self.shares.sum() > 1 - 1e-9 else z


@stored("risk-rates")
class Rates:
    """For a category of many levels: how far each level's outcomes lie from the rest, shrunk toward zero."""

    fields: tuple[int]
    effects: Floats  # from the code of a blank upward

    @property
    def bendable(self) -> list[bool]:
        return [False]

    def encode(self, values: Floats) -> Floats:
        level = _codes(values[:, self.fields[0]]) - _BLANK
        return np.append(self.effects, 0)[np.minimum(level, len(self.effects))][None]


Feature = Ranks | Switches | Rates


@stored("risk-encoding")
class Encoding:
    """The features of a model, in order."""

    features: tuple[Feature, ...]

    @property
    def bendable(self) -> Bools:
        return np.array([bends for feature in self.features for bends in feature.bendable])

    @property
    def sources(self) -> list[tuple[int, ...]]:
        """For each column of `encode`, the fields that it is made from."""
        return [feature.fields for feature in self.features for _ in feature.bendable]

    @property
    def families(self) -> Ints:
        """For each column of `encode`, a number shared by those made from the same fields."""
        numbers: dict[tuple[int, ...], int] = {}
        return np.array([numbers.setdefault(fields, len(numbers)) for fields in self.sources])

    def encode(self, values: Floats) -> Floats:
        return np.concatenate([feature.encode(values).astype(np.float32) for feature in self.features]).T

    def encode_training(self, cases: Cases) -> Floats:
        """As `encode`, but a case's rate comes from other owners' outcomes, as a new case's will."""
        z = self.encode(cases.values)
        ends = np.cumsum([len(feature.bendable) for feature in self.features])
        for end, feature in zip(ends, self.features, strict=True):
            if isinstance(feature, Rates):
                fold = np.unique(cases.owners, return_inverse=True)[1] % 5
                for held in (fold == k for k in range(5)):
                    rates = _rates(feature.fields[0], cases.values[~held], cases.y[~held])
                    z[held, end - 1] = rates.encode(cases.values[held])[0]
        return z


def learn_encoding(cases: Cases) -> Encoding:
    """Ranks and blank switches for numbers; switches, and rates if there are many levels, for categories."""
    features: list[Feature] = []
    for j, x in enumerate(cases.values.T):
        if cases.categorical[j]:
            counts = np.bincount(_codes(x) - _BLANK)
            common = np.argsort(-counts, kind="stable")[:_MOST_SWITCHES]
            common = common[: max(1, np.sum(counts >= _FEWEST_CASES))]
            if np.count_nonzero(counts) > _MOST_SWITCHES:
                features.append(_rates(j, cases.values, cases.y))
            features.append(Switches((j,), common + _BLANK, counts[common] / len(x)))
        else:
            features.append(Ranks.learn(cases.values, (j,)))
            if (blanks := np.isnan(x).sum()) >= _FEWEST_CASES:
                features.append(Switches((j,), None, np.array([blanks / len(x)])))
    return Encoding(tuple(features))


def combine(values: Floats, fields: tuple[int, ...], power: int) -> Floats:
    """One field, or a b^power of two: NaN where that is undefined, and rounded so that equal ratios tie."""
    if len(fields) == 1:
        return values[:, fields[0]]
    a, b = values[:, fields[0]], values[:, fields[1]]
    with np.errstate(all="ignore"):
        mantissa, exponent = np.frexp(a * b if power > 0 else a / b)
    return np.where(
        np.isfinite(mantissa), np.ldexp(mantissa.astype(np.float32), exponent, dtype=float), np.nan
    )


def _codes(x: Floats) -> Ints:
    return np.where(np.isnan(x), _BLANK, x).astype(int)


def _rates(field: int, values: Floats, y: Bools) -> Rates:
    """One Newton step from the base rate, for effects on the log odds with a prior variance of a half."""
    level, rate = _codes(values[:, field]) - _BLANK, y.mean()
    return Rates((field,), 2 * np.bincount(level, y - rate) / (np.bincount(level) * rate * (1 - rate) + 2))

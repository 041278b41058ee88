"""The immune trainers of paper 2: the variation immunological system (VIS), and its baseline (AIS).

An antibody is a centre, and an individual is a network. Equation numbers are the paper's.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.expansion import Expansion
from kernelcast.core.progress import task
from kernelcast.training.population import Antigens, Population, suppress
from kernelcast.training.units import Units, paper_width

_TESTING = 25 / 90  # the paper learns from 65% of its rows and tests on 25%
_PROGRESS = 0.97  # generations make progress if they cut the best error to this share
_EXACT = 1e-4  # an error under this share of the target's deviation needs no cutting
_TYPICAL = 1.7  # of the widths that equation 3 gives, over sigma0
_WEAK = 0.1  # AIS drops a unit that has less than this share of the median merit


@dataclass(frozen=True)
class Immune:
    """The defaults come from a Taguchi design, in which only the clone ratio made much difference."""

    population: int = 10
    generations: int = 200
    clone_ratio: float = 0.25
    recruit_ratio: float = 0.12
    first_recruits: int | None = None  # None starts with every unit
    patience: int | None = 8  # generations without progress before it stops; None runs them all


DEFAULTS = {"vis": Immune(), "ais": Immune(population=1, generations=2000, patience=100)}
PAPER_FUNCTIONS = Immune(50, 1000, 0.1, 0.06, 20, None)
PAPER_SALES = Immune(40, 1000, 0.25, 0.075, 20, None)


def sigma0(units: Units) -> Units:
    """The units with which VIS's widths come out near `units.width`."""
    return replace(units, width=units.width / _TYPICAL)


def train_vis(
    x: Floats, y: Floats, units: Units, settings: Immune, rng: np.random.Generator, n_jobs: int | None
) -> tuple[Expansion, Floats]:
    """The fittest network, and the least testing RMSE after each generation. The last rows do the testing.

    A generation clones and jitters centres, recruits rows where residuals are large, keeps the more useful
    of two close centres, resets the widths and solves the weights. A fitter child replaces its parent.
    """
    antigens, distance = _antigens(x, y, units, n_jobs), paper_width(x)

    def grow(candidates: Floats, merits: Floats, bar: Floats | float = np.inf) -> Population:
        centres, counts, apart = suppress(candidates, merits, distance, units.most)
        return antigens.fit(centres, units.width * (1 + apart), counts, bar)  # (3)

    population = grow(*_first_recruits(antigens, settings, settings.population, rng))

    def generation(left: float) -> Population:
        clones, inherited = _clones(population, population.merits, settings.clone_ratio, distance, rng)
        rows = _draw(population.misses, round(units.most * settings.recruit_ratio * left), rng)  # (6)
        candidates = np.hstack([population.centres, clones, x[rows]])
        merits = np.hstack(
            [population.merits, inherited, np.take_along_axis(population.misses, rows, axis=1)]
        )
        children = grow(candidates, merits, population.errors)
        population.replace(children.errors < population.errors, children)  # (1), (4)
        return population

    return _evolve(population, generation, antigens, settings)


def train_ais(
    x: Floats, y: Floats, units: Units, settings: Immune, rng: np.random.Generator
) -> tuple[Expansion, Floats]:
    """One network of fixed width, after Diao and Passino (2002): its best state, and the least testing RMSEs.

    A generation clones where local error is high, drops weak units, adds random ones, suppresses and refits.
    """
    antigens, distance = _antigens(x, y, units, None), paper_width(x)

    def grow(candidates: Floats, merits: Floats) -> Population:
        centres, counts, _ = suppress(candidates, merits, distance, units.most)
        return antigens.fit(centres, np.full((1, units.most), units.width), counts)

    network = grow(*_first_recruits(antigens, settings, 1, rng))

    def generation(left: float) -> Population:
        nonlocal network
        m, seen = network.counts[0], x[: antigens.n]
        near = replace(network.network(0, units.shape), widths=2 * distance).hidden(seen)
        local = np.full_like(network.merits, -np.inf)
        local[0, :m] = network.misses[0] @ near / near.sum(axis=0)
        clones, inherited = _clones(network, local, settings.clone_ratio, distance, rng)
        recruits = seen[rng.integers(len(seen), size=(1, int(np.ceil(units.most * settings.recruit_ratio))))]
        usual = np.median(network.merits[0, :m])
        strong = np.where(network.merits >= _WEAK * usual, network.merits, -np.inf)
        merits = np.hstack([strong, inherited, np.full(recruits.shape[:2], usual)])
        network = grow(np.hstack([network.centres, clones, recruits]), merits)
        return network

    return _evolve(network, generation, antigens, settings)


def _antigens(x: Floats, y: Floats, units: Units, n_jobs: int | None) -> Antigens:
    return Antigens(x, y, len(x) - max(1, round(_TESTING * len(x))), units, n_jobs)


def _first_recruits(
    antigens: Antigens, settings: Immune, size: int, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Random training rows for each of `size` networks, all of equal merit."""
    rows = rng.integers(antigens.n, size=(size, settings.first_recruits or 2 * antigens.units.most))
    return antigens.x[rows], np.zeros(rows.shape)


def _clones(
    population: Population, affinity: Floats, ratio: float, distance: float, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Copies of centres drawn by affinity, moved about `distance`, with about their parents' merits."""
    wanted = np.ceil(ratio * population.counts)  # (5)
    parents = _draw(np.maximum(affinity, 0), int(wanted.max()), rng)
    clones = np.take_along_axis(population.centres, parents[..., None], axis=1)
    clones += rng.normal(0, distance / np.sqrt(clones.shape[2]), clones.shape)
    merits = np.take_along_axis(population.merits, parents, axis=1) * rng.lognormal(size=parents.shape)
    return clones, np.where(np.arange(parents.shape[1]) < wanted[:, None], merits, -np.inf)


def _draw(odds: Floats, count: int, rng: np.random.Generator) -> Ints:
    """For each row, `count` columns drawn in proportion to its odds."""
    steps = odds.cumsum(axis=1)
    marks = rng.random((len(odds), count)) * steps[:, -1:]
    return (steps[:, None, :] < marks[..., None]).sum(axis=2)


def _evolve(
    population: Population, generation: Callable[[float], Population], antigens: Antigens, settings: Immune
) -> tuple[Expansion, Floats]:
    """Run `generation(1 - g / G)` until generations or patience run out, and remember the best network."""
    shape, exact = antigens.units.shape, _EXACT * antigens.y.std()
    best, errors = population.network(int(population.errors.argmin()), shape), [population.errors.min()]
    with task("Evolving the network", settings.generations) as advance:
        for g in range(settings.generations):
            population = generation(1 - g / settings.generations)
            if population.errors.min() < errors[-1]:
                best = population.network(int(population.errors.argmin()), shape)
            errors.append(min(errors[-1], population.errors.min()))
            advance(1)
            wait = settings.patience
            if wait and len(errors) > wait and not exact < errors[-1] < _PROGRESS * errors[-1 - wait]:
                break
    return best, np.array(errors)

from itertools import combinations

import numpy as np
import pytest

from kernelcast import InputError
from kernelcast.search.catalogue import SEARCHES
from kernelcast.search.driver import minimise
from kernelcast.search.swarm import Swarm, constriction
from kernelcast.search.taguchi import orthogonal_array, taguchi

SPACE = {"a": (1e-3, 1e3), "b": (-5, 5)}


def bowl(candidates):
    return np.array([(np.log10(c["a"]) - 1.1) ** 2 + (c["b"] + 3.3) ** 2 for c in candidates])


def run(search, budget=None, space=SPACE, objective=bowl, seed=0):
    return minimise(objective, space, search, budget, rng=np.random.default_rng(seed))


@pytest.mark.parametrize("search", SEARCHES)
@pytest.mark.parametrize("budget", [1, 2, 7, 60])
def test_a_search_keeps_to_its_budget_and_space_and_repeats_nothing(search, budget):
    history = run(search, budget)
    assert 1 <= len({tuple(c.values()) for c in history.candidates}) == len(history.losses) <= budget
    assert all(1e-3 <= c["a"] <= 1e3 and -5 <= c["b"] <= 5 for c in history.candidates)
    np.testing.assert_array_equal(history.losses, bowl(history.candidates))
    assert run(search, budget).candidates == history.candidates


@pytest.mark.parametrize("search", sorted(set(SEARCHES) - {"grid", "random"}))
def test_a_guided_search_beats_random_on_a_bowl(search):
    def typical(name):
        return np.median([run(name, SEARCHES[search].budget, seed=seed).best_loss for seed in range(9)])

    assert typical(search) < typical("random") / 2


def test_auto_crosses_a_plateau_that_stops_pattern_search():
    def corner(candidates):
        return np.array([-float(c["a"] > 10 and c["b"] > 2) for c in candidates])

    assert run("gps", objective=corner).best_loss == 0
    assert run("auto", objective=corner).best_loss == -1


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_ends_on_a_tiny_space_of_unhashable_values_and_avoids_nan(search):
    history = run(
        search, space={"w": [{0: np.nan}, {0: 2}, {0: 1}]}, objective=lambda cs: [c["w"][0] for c in cs]
    )
    assert history.best == {"w": {0: 1}}


@pytest.mark.parametrize("search", ["grid", "auto"])
def test_lists_are_a_whole_grid(search):
    history = run(search, space={"b": range(15), "a": np.arange(1, 11)})
    assert [(c["a"], c["b"]) for c in history.candidates] == [(a, b) for a in range(1, 11) for b in range(15)]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"space": {}}, "space is empty"),
        ({"space": {"a": []}}, "list for a is empty"),
        ({"space": {"a": (10, 1)}}, "inverted"),
        ({"space": {"a": (1, np.inf)}}, "finite"),
        ({"space": {"a": 3}}, "list of values"),
        ({"space": [{"a": [1]}]}, "must map names"),
        ({"budget": 0}, "budget"),
        ({"search": "annealing"}, "pso-gps"),
        ({"search": "grid", "budget": 2, "space": {"a": [1, 2, 3]}}, "3 points"),
    ],
)
def test_mistakes_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        run(**{"search": "auto"} | settings)


def test_constriction():
    assert constriction(4.1, 1) == pytest.approx(0.72984, abs=1e-5)
    assert constriction(3, 0.729) == 0.729


@pytest.mark.parametrize(
    ("sizes", "runs"), [([2] * 3, 4), ([2] * 7, 8), ([3] * 4, 9), ([3] * 5, 27), ([5, 4, 2], 25)]
)
def test_any_two_columns_of_an_orthogonal_array_are_independent(sizes, runs):
    array = orthogonal_array(sizes)
    assert len(array) == runs
    for i, j in combinations(range(len(sizes)), 2):
        table = np.zeros((sizes[i], sizes[j]))
        np.add.at(table, (array[:, i], array[:, j]), 1)
        np.testing.assert_allclose(table, np.outer(table.sum(axis=1), table.sum(axis=0)) / runs)


def test_taguchi_finds_the_best_of_81_settings_in_9_runs():
    design = taguchi(
        lambda settings, seed: np.prod(list(settings.values())), dict.fromkeys("abcd", (3, 1, 2))
    )
    assert len(design.runs) == 9
    assert design.best == dict.fromkeys("abcd", 1)
    assert design.confirmed == 0
    assert design.effects["a"][1] - design.effects["a"][2] == pytest.approx(20 * np.log10(2))


def test_taguchi_tunes_a_search():
    design = taguchi(
        lambda settings, seed: run(Swarm(**settings), seed=seed).best_loss,
        {"speed": [1e-4, 0.3], "particles": [8, 12]},
    )
    assert design.best["speed"] == 0.3

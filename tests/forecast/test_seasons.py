import numpy as np
import pandas as pd
import pytest

import kernelcast as kc


def seasons(values):
    frame = pd.DataFrame({"ds": np.arange(len(values)), "y": values})
    return kc.Forecaster(1, "naive").fit(frame).state_.trained[0].seasons


@pytest.mark.parametrize(("season", "rows"), [(4, 40), (7, 100), (12, 72), (24, 300), (52, 260)])
def test_a_counters_season_is_found(season, rows):
    rng = np.random.default_rng(season)
    assert seasons(np.resize(rng.normal(0, 3, season), rows) + rng.normal(0.2, 1, rows).cumsum()) == (season,)


def test_a_smooth_season_under_noise_is_found():
    rng = np.random.default_rng(0)
    assert seasons(10 * np.sin(np.arange(96) * np.pi / 6) + rng.normal(0, 2, 96)) == (12,)


def test_a_week_is_found_above_a_day():
    hours = np.arange(168 * 8)
    load = np.sin(hours * np.pi / 24) ** 2 * np.where(hours // 24 % 7 > 4, 0.2, 1)
    assert seasons(load + np.random.default_rng(0).normal(0, 0.01, len(hours))) == (24, 168)


def test_noise_and_walks_seldom_have_one():
    noise = np.random.default_rng(0).normal(size=(20, 80))
    assert sum(bool(seasons(values)) for values in [*noise, *noise.cumsum(axis=1)]) <= 2

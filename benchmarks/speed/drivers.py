"""`auto` with drivers against mlforecast with LightGBM: frame in, forecasts and two bands out."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.accuracy.drivers import shortened, wape
from benchmarks.driven_sets import Window, lightgbm, ours, sales
from benchmarks.harness import Race, Setup


def races(setup: Setup) -> Iterator[Race]:
    for case in sales(setup.data):
        (window,) = replace(shortened(case) if setup.quick else case, backs=[case.horizon]).windows()
        job = f"`auto` with drivers and intervals, {case.name}, {len(window.history):,} rows"
        for peer, intervals, target in (("with intervals", True, 2), ("without intervals", False, None)):
            theirs = partial(lightgbm, window, intervals=intervals)
            yield Race(job, partial(ours, window), f"LightGBM {peer}", theirs, target, partial(check, window))


def check(window: Window, made: np.ndarray, theirs: np.ndarray) -> str:
    y = window.test["y"].to_numpy()
    return f"WAPE {wape(made[:, 0], y):.3f}, {wape(theirs, y):.3f}"

"""Paper 2's test functions, on two inputs."""

import numpy as np

# name: the function, and the range of each input
FUNCTIONS = {
    "Rosenbrock": (lambda a, b: 100 * (b - a**2) ** 2 + (a - 1) ** 2, (-5, 5)),
    "Griewank": (lambda a, b: (a**2 + b**2) / 4000 - np.cos(a) * np.cos(b / np.sqrt(2)) + 1, (-300, 600)),
    "B2": (
        lambda a, b: a**2 + 2 * b**2 - 0.3 * np.cos(3 * np.pi * a) - 0.4 * np.cos(4 * np.pi * b) + 0.7,
        (-100, 100),
    ),
}


def sample(name: str, seed: int, points: int = 1000) -> tuple[np.ndarray, ...]:
    """x and y of the 90% of random points to learn from, then of the 10% that are held out."""
    function, bounds = FUNCTIONS[name]
    x = np.random.default_rng(seed).uniform(*bounds, (points, 2))
    y, cut = function(*x.T), points * 9 // 10
    return x[:cut], y[:cut], x[cut:], y[cut:]


def rmse(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((actual - predicted) ** 2)))

"""The forecast models by name. A module is imported only when its model is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from kernelcast.core.errors import InputError

if TYPE_CHECKING:
    from kernelcast.forecast.model import Model

MODELS = {
    "auto": "auto:AUTO",
    "kernel": "auto:KERNEL",
    "ga-svr-rbf": "papers:GA_SVR_RBF",
    "vis-rbf": "papers:VIS_RBF",
    "ais-rbf": "papers:AIS_RBF",
    "ols-rbf": "papers:OLS_RBF",
    "svr": "papers:SVR",
    "lssvr": "papers:LSSVR",
    "gm11": "grey:GM11",
    "gm1n": "grey:GM1N",
    "arima": "arima:ARIMA",
    "elasticity": "elasticity:ELASTICITY",
    "theta": "smoothing:THETA",
    "damped": "smoothing:DAMPED",
    "intermittent": "intermittent:INTERMITTENT",
    "naive": "naive:NAIVE",
    "seasonal-naive": "naive:SEASONAL_NAIVE",
}


def check_name(name: str) -> None:
    if name not in MODELS:
        raise InputError(f"There is no model called {name!r}. The models are {', '.join(MODELS)}.")


def find_model(model: object) -> "Model":
    """The model of that name, or one made of a scikit-learn regressor."""
    if not isinstance(model, str):
        return import_module(f"{__name__}.papers").regressor_model(model)
    check_name(model)
    module, attribute = MODELS[model].split(":")
    return getattr(import_module(f"{__name__}.{module}"), attribute)

"""Fitted models to files and back."""

from importlib import import_module
from pkgutil import walk_packages
from typing import TYPE_CHECKING

from kernelcast.api.fitted import FittedForecaster
from kernelcast.api.forecaster import Forecaster
from kernelcast.core.errors import InputError
from kernelcast.io.disk import PathLike
from kernelcast.io.model_file import read_model, write_model

if TYPE_CHECKING:
    from kernelcast.api.risk import RiskModel


def save(model: "Forecaster | RiskModel", path: PathLike) -> None:
    """Write a fitted Forecaster or RiskModel as arrays and JSON. A forecaster's file holds its history too."""
    if not hasattr(model, "state_"):
        raise InputError(f"Only a fitted Forecaster or RiskModel can be saved, and this is {model!r}.")
    write_model(model.state_, path)


def load(path: PathLike) -> "Forecaster | RiskModel":
    """Open a file that `save` wrote. This never runs code from the file."""
    from kernelcast.api.risk import RiskModel
    from kernelcast.risk.fitted import FittedRisk

    models = import_module("kernelcast.forecast.models")
    for module in walk_packages(models.__path__, f"{models.__name__}."):  # each registers its stored classes
        import_module(module.name)
    state = read_model(path)
    if isinstance(state, FittedForecaster):
        return Forecaster.from_state(state, n_jobs=-1)
    if isinstance(state, FittedRisk):
        return RiskModel.from_state(state)
    raise InputError(f"{path} holds neither a forecaster nor a risk model.")

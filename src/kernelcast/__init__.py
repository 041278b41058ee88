"""Forecasts and risk scores that can be defended.

Names load on first use, so that importing the package, and `kernelcast --help`, cost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kernelcast.api.backtesting import Backtest as Backtest
    from kernelcast.api.backtesting import backtest as backtest
    from kernelcast.api.forecaster import Forecaster as Forecaster
    from kernelcast.api.plan import Plan as Plan
    from kernelcast.api.risk import RiskModel as RiskModel
    from kernelcast.api.saving import load as load
    from kernelcast.api.saving import save as save
    from kernelcast.core.errors import InputError as InputError
    from kernelcast.estimators.lssvr import LSSVR as LSSVR
    from kernelcast.estimators.rbf_network import RBFNetwork as RBFNetwork
    from kernelcast.estimators.search_cv import KernelSearchCV as KernelSearchCV
    from kernelcast.estimators.svm import SVC as SVC
    from kernelcast.estimators.svm import SVR as SVR
    from kernelcast.io.reader import read_table as read_table

__version__ = "0.1.0"

_HOMES = {
    "Backtest": "api.backtesting",
    "Forecaster": "api.forecaster",
    "InputError": "core.errors",
    "KernelSearchCV": "estimators.search_cv",
    "LSSVR": "estimators.lssvr",
    "Plan": "api.plan",
    "RBFNetwork": "estimators.rbf_network",
    "RiskModel": "api.risk",
    "SVC": "estimators.svm",
    "SVR": "estimators.svm",
    "backtest": "api.backtesting",
    "load": "api.saving",
    "read_table": "io.reader",
    "save": "api.saving",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'kernelcast' has no attribute {name!r}")
    return getattr(import_module(f"kernelcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

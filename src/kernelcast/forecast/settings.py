"""Everything that a user can say about their table and the forecast they want."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, fields
from numbers import Integral
from typing import Any

from kernelcast.core.errors import InputError, listing
from kernelcast.core.limits import MAX_HORIZON, MAX_SPAN
from kernelcast.core.stored import stored
from kernelcast.core.threads import thread_count
from kernelcast.forecast.models import check_name

_CHOICES = {
    "point": ("mean", "median"),
    "gaps": (None, "unknown", "zero"),
    "duplicates": (None, "sum", "mean"),
    "date_order": (None, "dmy", "mdy", "ymd"),
    "decimal": (None, ".", ","),
}


@stored("settings")
class Settings:
    """The parameters of `Forecaster`, which documents them."""

    horizon: int
    model: Any = "auto"
    time: str | None = None
    target: str | Sequence[str] | None = None
    id: str | Sequence[str] | None = None
    drivers: str | Sequence[str] | Mapping[str, Sequence[str]] | None = None
    point: str = "mean"
    random_state: int | None = 0
    n_jobs: int | None = -1
    _: KW_ONLY
    season: int | Sequence[int] | None = None
    as_of: Any = None
    since: Any = None
    ignore: Any = None
    gaps: str | None = None
    duplicates: str | None = None
    freq: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    categorical: str | Sequence[str] | None = None
    holidays: str | None = None
    signs: Mapping[str, int] | None = None
    allow_negative: bool = False
    total: str | None = None
    hierarchy: bool = False
    preset: str | None = None

    def __post_init__(self) -> None:
        whole_number("The horizon", self.horizon, 1, MAX_HORIZON)
        whole_number("The seed", self.random_state or 0, 0, 2**32 - 1)
        for season in several(self.season):
            whole_number("A season", season, 1, MAX_SPAN)
        thread_count(self.n_jobs)
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                allowed = listing(repr(choice) for choice in choices if choice)
                raise InputError(f"{name} is {getattr(self, name)!r}; it must be one of {allowed}.")
        if not isinstance(self.signs or {}, Mapping):
            raise InputError(
                f"signs is {self.signs!r}; it must give each driver 1 or -1, as in {{'price': -1}}."
            )
        for name, sign in (self.signs or {}).items():
            if sign not in (1, -1):
                raise InputError(f"The sign of {name} is {sign!r}; it must be 1 or -1.")
        if isinstance(self.model, str):
            check_name(self.model)
        elif isinstance(self.model, type) or not (
            hasattr(self.model, "fit") and hasattr(self.model, "predict")
        ):
            raise InputError(f"The model must be a name or a scikit-learn regressor, not {self.model!r}.")

    @property
    def model_name(self) -> str:
        return self.model if isinstance(self.model, str) else type(self.model).__name__

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name, as scikit-learn's `clone` reads them."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def several(value: Any) -> list[Any]:
    """None, one thing or many, as a list."""
    if value is None:
        return []
    return list(value) if hasattr(value, "__iter__") and not isinstance(value, str) else [value]


def whole_number(what: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or not least <= int(value) <= most:
        raise InputError(f"{what} is {value!r}; it must be a whole number from {least} to {most:,}.")

"""What the user asks of a risk model."""

from dataclasses import replace

import pandas as pd

from kernelcast.core.errors import InputError, listing, option
from kernelcast.core.stored import stored
from kernelcast.risk.scorer import METHODS
from kernelcast.tables.frames import find_column


@stored("risk-settings")
class Settings:
    """The arguments of `RiskModel`. A cost is a number or the name of a column."""

    target: str
    positive: str | None
    model: str
    id: tuple[str, ...]
    time: tuple[str, ...]  # one column, or the parts of a date
    features: tuple[str, ...]
    exclude: tuple[str, ...]
    categorical: tuple[str, ...]
    group: tuple[str, ...]
    cost_miss: float | str | None
    cost_alarm: float | str | None
    date_order: str | None
    random_state: int

    def checked(self, frame: pd.DataFrame) -> "Settings":
        """The settings with each column spelled as `frame` spells it, or an error."""
        if not isinstance(self.model, str) or self.model not in METHODS:
            raise InputError(f"There is no risk model {self.model!r}. The models are: {listing(METHODS)}.")
        if not isinstance(self.random_state, int) or self.random_state < 0:
            raise InputError(f"The seed is {self.random_state!r}; it must be a whole number, 0 or more.")

        def find(name: str, role: str) -> str:
            return str(find_column(frame, name, role))

        def find_all(names: tuple[str, ...], role: str) -> tuple[str, ...]:
            return tuple(dict.fromkeys(find(name, role) for name in names))

        found = replace(
            self,
            target=find(self.target, "target"),
            id=find_all(self.id, "id"),
            time=find_all(self.time, "time"),
            features=find_all(self.features, "feature"),
            exclude=find_all(self.exclude, "excluded"),
            categorical=find_all(self.categorical, "categorical"),
            group=find_all(self.group, "group"),
        )
        found._check_roles()
        return found

    def _check_roles(self) -> None:
        roles: dict[str, str] = {}
        for role, names in {
            "target": (self.target,),
            "id": self.id,
            "time": self.time,
            "features": self.features,
        }.items():
            for name in names:
                if roles.setdefault(name, role) != role:
                    raise InputError(
                        f"{name!r} is named in both --{roles[name]} and {option(role)}. Keep it in one."
                    )

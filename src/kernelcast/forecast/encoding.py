"""Drivers as numbers: a category becomes switches, and a country's holidays are added."""

import numpy as np

from kernelcast.core.arrays import Floats, Ints
from kernelcast.core.errors import InputError, listing
from kernelcast.core.stored import stored
from kernelcast.forecast.history import History
from kernelcast.forecast.panel import Driver
from kernelcast.forecast.settings import Settings
from kernelcast.tables.calendar import Calendar

HOLIDAYS = "holidays"
_MOST_LEVELS = 30  # a rarer level, or an unknown one, has every switch off
_DAILY = ("day", "business-day", "hour", "minute")


@stored("encoding")
class Encoding:
    """Column j is input `sources[j]`, or whether that input has the level `levels[j]`. Holidays come last."""

    columns: tuple[Driver, ...]
    sources: Ints
    levels: Floats  # NaN for a number
    country: str | None

    def encode(self, cells: Floats, positions: Ints, calendar: Calendar) -> Floats:
        """The columns for inputs `cells` of (..., input) at `positions`. Empty cells stay NaN."""
        picked = cells[..., self.sources]
        switches = ~np.isnan(self.levels) & ~np.isnan(picked)
        encoded = np.where(switches, picked == self.levels, picked)
        if self.country is None:
            return encoded
        first = positions.min()
        days = _holidays(self.country, calendar, np.arange(first, positions.max() + 2))
        return np.concatenate([encoded, days[positions - first]], axis=-1)


def learn_encoding(history: History, settings: Settings) -> Encoding:
    signs = {str(name).strip().casefold(): sign for name, sign in (settings.signs or {}).items()}
    columns: list[tuple[Driver, int, float]] = []
    for j, kind in enumerate(history.inputs):
        cells = history.rows.drivers[:, j]
        cells = cells[~np.isnan(cells)]
        name, sign = str(kind.name), signs.get(str(kind.name).strip().casefold(), 0)
        if not len(cells):
            raise InputError(f"The driver {name!r} has no past values, so its effect cannot be learned.")
        if kind.levels is None:
            switch = ((cells == 0) | (cells == 1)).all()
            columns.append((Driver(name, "switch" if switch else "number", sign), j, np.nan))
        elif sign:
            raise InputError(f"The driver {name!r} is a category, so it cannot have a sign.")
        else:
            levels, counts = np.unique(cells, return_counts=True)
            common = levels[np.argsort(-counts, kind="stable")][:_MOST_LEVELS]
            columns += [(Driver(name, "switch"), j, level) for level in np.sort(common)]
    drivers = [driver for driver, _, _ in columns]
    if settings.holidays:
        daily = history.calendar.unit in _DAILY
        drivers += [Driver(HOLIDAYS, "switch")] * 3 if daily else [Driver(HOLIDAYS, "number")]
    sources, levels = np.array([c[1] for c in columns], int), np.array([c[2] for c in columns], float)
    return Encoding(tuple(drivers), sources, levels, settings.holidays)


def check_signs(histories: list[History], settings: Settings) -> None:
    names = {str(kind.name).strip().casefold() for history in histories for kind in history.inputs}
    if strangers := [name for name in settings.signs or {} if str(name).strip().casefold() not in names]:
        raise InputError(f"A sign is declared for {listing(strangers)}, which is not among the drivers.")


def _holidays(code: str, calendar: Calendar, positions: Ints) -> Floats:
    """For all periods but the last: the day of, before and after a holiday; or a longer period's number of them."""
    import holidays

    days = calendar.starts(positions).astype("datetime64[D]")
    first, last = days[[0, -1]].astype("datetime64[Y]").astype(int) + 1970
    country, _, region = code.upper().partition("-")
    try:
        dates = holidays.country_holidays(country, subdiv=region or None, years=range(first - 1, last + 2))
    except NotImplementedError:
        raise InputError(f"No holidays are known for {code!r}. Use a code such as US, DE or DE-BY.") from None
    known = np.array(sorted(dates), "datetime64[D]")
    if calendar.unit in _DAILY:
        return np.column_stack(
            [np.isin(days[:-1] + np.timedelta64(shift, "D"), known) for shift in (0, 1, -1)]
        ).astype(float)
    return np.diff(np.searchsorted(known, days)).astype(float)[:, None]

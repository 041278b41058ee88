"""The options that say what a table of series means, shared by `forecast` and `backtest`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kernelcast.cli import options
from kernelcast.cli.options import names
from kernelcast.core.errors import InputError
from kernelcast.forecast.models import MODELS

if TYPE_CHECKING:
    import pandas as pd

    from kernelcast.api.forecaster import Forecaster

Many = list[str] | None


@dataclass(frozen=True)
class Series:
    horizon: Annotated[int, Option(help="How many periods to forecast.")]
    target: Annotated[Many, Option(help="The column to forecast. Repeat it for several.")] = None
    time: Annotated[str | None, Option(help="The time column, if more than one could be it.")] = None
    id: Annotated[Many, Option(help="A column that tells series apart. Repeat it for several.")] = None
    drivers: Annotated[
        Many,
        Option(
            help="A,B; or TARGET=A,B for each of several targets; or none. Default: the future's columns."
        ),
    ] = None
    future: options.Future = None
    model: Annotated[str, Option(help=f"One of {', '.join(MODELS)}.")] = "auto"
    level: options.Level = "80,95"
    point: Annotated[str, Option(help="mean, which can be summed, or median.")] = "mean"
    measures: options.Measures = None
    total: Annotated[
        str | None, Option(help="A column that the targets are parts of; adds the remainder.")
    ] = None
    sign: Annotated[Many, Option(help="A driver's direction, such as price=- or gdp=+.")] = None
    categorical: Annotated[Many, Option(help="Drivers whose numbers are only labels.")] = None
    holidays: Annotated[str | None, Option(help="Add a country's public holidays, such as US or DE-BY.")] = (
        None
    )
    season: Annotated[str | None, Option(help="The season's length, or several; 1 for none.")] = None
    as_of: Annotated[str | None, Option(help="The last period to use, or each for every series' own.")] = None
    since: Annotated[str | None, Option(help="The first period to use.")] = None
    ignore: Annotated[Many, Option(help="Periods to leave out, such as 2020-03:2020-08.")] = None
    gaps: Annotated[str | None, Option(help="What a period with no value means: zero or unknown.")] = None
    duplicates: Annotated[str | None, Option(help="For a period with several rows: sum or mean.")] = None
    freq: Annotated[str | None, Option(help="Sum a log by day, week, month, quarter or year.")] = None
    allow_negative: Annotated[bool, Option("--allow-negative", help="Let any series go below zero.")] = False
    preset: Annotated[str | None, Option(help="For a paper's model: paper or radius-margin.")] = None
    sheet: options.Sheet = None
    rows: options.Rows = None
    future_sheet: options.FutureSheet = None
    measures_sheet: options.MeasuresSheet = None
    date_order: options.DateOrder = None
    decimal: options.Decimal = None
    seed: options.Seed = 0
    jobs: options.Jobs = -1

    def forecaster(self, hierarchy: bool = False, columns: Any = ()) -> "Forecaster":
        """The unfitted forecaster. A name with a comma in it is kept whole if it is among `columns`."""
        from kernelcast.api.forecaster import Forecaster

        def split(given: Many) -> list[str]:
            return [name for text in given or [] for name in ([text] if text in columns else names(text))]

        drivers: Any = split(self.drivers) if self.drivers else None
        if self.drivers and all("=" in text and text not in columns for text in self.drivers):
            drivers = {
                target: split([own]) for target, _, own in (text.partition("=") for text in self.drivers)
            }
        elif drivers == ["none"] and "none" not in columns:
            drivers = []
        return Forecaster(
            horizon=self.horizon,
            model=self.model,
            time=self.time,
            target=split(self.target) or None,
            id=split(self.id) or None,
            drivers=drivers,
            point=self.point,
            random_state=self.seed,
            n_jobs=self.jobs,
            season=[int(n) if n % 1 == 0 else n for n in numbers(self.season, "--season")] or None,  # type: ignore[misc]
            ignore=names(self.ignore) or None,
            categorical=split(self.categorical) or None,
            signs=dict(map(_sign, names(self.sign))) or None,
            allow_negative=self.allow_negative,
            hierarchy=hierarchy,
            as_of=self.as_of,
            since=self.since,
            gaps=self.gaps,
            duplicates=self.duplicates,
            freq=self.freq,
            date_order=self.date_order,
            decimal=self.decimal,
            holidays=self.holidays,
            total=self.total,
            preset=self.preset,
        )

    def tables(
        self, data: list[Path], hierarchy: bool = False
    ) -> tuple["Forecaster", "pd.DataFrame", dict[str, Any]]:
        """The unfitted forecaster, the history, and the future and the measures by name."""
        model = self.forecaster(hierarchy)
        history = read_series(data, model, self.sheet, self.rows)
        model = self.forecaster(hierarchy, set(history.columns))
        future = read_series(self.future, model, self.future_sheet, columns=list(history.columns))
        return (
            model,
            history,
            {"future": future, "measures": read_list(self.measures, model, self.measures_sheet)},
        )


def read_series(
    data: Path | list[Path] | None,
    model: "Forecaster",
    sheet: str | None = None,
    rows: str | None = None,
    columns: Sequence[str] = (),
) -> Any:
    """A table of periods, its ids spelled as given; None for no file. Unless drivers are named, `columns` may be."""
    from kernelcast.forecast.settings import several
    from kernelcast.io.reader import read_table

    if not data:
        return None
    lists = model.drivers.values() if isinstance(model.drivers, dict) else [model.drivers or columns]
    values = [*several(model.target), *(name for own in lists for name in several(own))]
    return read_table(data, sheet, rows, _text(model), model.decimal, time=model.time, values=values)


def read_list(path: Path | None, model: "Forecaster", sheet: str | None = None) -> Any:
    """A table that is a plain list, such as the measures; None for no file."""
    from kernelcast.io.reader import read_table

    return path and read_table(
        path, sheet, text=[*_text(model), "percent"], decimal=model.decimal, cases=True
    )


def numbers(text: str | None, option: str) -> list[float]:
    try:
        return [float(item.removesuffix("%")) for item in names(text)]
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, not {text!r}.") from None


def _text(model: "Forecaster") -> list[str]:
    from kernelcast.forecast.settings import several

    return [*several(model.id or "unique_id"), "scenario"]


def _sign(text: str) -> tuple[str, int]:
    name, _, sign = text.rpartition("=")
    signs = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1}
    if not name or sign.strip() not in signs:
        raise InputError(f"--sign takes a driver and its direction, such as price=- or gdp=+, not {text!r}.")
    return name, signs[sign.strip()]

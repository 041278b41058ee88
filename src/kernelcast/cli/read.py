"""kernelcast read"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from kernelcast.cli import options
from kernelcast.cli.console import deliver, show
from kernelcast.core.errors import InputError
from kernelcast.core.notes import note

if TYPE_CHECKING:
    import pandas as pd

_SHOWN = 60  # series


def read(
    data: options.Data,
    sheet: options.Sheet = None,
    rows: options.Rows = None,
    time: Annotated[str | None, Option(help="The time column, if more than one could be it.")] = None,
    decimal: options.Decimal = None,
    date_order: options.DateOrder = None,
    out: options.Out = None,
) -> None:
    """Show how a file is understood. --out writes it as the long table series, period, value.

    \b
    Example:
      kernelcast read bulletin.xlsx --sheet Receipts --out receipts.csv
    """
    from kernelcast.io.reader import read_table
    from kernelcast.io.series import name_series
    from kernelcast.io.writer import check_output
    from kernelcast.tables.roles import find_time
    from kernelcast.tables.sniff import looks_like_periods

    if out is not None:
        check_output(out, data)
    frame = read_table(data, sheet, rows, decimal=decimal)
    try:
        frame, label = find_time(frame, time)
    except InputError:
        if time is not None or any(looks_like_periods(column) for _, column in frame.items()):
            raise
        note(
            "No column holds periods, so the rows are taken to be cases, and stay as they are.", warning=True
        )
        return _show_cases(frame) if out is None else deliver(frame, out)
    series = name_series(frame, label, decimal, date_order)
    if out is not None:
        return deliver(series.long(), out)
    summary = series.summary()
    print(
        f"{len(summary):,} series, {summary['periods'].sum():,} values; time is counted by the {series.calendar.unit}."
    )
    shown = summary.head(_SHOWN)
    show(shown.assign(**{name: shown[name].map("{:.15g}".format) for name in ("first value", "last value")}))
    if len(summary) > _SHOWN:
        print(f"and {len(summary) - _SHOWN:,} more; --out writes them all.")
    return None


def _show_cases(frame: "pd.DataFrame") -> None:
    import pandas as pd

    kinds = ["numbers" if dtype.kind in "iuf" else "labels" for dtype in frame.dtypes]
    facts = {"holds": kinds, "missing": frame.isna().sum(), "first": frame.iloc[0], "last": frame.iloc[-1]}
    print(f"{len(frame):,} rows, {len(frame.columns):,} columns.")
    show(pd.DataFrame(facts).rename_axis("column").reset_index())

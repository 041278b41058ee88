"""The options that commands share, singly and in groups."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

Data = Annotated[list[Path], Argument(help="CSV, xlsx, xls, ods or Parquet; several files make one table.")]
Out = Annotated[Path | None, Option(help="Write the table here: .csv, .xlsx, .parquet or .json.")]
Report = Annotated[Path | None, Option(help="Write a report here, as one offline .html file.")]
Save = Annotated[Path | None, Option(help="Save the fitted model here, for `kernelcast predict`.")]
Sheet = Annotated[str | None, Option(help="The worksheet to read.")]
FutureSheet = Annotated[
    str | None, Option(help="The worksheet of --future, which may be the data's workbook.")
]
MeasuresSheet = Annotated[str | None, Option(help="The worksheet of --measures.")]
Rows = Annotated[str | None, Option(help="The rows of the file to read, header included, as A:B.")]
Decimal = Annotated[str | None, Option(help="The decimal mark, . or , where the file leaves it open.")]
DateOrder = Annotated[str | None, Option(help="dmy, mdy or ymd, where the dates leave it open.")]
Seed = Annotated[int, Option(help="The same seed gives the same result.")]
Jobs = Annotated[int, Option(help="Threads; -1 for every core.")]
Level = Annotated[str, Option(help="The intervals, in percent.")]
Future = Annotated[
    Path | None, Option(help="The drivers' future values, with a scenario column if there are several.")
]
Measures = Annotated[
    Path | None, Option(help="Costed changes: time, ids, name, amount or percent, and kind.")
]


def names(given: Iterable[str] | str | None) -> list[str]:
    """The items of an option that may be repeated, or hold a list with commas."""
    texts = [given] if isinstance(given, str) else given or []
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter."""
    parameters: list[inspect.Parameter] = []
    groups = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(parameter.annotation).parameters.values()  # type: ignore[arg-type]
        else:
            parameters.append(parameter)

    @wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )  # type: ignore[operator]
        command(**values)

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call

"""The command. Nothing heavy is imported until a command runs."""

import atexit
import gc
import logging
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

import kernelcast
from kernelcast.cli import backtest, forecast, predict, read, risk
from kernelcast.cli.console import progress_bar
from kernelcast.core.errors import InputError
from kernelcast.core.notes import logger
from kernelcast.core.progress import watcher

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (forecast.forecast, backtest.backtest, risk.risk, predict.predict, read.read):
    app.command()(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"kernelcast {kernelcast.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Forecasts and risk scores that can be defended.

    \b
    Example:
      kernelcast forecast taxes.xlsx --target revenue --horizon 3 --report taxes.html
    """


class _Notes(logging.Handler):
    """Prints each note once, to whatever standard error is by then."""

    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.said:
            self.said.add(text)
            print(f"{'Warning' if record.levelno > logging.INFO else 'Note'}: {text}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> None:
    """Run the command, and exit: with 2 for a user's mistake."""
    # When the process is ours: collecting the libraries' objects is a third of a short run.
    if arguments is None:
        gc.set_threshold(100_000, 20, 100)
        atexit.register(gc.freeze)
    notes, level, watching = _Notes(), logger.level, watcher.set(progress_bar)
    if isinstance(sys.stdout, TextIOWrapper):  # a name that the terminal cannot show must not lose the table
        sys.stdout.reconfigure(errors="backslashreplace")
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        app(arguments, prog_name="kernelcast")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        logger.removeHandler(notes)
        logger.setLevel(level)
        watcher.reset(watching)

"""The options that turn a forecast into a plan, shared by `forecast` and `predict`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from kernelcast.cli import options
from kernelcast.cli.console import deliver, show
from kernelcast.cli.series import read_list
from kernelcast.core.errors import InputError

if TYPE_CHECKING:
    from kernelcast.api.forecaster import Forecaster
    from kernelcast.api.plan import Plan

File = Path | None


@dataclass(frozen=True)
class Planning:
    out: options.Out = None
    report: options.Report = None
    hierarchy: Annotated[bool, Option("--hierarchy", help="Add the totals at every level of the ids.")] = (
        False
    )
    totals: Annotated[File, Option(help="Write the fiscal years' totals here, or the lead time's.")] = None
    fiscal_start: Annotated[str | None, Option(help="The fiscal year's first month, such as 7 or July.")] = (
        None
    )
    budget: Annotated[
        str | None, Option(help="A figure, or a file of them; adds the chance of reaching it.")
    ] = None
    lead_time: Annotated[int | None, Option(help="Total the demand over so many periods instead.")] = None
    service_level: Annotated[
        float, Option(help="How often the lead time's stock must suffice, in percent.")
    ] = 95
    previous: Annotated[File, Option(help="Last time's forecast; shows its misses and the revisions.")] = None
    misses: Annotated[File, Option(help="Write the previous forecast's misses here.")] = None
    bridge: Annotated[File, Option(help="Write the bridge from the last actual to the forecast here.")] = None
    elasticities: Annotated[File, Option(help="Write the buoyancy and elasticity to each driver here.")] = (
        None
    )
    paths: Annotated[File, Option(help="Write 200 joint sample paths here.")] = None

    def check(self, inputs: list[File], save: File = None) -> None:
        """Refuse, before any work, what could not be delivered."""
        if self.lead_time is not None and (self.fiscal_start or self.budget):
            raise InputError(
                "--lead-time cannot be combined with --fiscal-start or --budget: run each on its own."
            )
        if self.misses and not self.previous:
            raise InputError("--misses needs last time's forecast: name it with --previous.")
        tables = [self.out, self.totals, self.misses, self.bridge, self.elasticities, self.paths]
        check_outputs(
            [*inputs, self.previous, Path(self.budget) if self.budget else None], tables, self.report, save
        )

    def deliver(self, model: "Forecaster", plan: "Plan") -> None:
        """Make every table first, so that a mistake in any of them leaves every earlier file as it was."""
        previous = read_list(self.previous, model)
        fiscal = {"fiscal_start": self.fiscal_start or 1, "budget": self._budget(model), "previous": previous}
        extras: list[tuple[str, Any, File]] = []
        if self.lead_time is not None:
            extras.append(
                ("Demand over the lead time", plan.lead_time(self.lead_time, self.service_level), self.totals)
            )
        elif self.totals or self.fiscal_start or self.budget or self.previous:
            extras.append(("Totals", plan.totals(**fiscal), self.totals))
        if self.previous:
            extras.append(("Last time's misses", plan.misses(previous), self.misses))
        asked = ((self.bridge, plan.bridge), (self.elasticities, plan.elasticities), (self.paths, plan.paths))
        extras += [("", make(), path) for path, make in asked if path]
        table = plan.table
        if self.report:
            plan.report(self.report, **fiscal, lead_time=self.lead_time, service_level=self.service_level)
        deliver(table, self.out)
        for title, extra, path in extras:
            if path:
                deliver(extra, path)
            else:
                show(extra, title)

    def _budget(self, model: "Forecaster") -> Any:
        import pandas as pd

        from kernelcast.tables.numbers import looks_numeric, to_numbers

        if self.budget is None:
            return None
        figure = pd.Series([self.budget], name="--budget")
        return (
            to_numbers(figure, model.decimal)[0]
            if looks_numeric(figure)
            else read_list(Path(self.budget), model)
        )


def check_outputs(inputs: list[File], tables: list[File], report: File, save: File = None) -> None:
    from kernelcast.io.writer import TABLE_SUFFIXES, check_output

    outputs = [*((path, TABLE_SUFFIXES) for path in tables), (report, (".html", ".htm")), (save, None)]
    seen = set()
    for path, suffixes in outputs:
        if path is not None:
            check_output(path, inputs, suffixes=suffixes)
            if path.resolve() in seen:
                raise InputError(f"{path} is named for two outputs. Give each its own file.")
            seen.add(path.resolve())

"""`ecorl reproduce`."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ecorl_ma.apps.reproduce.scenario import DEFAULT_DIRECTORY, Request, Scenario
from ecorl_ma.cli.running import run
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.seeding import FIRST_TUNING_SEED


def reproduce(
    context: typer.Context,
    name: Annotated[
        str | None, Argument(help="The figure or benchmark to run. Leave it out to list them.")
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Run a small, rough version, to try it out.")
    ] = False,
    plot_only: Annotated[
        bool,
        Option(
            "--plot-only",
            help="Train nothing: plot your stored results, or else those that come with ecorl-ma.",
        ),
    ] = False,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help=f"The folder for the results. [default: {DEFAULT_DIRECTORY}]"),
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, help="Runs to train in parallel. [default: one for each core]")
    ] = None,
    teacher: Annotated[
        list[str] | None,
        Option(help="Add this teacher, where the scenario compares teachers. Repeatable."),
    ] = None,
    keep_runs: Annotated[
        bool,
        Option(
            "--keep-runs", help="Reuse stored runs even if your code has changed since they ran."
        ),
    ] = False,
    redo_damaged: Annotated[
        bool, Option("--redo-damaged", help="Rerun the runs whose stored files are damaged.")
    ] = False,
    seeds: Annotated[
        int | None,
        Option(
            min=1,
            max=FIRST_TUNING_SEED,
            metavar="N",
            help="Run seeds 0 to N-1 of every arm. [default: the scenario's own number]",
        ),
    ] = None,
    reuse_shipped: Annotated[
        bool,
        Option(
            "--reuse-shipped",
            help="Reuse the scores that come with ecorl-ma, and run only the missing seeds.",
        ),
    ] = False,
) -> None:
    """Reproduce a figure from a paper, or run a benchmark."""
    from ecorl_ma.registry.loading import load_registered

    if scenario := load_registered("scenario", name) if name else context.obj:
        typer.echo(scenario.title)
        request = Request(
            quick,
            plot_only,
            out,
            workers,
            teacher or (),
            keep_runs,
            redo_damaged,
            seeds,
            reuse_shipped,
        )
        for path in scenario.run(request):
            typer.echo(f"Wrote {path}")
    else:
        _list_scenarios()


def run_as_script(scenario: Scenario) -> None:
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command(help=scenario.title, context_settings={"obj": scenario})(reproduce)
    run(app)


def _list_scenarios() -> None:
    from ecorl_ma.registry.loading import load_registered, registered

    names = sorted(registered("scenario"), key=_with_padded_numbers)
    for name in names:
        try:
            title = load_registered("scenario", name).title
        except EcorlError as error:
            title = str(error)
        typer.echo(f"{name:<{max(map(len, names))}}  {title}")


def _with_padded_numbers(name: str) -> str:
    """So that figure-9 comes before figure-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)

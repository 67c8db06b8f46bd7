"""`ecorl export`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ecorl_ma.cli.results import Directory


def export(
    directory: Directory,
    arm: Annotated[str | None, Option(help="The arm to export. [default: the last]")] = None,
    seed: Annotated[int | None, Option(help="Its seed. [default: the arm's first]")] = None,
    out: Annotated[Path, Option(help="An empty folder for the files.")] = Path("exported"),
) -> None:
    """Write a trained student as policy.onnx, and its teacher's settings as schedule.csv."""
    from ecorl_ma.apps.results import load

    folder = load(directory).export(arm, seed, out)
    for path in sorted(folder.rglob("[!.]*.*")):
        typer.echo(path)

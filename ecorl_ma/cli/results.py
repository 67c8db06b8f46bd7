"""`ecorl report`, `evaluate`, `import` and `watch`: the commands for after a study has run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

Directory = Annotated[Path, Argument(help="A study's folder.")]
Texts = list[str] | None


def report(
    directories: Annotated[
        list[Path], Argument(metavar="DIR…", help="A study's folder, or several to merge.")
    ],
    out: Annotated[Path | None, Option(help="The folder to merge the studies into.")] = None,
) -> None:
    """Print a study's results and write its report.html.

    This also works while the study is still running. With --out, the studies are first merged into
    one.
    """
    from ecorl_ma.support.errors import InputError

    if out is None and len(directories) > 1:
        raise InputError("joining studies makes a new one: name its folder with --out")
    with _resumable():
        if out:
            from ecorl_ma.results.stored import read_study
            from ecorl_ma.study.joining import join

            out = join([read_study(directory) for directory in directories], out, _tell)
        show_report(out or directories[0])


def evaluate(
    directory: Directory,
    task: Annotated[
        Texts,
        Option(
            help="The task to evaluate on. Repeatable. [default: the one that each student trained "
            "on]"
        ),
    ] = None,
    suite: Annotated[
        Texts,
        Option(
            help="The test levels: NAME, NAME:knob=value,… or a file. Repeatable. [default: "
            "validation]"
        ),
    ] = None,
    sweep: Annotated[
        Texts,
        Option(
            help="Evaluate at each value of a knob, for a heat map: KNOB or KNOB=value,value,… "
            "Give it once or twice."
        ),
    ] = None,
    validation: Annotated[
        str | None,
        Option(
            help="Override the evaluation's number of levels, step limit or share of random "
            "actions, as in tasks=100,steps=200,epsilon=0."
        ),
    ] = None,
    arm: Annotated[Texts, Option(help="Evaluate only this arm. Repeatable. [default: all]")] = None,
    workers: Annotated[
        int | None, Option(help="Students to evaluate in parallel. [default: one for each core]")
    ] = None,
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask scheduler at this address.")
    ] = None,
) -> None:
    """Evaluate a study's trained students on other tasks, levels or knob values."""
    from rich.console import Console

    from ecorl_ma.results.evaluations import read_evaluations
    from ecorl_ma.results.stored import read_study
    from ecorl_ma.study.evaluate import Request, run_evaluations
    from ecorl_ma.study.options import Execution

    execution = Execution(workers, console=Console(stderr=True), cluster=cluster)
    with _resumable():
        folders = run_evaluations(
            directory, Request(task, suite, sweep, validation, arm), execution
        )
        show_report(directory)
    asked = [each for each in read_evaluations(read_study(directory)) if each.folder in folders]
    if any(scores.error for each in asked for scores in each.ended.values()):
        raise typer.Exit(1)


def import_curves(
    curves: Annotated[
        Path,
        Argument(
            help="A CSV file with the columns arm, seed, step and score, or an export from W&B or "
            "TensorBoard. Or a folder of such files, or of SB3's evaluations.npz files."
        ),
    ],
    out: Annotated[Path, Option(help="A new folder, or an existing study to add the curves to.")],
    columns: Annotated[
        str | None,
        Option(
            metavar="ROLE=NAME,…",
            help="The table's own names for arm, seed, step and score, as in "
            "step=_step,score=reward. With score=A+B or score=*, each of those columns is an arm.",
        ),
    ] = None,
    numbers: Annotated[
        str | None,
        Option(metavar="seeds|arms", help="What names such as ppo_64 and ppo_128 stand for."),
    ] = None,
    steps: Annotated[
        str | None,
        Option(metavar="N", help="Cut the curves off at this step. [default: where they end]"),
    ] = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="NAME", help="The arm that the rest are compared with. [default: the first]"
        ),
    ] = None,
    beside: Annotated[
        str | None,
        Option(
            metavar="ARM",
            help="If the study has several groups, add the curves to this arm's group.",
        ),
    ] = None,
    batches: Annotated[
        str | None,
        Option(
            metavar="N,N,…",
            help="If you added seeds until a result was significant: the size of each planned "
            "batch, so that the tests allow for it.",
        ),
    ] = None,
    score_label: Annotated[
        str, Option(help="What the score measures, for the figures' axes.")
    ] = "imported score",
) -> None:
    """Import learning curves made elsewhere, to get their statistics and report."""
    from ecorl_ma.apps.importing.study import add_curves

    sizes = batches.split(",") if batches else []
    with _resumable():
        options = columns, numbers, steps, baseline, beside, sizes, score_label
        show_report(add_curves(curves, out, *options, _tell))


def _tell(text: str) -> None:
    from ecorl_ma.support.text import printable

    typer.echo(printable(text), err=True)


@contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        typer.echo("Stopped. What is done is kept: run the same command to finish.", err=True)
        raise typer.Exit(130) from None


def show_report(directory: Path) -> int:
    """Write and print a study's report, and return the number of failed runs."""
    from rich.console import Console

    from ecorl_ma.report.terminal import print_summary
    from ecorl_ma.report.write import write_report

    findings = write_report(directory)
    print_summary(findings, Console())
    typer.echo(f"Report: {directory / 'report.html'}")
    return int((findings.runs["status"] == "failed").sum())


def watch(
    directory: Directory,
    arm: Annotated[str | None, Option(help="The arm to show. [default: the last]")] = None,
    seed: Annotated[int | None, Option(help="The seed to show. [default: the arm's first]")] = None,
    tasks: Annotated[int, Option(min=1, max=20, help="How many validation levels to show.")] = 5,
    out: Annotated[
        Path | None, Option(help="The GIF to write. [default: in the run's folder]")
    ] = None,
) -> None:
    """Make a GIF of a trained student playing the first validation levels."""
    from ecorl_ma.apps.watch import watch as make_gif
    from ecorl_ma.support.errors import InputError
    from ecorl_ma.support.files import user_path, write_atomically

    if out and out.suffix.lower() != ".gif":
        raise InputError(f"--out {out} must end in .gif")
    run, gif = make_gif(directory, arm, seed, tasks)
    path = user_path(out) if out else run.folder / "watch.gif"
    write_atomically(path, gif)
    typer.echo(f"{run.arm.name}, seed {run.record.seed}: {path}")

"""`ecorl check`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import typer
from typer import Option

from ecorl_ma.support.errors import InputError, PluginError, describe

Spellings = list[str] | None


def check(
    teacher: Annotated[
        Spellings, Option(help="A teacher to check, such as mine.py:MyTeacher. Repeatable.")
    ] = None,
    student: Annotated[
        Spellings, Option(help="A student to check, such as mine.py:MyStudent. Repeatable.")
    ] = None,
    task: Annotated[
        str | None,
        Option(
            help="A task to check. Teachers and students are then checked on it. [default: "
            "tool-making]"
        ),
    ] = None,
    episodic: Annotated[
        bool, Option("--episodic", help="Train in episodes, rather than without resets.")
    ] = False,
    steps: Annotated[
        int, Option(min=1, help="Simulated training steps in a teacher's check.")
    ] = 300_000,
    lesson_steps: Annotated[
        int, Option(min=1, help="Steps between the teacher's decisions.")
    ] = 500,
) -> None:
    """Check your own teacher, student or task for common faults.

    Each must implement its interface, give the same results twice from one seed, and resume from a
    checkpoint unchanged.
    """
    from ecorl_ma.conformance import check_student, check_task, check_teacher

    if not (teacher or student or task):
        raise InputError("name what to check with --teacher, --student or --task")
    if task and not _passes(f"task {task}", partial(check_task, task)):
        raise typer.Exit(1)
    setting = {"task": task or "tool-making", "lesson_steps": lesson_steps}
    setting |= {"episodic": True} if episodic else {}
    checks = {f"teacher {t}": partial(check_teacher, t, steps=steps) for t in teacher or ()}
    checks |= {f"student {s}": partial(check_student, s) for s in student or ()}
    passed = [_passes(name, partial(run, **setting)) for name, run in checks.items()]
    if not all(passed):
        raise typer.Exit(1)


def _passes(name: str, run: Callable[[], list[str]]) -> bool:
    try:
        cautions = run()
    except PluginError as error:
        typer.echo(f"FAILED   {describe(error)}")
        return False
    typer.echo(f"ok       {name}")
    for caution in cautions:
        typer.echo(f"caution  {caution}")
    return True

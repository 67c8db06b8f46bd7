"""`ecorl tune`, which takes most flags of `ecorl compare`."""

import inspect
from typing import Annotated, Any

import typer
from typer import Option

from ecorl_ma.apps.tune import ONLY_FOR_COMPARE, USUAL_RUNS
from ecorl_ma.cli.compare import flag_of
from ecorl_ma.study.options import OPTIONS, described
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import parse_options

_HELP = {
    "teacher": "The teacher to tune. Any options that it is given stay fixed. [default: none, "
    "and the student is tuned]",
    "student": "The learning algorithm. [default: the task's]",
    "factor": "What to tune: teacher or student. [default: the teacher, if there is one]",
    "first_seed": "The first tuning seed. [default: 1000]",
}


def tune(
    *,
    runs: Annotated[str, Option(metavar="N", help="The most runs to take.")] = str(USUAL_RUNS),
    ranges: Annotated[
        list[str] | None,
        Option(
            "--range",
            metavar="OPTION=RANGE",
            help="Repeatable. Add or replace a range to search, as in every=1000..50000, or "
            "choices, as in score=max-mc,value-loss.",
        ),
    ] = None,
    measure: Annotated[
        str, Option(metavar="NAME", help="The score to raise: auc or final.")
    ] = "auc",
    **flags: Any,
) -> None:
    """Search a teacher's or a student's options, on the tuning seeds.

    It prints the winner, and the `ecorl compare` command that confirms it on fresh seeds. If the
    search is interrupted, the same command resumes it.
    """
    from ecorl_ma.apps.tune import running
    from ecorl_ma.study.execute import HOW_TO_RESUME

    searched: dict[str, str] = {}
    for text in ranges or ():
        for name, value in parse_options(text).items():
            if searched.setdefault(name, value) != value:
                raise InputError(f"{name} has two ranges")
    given: dict[str, Any] = {"runs": runs, "ranges": searched, "measure": measure} | flags
    try:
        tuning = running.tune(**{k: v for k, v in given.items() if v not in (None, (), [])})
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {HOW_TO_RESUME}", err=True)
        raise typer.Exit(130) from None
    if flags["progress"] is False:  # or it has been printed
        typer.echo(tuning)


_SHARED = [flag_of(n, _HELP.get(n) or described(n)) for n in OPTIONS if n not in ONLY_FOR_COMPARE]
*_OWN, _ = inspect.signature(tune).parameters.values()
tune.__signature__ = inspect.Signature([*_SHARED[:3], *_OWN, *_SHARED[3:]])  # type: ignore[attr-defined]
tune.__annotations__ = {}  # or typer would prefer them to the signature's

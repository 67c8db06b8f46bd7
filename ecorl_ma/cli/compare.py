"""`ecorl compare`, which has a flag for each of a study's options."""

import inspect
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ecorl_ma.cli.results import show_report
from ecorl_ma.study.options import OPTIONS, Options, described

_FILE_HELP = "A TOML file with these options as keys. Flags override it."


def compare(study_file: Path | None = None, **flags: Any) -> None:
    """Compare teachers over several seeds, and write a report.

    Each combination of the repeatable options, apart from --suite, is one arm of the study, and is
    trained once for each seed. If the study is interrupted, the same command resumes it. `ecorl
    list` shows the tasks, teachers and students.
    """
    from ecorl_ma.apps.compare import carry_out
    from ecorl_ma.study.execute import HOW_TO_RESUME
    from ecorl_ma.study.study_file import read_study_file

    # An omitted flag leaves the option to the study file, or else at its default.
    flags = {name: value for name, value in flags.items() if value not in (None, (), [])}
    options = Options(**(read_study_file(study_file, skip=flags) if study_file else {}) | flags)
    try:
        directory = carry_out(options).directory
        failed = not options.dry_run and show_report(directory)
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {HOW_TO_RESUME}", err=True)
        raise typer.Exit(130) from None
    if failed:
        raise typer.Exit(1)


def flag_of(name: str, text: str = "") -> inspect.Parameter:
    """The parameter from which typer makes the flag of one of a study's options."""
    about, flag = OPTIONS[name], f"--{name.replace('_', '-')}"
    kind: Any = bool if not about.metavar else list[str] if about.several else str
    spelling = "/".join(filter(None, [flag, about.opposite]))
    text = text or "Repeatable. " * (kind == list[str]) + described(name)
    annotation = Annotated[kind | None, Option(spelling, metavar=about.metavar or None, help=text)]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_FILE = inspect.Parameter(
    "study_file",
    inspect.Parameter.KEYWORD_ONLY,
    default=None,
    annotation=Annotated[Path | None, Argument(metavar="[STUDY.toml]", help=_FILE_HELP)],
)
compare.__signature__ = inspect.Signature([_FILE, *map(flag_of, OPTIONS)])  # type: ignore[attr-defined]
compare.__annotations__ = {}  # or typer would prefer them to the signature's

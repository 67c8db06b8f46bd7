"""`ecorl list`."""

import inspect
import itertools
import re
import textwrap
from typing import Annotated, Any

import typer

from ecorl_ma.support.errors import EcorlError, unknown

_KINDS = {"tasks": "task", "teachers": "teacher", "students": "student"}


def list_plugins(
    what: Annotated[
        str | None,
        typer.Argument(
            help="tasks, teachers, students, or one name for its full description. [default: all]"
        ),
    ] = None,
) -> None:
    """List the tasks, teachers and students, with their options."""
    from ecorl_ma.registry.loading import registered

    names = {plural: sorted(registered(kind)) for plural, kind in _KINDS.items()}
    chosen = {
        plural: [name for name in listed if what in (None, plural, name)]
        for plural, listed in names.items()
    }
    if not any(chosen.values()):
        raise unknown("name", what, itertools.chain(names, *names.values()))
    for plural in filter(chosen.get, chosen):
        typer.secho(plural.title(), bold=True)
        for name in chosen[plural]:
            for index, paragraph in enumerate(_describe(_KINDS[plural], name, name == what)):
                margin = f"  {'' if index else name:<19} "
                lines = textwrap.wrap(paragraph, 78, break_on_hyphens=False)
                typer.echo(margin + f"\n{' ' * len(margin)}".join(lines))
        typer.echo()


def _describe(kind: str, name: str, in_full: bool) -> list[str]:
    from ecorl_ma.registry.loading import load_registered
    from ecorl_ma.support.options import option_parameters

    try:
        factory = load_registered(kind, name)
    except EcorlError as error:
        return [f"unavailable: {error}"]
    # Each entry of a section such as "Args:" is a paragraph too.
    parts = re.split(r"\n\n|\n {4}(?=\*{0,2}\w+:)", inspect.getdoc(factory) or "")
    paragraphs = [" ".join(part.split()) for part in parts if part != "Args:"]
    paragraphs = paragraphs[: None if in_full else 1]
    options = [_spell(parameter) for parameter in option_parameters(factory).values()]
    lines = {"options": options, "defaults": _defaults(kind, factory)}
    return paragraphs + [f"{title}: {', '.join(items)}" for title, items in lines.items() if items]


def _defaults(kind: str, factory: Any) -> list[str]:
    """What a study takes from this task or student, where the user does not say."""
    if kind != "task":
        worlds = getattr(factory, "default_worlds", 1)
        return [f"{worlds} worlds"] * (worlds > 1)
    if not (usual := getattr(factory, "defaults", None)):
        return []
    episodic = usual.episodic or not getattr(factory, "endless", True)
    return [usual.student, f"{usual.steps:,} steps in {'episodes' if episodic else 'one life'}"]


def _spell(parameter: inspect.Parameter) -> str:
    if parameter.kind is parameter.VAR_KEYWORD:
        return "…"
    default = parameter.default
    if isinstance(default, bool):
        default = str(default).lower()
    shown = isinstance(default, int | float | str)
    return f"{parameter.name}={default}" if shown else parameter.name

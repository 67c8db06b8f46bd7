"""`ecorl teach`."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from ecorl_ma.study.options import OPTIONS, described


def _as_in_compare(name: str) -> Any:
    return Option(metavar=OPTIONS[name].metavar, help=described(name))


def teach(
    task: Annotated[str | None, _as_in_compare("task")] = None,
    student: Annotated[str | None, _as_in_compare("student")] = None,
    baseline: Annotated[
        str | None,
        Option(
            help="A teacher whose learning curve is shown beside yours. [default: linear, or "
            "uniform for choices with no order]"
        ),
    ] = None,
    seed: Annotated[
        str | None,
        Option(metavar="N", help="The run's seed. [default: 1000, the first tuning seed]"),
    ] = None,
    steps: Annotated[str | None, _as_in_compare("steps")] = None,
    eval_every: Annotated[str | None, _as_in_compare("eval_every")] = None,
    episodic: Annotated[
        bool | None, Option("--episodic/--one-life", help=described("episodic"))
    ] = None,
    reward: Annotated[str | None, _as_in_compare("reward")] = None,
    lesson_steps: Annotated[str | None, _as_in_compare("lesson_steps")] = None,
    validation: Annotated[str | None, _as_in_compare("validation")] = None,
    out: Annotated[
        Path | None, Option(help="The folder for your decisions. [default: under ./studies]")
    ] = None,
    keep_decisions: Annotated[
        bool,
        Option(
            "--keep-decisions",
            help="Continue from your stored decisions even if your task or student has changed.",
        ),
    ] = False,
    terminal: Annotated[
        bool, Option("--terminal", help="Teach in the terminal instead of the browser.")
    ] = False,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="The web page's port; 0 picks a free one.")
    ] = 0,
) -> None:
    """Be the teacher yourself, in the browser or the terminal."""
    from ecorl_ma.apps.teach import wording
    from ecorl_ma.apps.teach.background import Background
    from ecorl_ma.apps.teach.opening import open_session
    from ecorl_ma.apps.teach.terminal import Prompt
    from ecorl_ma.support.errors import import_extra

    options = {
        "task": task,
        "teacher": baseline,
        "student": student,
        "seed": seed,
        "steps": steps,
        "eval_every": eval_every,
        "episodic": episodic,
        "reward": reward,
        "lesson_steps": lesson_steps,
        "validation": validation,
    }
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # envs are drawn off the main thread
    with ExitStack() as stack:
        if not terminal:
            server = import_extra("ecorl_ma.apps.teach.server", "teach")
            listener = stack.enter_context(server.listen(port))
        session = stack.enter_context(open_session(options, out, keep_decisions=keep_decisions))
        verb = "Continuing" if session.teaching.turn > 1 else "Teaching"
        typer.echo(f"{verb} {wording.setup(session.teaching)}.")
        typer.echo(f"Each decision is stored at once in {session.folder.path}.")
        if not terminal and (notice := session.status().notice):
            typer.echo(notice)
        # At the prompt Ctrl-C only interrupts training, so SIGTERM needs its own way to exit.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(130))
        try:
            with Background(session) as background:
                if terminal:
                    Prompt(background).run()
                else:
                    server.serve(background, listener, _announce)
        finally:
            typer.echo("\nThe same command continues from here.")
            if command := wording.replay_command(session.status().teaching, session.folder):
                typer.echo(f"To compare your schedule over several seeds:\n  {command}")


def _announce(address: str) -> None:
    typer.echo(f"Open this address in a browser. Press Ctrl-C here to quit.\n\n  {address}")

"""`ecorl teach`."""

import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def teach(
    task: Annotated[
        str | None,
        Option(
            help="The environment: NAME, NAME:key=value,… or a file. [default: "
            "tool-making:resources=1,dynamics=0.05]"
        ),
    ] = None,
    student: Annotated[str, Option(help="The learning algorithm that you teach.")] = "double-dqn",
    baseline: Annotated[
        str, Option(help="A teacher whose learning curve is shown beside yours.")
    ] = "linear",
    seed: Annotated[
        str | None,
        Option(metavar="N", help="The run's seed. Seeds from 1000 up are for tuning. [default: 0]"),
    ] = None,
    steps: Annotated[str, Option(metavar="N", help="Training steps in total.")] = "300000",
    eval_every: Annotated[
        str | None,
        Option(
            metavar="N",
            help="Training steps between evaluations on the validation levels. [default: 5000]",
        ),
    ] = None,
    episodic: Annotated[
        bool, Option("--episodic", help="Train in episodes, rather than without resets.")
    ] = False,
    reward: Annotated[str, Option(help="Which of the task's rewards the student gets.")] = "sparse",
    lesson_steps: Annotated[
        str, Option(metavar="N", help="Steps in a lesson. Each decision lasts one or more lessons.")
    ] = "500",
    validation: Annotated[
        str | None,
        Option(
            help="Override the evaluation's number of levels, step limit or share of random "
            "actions, as in tasks=100,steps=200,epsilon=0."
        ),
    ] = None,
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
    from ecorl_ma.study.options import USUAL_TASK
    from ecorl_ma.study.spec import Seed, declare
    from ecorl_ma.support.errors import import_extra
    from ecorl_ma.support.options import check_value

    study = declare(
        task or USUAL_TASK,
        baseline,
        student,
        seeds=[check_value("seed", "0" if seed is None else seed, Seed)],
        steps=steps,
        eval_every=eval_every,
        episodic=episodic,
        reward=reward,
        lesson_steps=lesson_steps,
        validation=validation,
    )
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # envs are drawn off the main thread
    with ExitStack() as stack:
        if not terminal:
            server = import_extra("ecorl_ma.apps.teach.server", "teach")
            listener = stack.enter_context(server.listen(port))
        session = stack.enter_context(
            open_session(study, out, any_seed=seed is None, keep_decisions=keep_decisions)
        )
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

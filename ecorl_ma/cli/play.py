"""`ecorl play`."""

from typing import Annotated

import typer


def play(
    task: Annotated[
        str,
        typer.Option(
            metavar="NAME:KEY=VALUE,…", help="The task to play, by name or as a TOML file."
        ),
    ] = "tool-making",
    episodic: Annotated[
        bool, typer.Option("--episodic", help="Play in episodes, rather than without resets.")
    ] = False,
    reward: Annotated[str, typer.Option(help="Which of the task's rewards to show.")] = "sparse",
    seed: Annotated[
        int | None, typer.Option(min=0, help="A seed, to get the same world each time.")
    ] = None,
    window: Annotated[
        bool, typer.Option("--window", help="Play in a graphical window instead of the terminal.")
    ] = False,
) -> None:
    """Play a task yourself with the keyboard."""
    from ecorl_ma.adapters.student_view import student_env
    from ecorl_ma.apps.play import Game, play_in_terminal, play_in_window

    game = Game(student_env(task, episodic=episodic or None, reward=reward), seed)
    (play_in_window if window else play_in_terminal)(game)
    typer.echo(game.tally())

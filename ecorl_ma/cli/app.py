"""The commands. Each imports its library code when it runs, so that `--help` is quick."""

from typing import Annotated

import typer

import ecorl_ma
from ecorl_ma.cli.check import check
from ecorl_ma.cli.compare import compare
from ecorl_ma.cli.export import export
from ecorl_ma.cli.hypercube import hypercube
from ecorl_ma.cli.listing import list_plugins
from ecorl_ma.cli.play import play
from ecorl_ma.cli.reproduce import reproduce
from ecorl_ma.cli.results import evaluate, import_curves, report, watch
from ecorl_ma.cli.running import Commands
from ecorl_ma.cli.solve import solve
from ecorl_ma.cli.teach import teach
from ecorl_ma.cli.train_teacher import train_teacher
from ecorl_ma.cli.tune import tune

app = typer.Typer(
    name="ecorl",
    cls=Commands,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback(invoke_without_command=True)
def _ecorl(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Environment shaping for reinforcement learning.

    A student (an RL agent) trains on a task (an environment), while a teacher (a curriculum) sets
    the task's knobs, such as how far away objects appear. Start with `ecorl list` and `ecorl
    compare`.
    """
    if version or not context.invoked_subcommand:
        typer.echo(f"ecorl-ma {ecorl_ma.__version__}" if version else context.get_help())
        raise typer.Exit


app.command()(compare)
app.command()(tune)
app.command()(report)
app.command()(evaluate)
app.command("import")(import_curves)
app.command()(watch)
app.command()(export)
app.command("list")(list_plugins)
app.command()(play)
app.command()(teach)
app.command()(solve)
app.command()(reproduce)
app.command()(train_teacher)
app.command()(check)
app.command()(hypercube)

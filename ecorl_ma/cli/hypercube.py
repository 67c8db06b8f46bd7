"""`ecorl hypercube`."""

from typing import Annotated

import typer
from typer import Option


def hypercube(
    teacher: Annotated[
        list[str], Option(help="A teacher to test, such as mine.py:MyTeacher. Repeatable.")
    ],
    dimensions: Annotated[int, Option(help="The cube's dimensions, each with 10 cells.")] = 2,
    irrelevant: Annotated[int, Option(help="Extra knobs that have no effect.")] = 0,
    episodes: Annotated[int, Option(help="Episodes in each run.")] = 20_000,
    seeds: Annotated[int, Option(min=1, help="Runs for each teacher.")] = 1,
) -> None:
    """Test teachers in seconds on a toy problem that needs no training.

    In the hypercube of Portelas et al. (2019), only one cell can be learned at first, and mastering
    a cell unlocks its neighbours. A teacher's score is the share of the cells that it unlocks.
    """
    from ecorl_ma.conformance import hypercube as unlocked_by
    from ecorl_ma.registry import resolve
    from ecorl_ma.support.text import printable

    cube = {"dimensions": dimensions, "irrelevant": irrelevant, "episodes": episodes}
    for plugin in [resolve("teacher", spelling) for spelling in teacher]:
        shares = [unlocked_by(plugin, seed=seed, **cube) for seed in range(seeds)]
        each = f" ({', '.join(f'{100 * s:.3g}' for s in shares)})" if seeds > 1 else ""
        typer.echo(f"{printable(plugin.label)}: {100 * sum(shares) / seeds:.3g}% unlocked{each}")

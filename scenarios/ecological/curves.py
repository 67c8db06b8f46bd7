"""A figure of validation curves, with the claims that rest on it."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from ecorl_ma.experiment import (
    Scenario,
    Scores,
    arm_colors,
    draw_curves,
    experiment,
    paper_style,
    save_figure,
)
from ecorl_ma.support.style import WIDTH
from scenarios.ecological.claims import Claim
from scenarios.ecological.setups import FOOD
from scenarios.ecological.tables import Panels, claims_table, publish, runs_table
from scenarios.shipped import SHIPPED


def curves_scenario(
    name: str,
    title: str,
    panels: Panels,
    claims: Sequence[Claim],
    with_teachers: Callable[[Sequence[str]], Scenario] | None = None,
) -> Scenario:
    def present(scores: Scores, stem: Path) -> Iterator[Path]:
        yield publish(stem, runs_table(scores, panels), claims_table(scores, claims))
        yield from save(_figure(scores, panels), stem)

    setups = [setup for panel in panels.values() for setup in panel.values()]
    return experiment(name, title, setups, present, shipped=SHIPPED, with_teachers=with_teachers)


def save(figure: Figure, stem: Path) -> Iterator[Path]:
    for suffix in (".png", ".pdf"):
        save_figure(figure, stem.with_suffix(suffix))
        yield stem.with_suffix(suffix)


@paper_style()
def _figure(scores: Scores, panels: Panels) -> Figure:
    """Each panel has its legend beneath it, unless one legend serves them all."""
    columns = 2 if len(panels) in (2, 4) else min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    labels = list(dict.fromkeys(label for panel in panels.values() for label in panel))
    shared = any(list(panel) == labels for panel in panels.values())
    figure = Figure((WIDTH, 2.1 * rows + 0.6))
    for place, (title, setups) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(rows, columns, place, title=title)
        colors = arm_colors(labels if shared else setups)
        draw_curves(axes, scores.curves(setups), colors)
        if any(setup.task.startswith(FOOD) for setup in setups.values()):
            axes.set_ylabel("validation return")
        else:
            axes.set(ylabel="share of tasks solved", ylim=(0, 1))
        if not shared:
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.3), ncols=2, columnspacing=1)
        elif list(setups) == labels:
            handles = axes.get_lines()
    if shared:
        figure.legend(
            handles, labels, loc="outside lower center", ncols=3 if len(labels) > 4 else 4
        )
    return figure

"""Where students spent each quarter of their training."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ecorl_ma.experiment import Runs, Scenario, Scores, Setup, experiment, paper_style
from ecorl_ma.report.drawing import draw_heat_map
from ecorl_ma.support.style import WIDTH
from scenarios.ecological.claims import Claim
from scenarios.ecological.curves import save
from scenarios.ecological.tables import claims_table, publish
from scenarios.shipped import SHIPPED


def visits_scenario(
    name: str,
    title: str,
    setups: Mapping[str, Setup],
    claims: Sequence[Claim],
    undrawn: Iterable[Setup] = (),
) -> Scenario:
    """`undrawn` setups are run for the claims alone."""

    def extract(runs: Runs) -> dict[str, object]:
        """Summed over the seeds; walls stay negative."""
        return {
            label: np.sum([np.asarray(run.visits()) for run in runs[setup.name]], axis=0).tolist()
            for label, setup in setups.items()
        }

    def present(scores: Scores, stem: Path) -> Iterator[Path]:
        yield publish(stem, claims_table(scores, claims))
        yield from save(_figure(scores.details()), stem)

    needed = [*setups.values(), *undrawn]
    return experiment(name, title, needed, present, shipped=SHIPPED, extract=extract)


@paper_style()
def _figure(visits: Mapping[str, list]) -> Figure:
    counts = np.array(list(visits.values()), float)  # method × quarter × row × column
    totals = counts.clip(0).sum(axis=(2, 3), keepdims=True)
    percent = np.where(counts < 0, -1, 100 * counts / totals.clip(1))
    figure = Figure((WIDTH, 4.9))
    grid = figure.subplots(counts.shape[1], len(counts))
    scale = Normalize(0, percent.max())
    for column, label, quarters in zip(grid.T, visits, percent, strict=True):
        column[0].set_title(label.replace(" ", "\n", 1), loc="center")
        for axes, quarter in zip(column, quarters, strict=True):
            image = draw_heat_map(axes, quarter, scale)
    for number, axes in enumerate(grid[:, 0], start=1):
        axes.set_ylabel(f"quarter {number}")
    figure.colorbar(image, ax=grid, shrink=0.6, label="steps on the tile, all seeds (%)")
    return figure

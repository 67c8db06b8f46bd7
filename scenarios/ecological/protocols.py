"""A figure in the authors' setup: mean scores and verdicts under each validation protocol."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from scipy import stats

from ecorl_ma.experiment import (
    Estimate,
    Runs,
    Scenario,
    Scores,
    Setup,
    Table,
    arm_colors,
    draw_curves,
    experiment,
    paper_style,
)
from ecorl_ma.results.statistics import CONFIDENCE, RESAMPLES
from ecorl_ma.support.style import WIDTH
from scenarios.ecological.authors import EARLY, LATE
from scenarios.ecological.claims import Claim, verdicts
from scenarios.ecological.curves import save
from scenarios.ecological.tables import Panels, publish, table_of
from scenarios.shipped import SHIPPED


def protocols_scenario(
    name: str,
    title: str,
    panels: Panels,
    claims: Sequence[Claim],
    published: Mapping[Setup, float] | None = None,
    looks: Sequence[int] = (),
) -> Scenario:
    """As `curves_scenario`. The figure marks `published` scores; `looks` are as in `verdicts`."""

    def present(late: Scores, stem: Path) -> Iterator[Path]:
        protocols = by_protocol(late)
        yield publish(
            stem, means_table(protocols, panels), verdicts_table(protocols, claims, looks)
        )
        yield from save(_figure(protocols, panels, published or {}), stem)

    setups = [setup for panel in panels.values() for setup in panel.values()]
    return experiment(name, title, setups, present, shipped=SHIPPED, extract=_early_curves)


def _early_curves(runs: Runs) -> dict[str, dict[str, str]]:
    return {
        setup: {str(run.record.seed): Scores.curve_text(run.suites()["score"]) for run in of_setup}
        for setup, of_setup in runs.items()
    }


def by_protocol(late: Scores) -> dict[str, Scores]:
    return {LATE: late, EARLY: late.with_curves(late.details())}


def mean(values: ArrayLike) -> Estimate:
    """The mean over the first axis, as the paper's plots have it, with a bootstrap interval."""
    values = np.asarray(values, float)
    if len(values) == 1:
        return Estimate(values[0], values[0] * np.nan, values[0] * np.nan)
    interval = stats.bootstrap(
        [values],
        np.mean,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=0,
    ).confidence_interval
    return Estimate(values.mean(axis=0), *interval)


def means_table(protocols: Mapping[str, Scores], panels: Panels) -> Table:
    rows = [
        [
            f"{title}: {label}",
            str(len(protocols[LATE][setup])),
            *(mean(scores[setup]["final"]).text() for scores in protocols.values()),
        ]
        for title, setups in panels.items()
        for label, setup in setups.items()
    ]
    return table_of(["Arm", "Seeds", *(f"Mean `final`, {name}" for name in protocols)], rows)


def verdicts_table(
    protocols: Mapping[str, Scores], claims: Sequence[Claim], looks: Sequence[int]
) -> Table:
    """The claims are one family under each protocol."""
    columns = [
        [
            f"{claim.estimate(scores).text('+z.2f')}, **{verdict}**"
            for claim, verdict in zip(claims, verdicts(scores, claims, looks), strict=True)
        ]
        for scores in protocols.values()
    ]
    rows = [[claim.text, *cells] for claim, *cells in zip(claims, *columns, strict=True)]
    return table_of(["Claim", *(f"{name.capitalize()} protocol" for name in protocols)], rows)


@paper_style()
def _figure(
    protocols: Mapping[str, Scores], panels: Panels, published: Mapping[Setup, float]
) -> Figure:
    labels = list(dict.fromkeys(label for panel in panels.values() for label in panel))
    colors = arm_colors(labels)
    figure = Figure((WIDTH, 4.8 if len(panels) > 1 else 2.7))
    places = iter(np.ravel(figure.subplots(len(panels), len(protocols))))
    lines: dict[str, Line2D] = {}
    for title, setups in panels.items():
        for protocol, scores in protocols.items():
            axes = next(places)
            draw_curves(axes, scores.curves(setups), colors, estimate=mean)
            axes.set(title=f"{title}, {protocol} protocol", ylabel="share of tasks solved")
            axes.set_ylim(0, 1)
            for label, setup in setups.items():
                if setup in published:
                    _mark(axes, published[setup], colors[label])
            lines |= {str(line.get_label()): line for line in axes.get_lines()}
    legend = [label for label in [*labels, "the paper"] if label in lines]
    handles = [lines[label] for label in legend]
    figure.legend(handles, legend, loc="outside lower center", ncols=3 if len(legend) > 5 else 5)
    return figure


def _mark(axes: Axes, score: float, color: str) -> None:
    """An arrowhead at the right edge."""
    edge = axes.get_yaxis_transform()
    axes.plot(1.02, score, "<", color=color, markersize=5, transform=edge, clip_on=False)
    axes.plot([], [], "<", color="grey", markersize=5, label="the paper")

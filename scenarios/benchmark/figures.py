"""The teacher benchmark's figures."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ecorl_ma.experiment import Scores, arm_colors, draw_curves, paper_style
from ecorl_ma.support.style import INK, MUTED, WIDTH
from ecorl_ma.support.text import wrapped
from scenarios.benchmark.standings import BASELINE, STEP_COUNTS, Settings, ranked

_OTHERS = "#b4b9bf"
_FREE_PROBES: dict[str, Any] = {"marker": "|", "linestyle": "", "color": INK, "markersize": 7}


@paper_style()
def standings_figure(standings: pd.DataFrame, colors: Mapping) -> Figure:
    """For each group of settings, the aggregate beside the chance."""
    teachers, groups = ranked(standings), standings.groupby("settings", sort=False)
    figure = Figure((WIDTH, 1.2 + 0.2 * len(teachers)))
    grid = figure.subplots(1, 2 * len(groups), sharey=True).reshape(-1, 2)
    for (aggregates, chances), (group, rows) in zip(grid, groups, strict=True):
        rows = rows.set_index(["steps", "teacher"])
        with_probes, training = (rows.loc[steps].reindex(teachers) for steps in STEP_COUNTS)
        for axes, column in ((aggregates, "auc"), (chances, "beats_linear")):
            _draw_intervals(axes, with_probes.reset_index(), column, colors)
            axes.plot(training[column], range(len(teachers)), zorder=3, **_FREE_PROBES)
        aggregates.set(title=f"{group} settings", xlabel="scaled auc")
        chances.axvline(0.5, color=MUTED, lw=0.8, linestyle=(0, (4, 3)))
        chances.set(xlabel="P(> tuned linear)", xlim=(-0.03, 1.03))
    handles = [Line2D([], [], color=INK, marker="o", ms=4), Line2D([], [], **_FREE_PROBES)]
    labels = ["probes counted, with 95% interval", "probes free"]
    figure.legend(handles, labels, loc="outside upper center", ncols=2)
    return figure


@paper_style()
def curves_figure(settings: Settings, scores: Scores, colors: Mapping, xlabel: str) -> Figure:
    """A panel for each setting, with a curve for each of the teachers in `colors`."""
    figure = Figure((WIDTH, 4))
    grid = figure.subplots(2, math.ceil(len(settings) / 2))
    for axes, (name, setting) in zip(grid.flat, settings.items(), strict=False):
        arms = {label: setting.arms[label] for label in colors if label in setting.arms}
        draw_curves(axes, scores.curves(arms), colors)
        axes.set(title=name, xlabel="")
    figure.supxlabel(xlabel, size="medium")
    figure.supylabel("validation score", size="medium")
    handles = [Line2D([], [], color=color, lw=2) for color in colors.values()]
    figure.legend(handles, map(_label, colors), loc="outside upper center", ncols=5)
    return figure


def highlighted(settings: Settings) -> dict[str, str]:
    """Colours for the teachers that the curves show."""
    added = [teacher for setting in settings.values() for teacher in setting.added]
    return arm_colors(list(dict.fromkeys(["none", BASELINE, "auto", "uniform", "currot", *added])))


def _label(teacher: str) -> str:
    return wrapped(teacher, 22, lines=2)


def _draw_intervals(axes: Axes, summary: pd.DataFrame, column: str, colors: Mapping) -> None:
    for place, row in enumerate(summary.to_dict("records")):
        color = colors.get(row["teacher"], _OTHERS)
        axes.plot([row[f"{column}_low"], row[f"{column}_high"]], [place] * 2, color=color)
        axes.plot(row[column], place, "o", color=color, markersize=4)
    axes.set_yticks(range(len(summary)), map(_label, summary["teacher"]))
    axes.set_ylim(len(summary) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid()

"""Which arms share axes, how each arm is drawn, and laying out plots under their legends."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ecorl_ma.report.labels import SIZE, fitted, height, inches, shortened
from ecorl_ma.report.score_tables import marks
from ecorl_ma.results.records import AnyArm, ArmRecord
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.style import PaperFigure, arm_colors

_MOST_LINES = 8
_DASHES = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2, 2), (8, 2), (3, 1, 1, 1, 1, 1), (1, 3))
_MARKERS = ("", "o", "s", "^", "D", "v", "X", "P", "*")
_LEAST_PLOT_WIDTH = 3.2
_MARGINS = 0.8  # inches of a plot's width that its legend cannot use
_HANDLE = 0.52  # inches that a legend's entry takes beside its text


@dataclass(frozen=True)
class Look:
    """How an arm is drawn. Each teacher (or other factor value) looks the same everywhere."""

    label: str
    """The factor value, with a count of missing runs, so that a figure can stand alone."""
    color: str
    place: int

    @property
    def line(self) -> dict[str, Any]:
        """Properties of a line that tell it from the others in grey too."""
        dashes = _DASHES[self.place % len(_DASHES)]
        return {
            "color": self.color,
            "linestyle": (0, dashes) if dashes else "-",
            "linewidth": 1.3,
            "marker": _MARKERS[self.place % len(_MARKERS)],
            "markersize": 3.2,
            "markevery": (0.03 * (self.place % _MOST_LINES), 0.25),
        }


@dataclass(frozen=True)
class Panel:
    """Arms of one group that share axes: the baseline, and up to seven others."""

    title: str
    looks: dict[str, Look]


def looks(findings: Findings) -> dict[str, Look]:
    """For every arm. The baseline's level is grey and solid."""
    levels = {arm: findings.factor_value(arm) for arm in findings.arms}
    colors = arm_colors([findings.design.baseline, *levels.values()])
    places = {level: place for place, level in enumerate(colors)}
    short = shortened(colors)
    labels = with_missing_runs(findings, {arm: short[level] for arm, level in levels.items()})
    return {arm: Look(labels[arm], colors[level], places[level]) for arm, level in levels.items()}


def with_missing_runs(findings: Findings, labels: dict[str, str]) -> dict[str, str]:
    counted = {}
    for row in findings.summary.to_dict("records"):
        missing = marks(row, row["origin"])
        counted[row["arm"]] = labels[row["arm"]] + (f" ({missing})" if missing else "")
    return counted


def whole_groups(findings: Findings) -> list[Panel]:
    """Each group's arms that have a finished run, with the baseline first."""
    styles, titles = looks(findings), shortened(group.name for group in findings.groups)
    made = []
    for group in findings.groups:
        arms = sorted(group.arms, key=lambda arm: arm != group.baseline)
        if shown := {arm: styles[arm] for arm in arms if arm in findings.finished_runs}:
            made.append(Panel(titles[group.name], shown))
    return made


def panels(findings: Findings) -> list[Panel]:
    """A panel for each group, or for a large group several, each with the baseline in it."""
    made = []
    for group in whole_groups(findings):
        first, *others = group.looks
        parts = max(1, math.ceil(len(others) / (_MOST_LINES - 1)))
        for part in np.array_split(np.array(others, dtype=object), parts):
            made.append(Panel(group.title, {arm: group.looks[arm] for arm in (first, *part)}))
    return made


def trained_panels(findings: Findings) -> list[Panel]:
    """The panels without imported arms, of which only the validation curves are known."""
    trained = {arm for arm, origin in findings.origins.items() if origin != "imported"}
    return [
        Panel(panel.title, shown)
        for panel in panels(findings)
        if (shown := {arm: look for arm, look in panel.looks.items() if arm in trained})
    ]


def references(arms: list[AnyArm]) -> tuple[float | None, float | None]:
    """The floor and the ceiling, each only if it is the same for all trained `arms`."""
    floors = {arm.floor for arm in arms if isinstance(arm, ArmRecord)}
    ceilings = {arm.ceiling for arm in arms if isinstance(arm, ArmRecord)}
    return floors.pop() if len(floors) == 1 else None, ceilings.pop() if len(
        ceilings
    ) == 1 else None


def plot_grid(
    legends: list[Panel | None], width: float, plot_height: float
) -> tuple[Figure, list[Axes]]:
    """Axes for each item of `legends`, under that panel's legend, in as many columns as fit."""
    columns = max(1, min(len(legends), int(width / _LEAST_PLOT_WIDTH)))
    rows = math.ceil(len(legends) / columns)
    figure = PaperFigure()
    grid = [figure.add_subplot(rows, columns, place + 1) for place in range(len(legends))]
    heights = [
        _draw_legend(axes, panel, width / columns - _MARGINS) if panel else 0
        for axes, panel in zip(grid, legends, strict=True)
    ]
    above = sum(max(heights[start : start + columns]) for start in range(0, len(grid), columns))
    figure.set_size_inches(width, rows * plot_height + above)
    return figure, grid


def _draw_legend(axes: Axes, panel: Panel, width: float) -> float:
    """Above the axes, within `width` inches. Returns about how high it is."""
    labels = [fitted(look.label, width - _HANDLE) for look in panel.looks.values()]
    for columns in range(len(labels), 0, -1):
        parts = np.array_split(np.array(labels, dtype=object), columns)
        if sum(max(map(inches, part)) + _HANDLE for part in parts) <= width + 0.1:
            break
    title = fitted(panel.title, width)
    every_point: dict[str, Any] = {"markevery": None}
    legend = axes.legend(
        [Line2D([], [], **look.line | every_point) for look in panel.looks.values()],
        ["-"] * len(labels),
        title=title or None,
        title_fontsize=SIZE,
        fontsize=SIZE,
        alignment="left",
        loc="lower left",
        bbox_to_anchor=(0, 1.05),
        ncols=columns,
        handlelength=3.2,
        handletextpad=0.5,
        columnspacing=1.2,
        labelspacing=0.3,
        borderpad=0,
        borderaxespad=0,
    )
    # Set afterwards: older matplotlibs leave out a label that starts with an underscore.
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return 0.1 + height(title) + max(sum(height(label) + 0.02 for label in part) for part in parts)

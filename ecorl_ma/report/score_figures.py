"""The figures of validation scores: curves, seeds as dots, and the chance of beating a baseline."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ecorl_ma.report.drawing import draw_curves, draw_reference
from ecorl_ma.report.labels import SIZE, fitted, height
from ecorl_ma.report.panels import Look, Panel, panels, plot_grid, references, whole_groups
from ecorl_ma.results.records import AnyArm, ArmRecord
from ecorl_ma.results.summary import Findings, estimate
from ecorl_ma.support.style import MUTED, PaperFigure
from ecorl_ma.support.text import number

_TITLES = {"auc": "over training", "final": "at the end"}
_CURVE_INCHES = 2.3
_INTERVAL_BAR: dict = {"linewidth": 12, "alpha": 0.2, "solid_capstyle": "butt"}
_MEAN_TICK: dict = {"markersize": 12, "markeredgewidth": 1.4, "zorder": 3}
_SEED_DOT: dict = {"markersize": 3.2, "markeredgecolor": "white", "markeredgewidth": 0.3}
_DISTANT_CEILING: dict = {"ha": "right", "va": "top", "color": MUTED, "size": 7}

Place = tuple[Axes, str, str, Look, float]
"""Where one arm's marks for one measure go: the axes, the measure, the arm, its look and its y."""


def curves_figure(findings: Findings, width: float) -> Figure | None:
    if not (shown := panels(findings)):
        return None
    figure, grid = plot_grid(list(shown), width, _CURVE_INCHES)
    for axes, panel in zip(grid, shown, strict=True):
        arms = [findings.arms[arm] for arm in panel.looks]
        draw_curves(
            axes,
            findings.curves[findings.curves["arm"].isin(panel.looks)],
            colors={arm: look.color for arm, look in panel.looks.items()},
            lines={arm: look.line for arm, look in panel.looks.items()},
        )
        _draw_references(axes, arms, findings)
        axes.set_ylabel(fitted(arms[0].score_label, _CURVE_INCHES - 0.55), size=SIZE + 0.5)
    return figure


def _draw_references(axes: Axes, arms: list[AnyArm], findings: Findings) -> None:
    """The floor and the ceiling. A ceiling that would squash the curves is only named."""
    alike = [name for name, arm in findings.arms.items() if arm.score_label == arms[0].score_label]
    best = findings.curves.loc[findings.curves["arm"].isin(alike), "score"].max()
    floor, ceiling = references(arms)
    if floor is not None:
        draw_reference(axes, floor, "random", below=True)
    if ceiling is not None:
        trained = next(arm for arm in arms if isinstance(arm, ArmRecord))
        label, low = trained.ceiling_label or "ceiling", trained.floor
        if 0.1 * (ceiling - low) < best - low < 0.5 * (ceiling - low):
            text = fitted(f"{label} at {number(ceiling)}", 2)
            axes.text(1, 1, text, transform=axes.transAxes, **_DISTANT_CEILING)
            axes.update_datalim([(0, best)])
        else:
            draw_reference(axes, ceiling, label)
    axes.margins(y=0.1)


def seeds_figure(findings: Findings, width: float) -> Figure | None:
    by_scale = defaultdict(list)
    for group in whole_groups(findings):
        by_scale[findings.arms[next(iter(group.looks))].score_label].append(group)
    if not by_scale:
        return None
    figure, rows = _named_rows(by_scale, width)
    summary = findings.summary.set_index("arm")
    arms_on = defaultdict(list)
    for axes, measure, arm, look, y in rows:
        scores = findings.finished(arm, measure)
        value, low, high = estimate(summary.loc[arm], measure)
        # Spread over the row in the order of the seeds, so that equal scores stay apart.
        offsets = np.linspace(-0.06, 0.06, len(scores)) * (len(scores) > 1)
        axes.plot([low, high], [y, y], color=look.color, **_INTERVAL_BAR)
        axes.plot(value, y, "|", color=look.color, **_MEAN_TICK)
        axes.plot(scores, y + offsets, "o", color=look.color, **_SEED_DOT)
        arms_on[axes].append(findings.arms[arm])
    for axes, arms in arms_on.items():
        axes.set_xlim(axes.get_xlim())  # the seeds set the scale, not a distant floor
        axes.xaxis.set_major_locator(MaxNLocator(3 if width < 5 else 6, steps=[1, 2, 5, 10]))
        for score in references(arms):
            if score is not None:
                _draw_upright(axes, score)
    return figure


def chances_figure(findings: Findings, width: float) -> Figure | None:
    summary = findings.summary.set_index("arm")
    judged = summary["auc_beats_baseline"].dropna().index
    groups = [
        Panel(group.title, shown)
        for group in whole_groups(findings)
        if (shown := {arm: look for arm, look in group.looks.items() if arm in judged})
    ]
    if not groups:
        return None
    figure, rows = _named_rows({"chance of beating the baseline": groups}, width)
    for axes, measure, arm, look, y in rows:
        value, low, high = estimate(summary.loc[arm], f"{measure}_beats_baseline")
        face = "white" if summary.loc[arm, f"{measure}_verdict"] == "undecided" else look.color
        axes.plot([low, high], [y, y], color=look.color)
        axes.plot(value, y, "o", color=look.color, markerfacecolor=face, markersize=5)
    for axes in figure.axes:
        _draw_upright(axes, 0.5)
        axes.set_xlim(-0.07, 1.07)
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
    return figure


def _named_rows(blocks: dict[str, list[Panel]], width: float) -> tuple[Figure, list[Place]]:
    """For each axis label a pair of axes, one for each measure, with a named row for each arm."""
    figure = PaperFigure()
    stacked = [list(_stack(groups, width)) for groups in blocks.values()]
    heights = [lines[-1][-1] for lines in stacked]
    captions = [fitted(label, 0.27 * width) for label in blocks]
    figure.set_size_inches(width, 0.2 + sum(heights) + sum(0.35 + height(c) for c in captions))
    grid = figure.subplots(len(blocks), 2, squeeze=False, sharex="row", height_ratios=heights)
    rows: list[Place] = []
    for pair, caption, lines in zip(grid, captions, stacked, strict=True):
        for axes in pair:
            axes.set(ylim=(lines[-1][-1], 0), yticks=[])
            axes.set_xlabel(caption, size=SIZE)
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
            axes.grid(axis="x")
        named = [(arm, text, y) for arm, text, y, _ in lines if arm is not None]
        pair[0].set_yticks([y for *_, y in named], [text for _, text, _ in named], size=SIZE)
        for arm, text, y, _ in lines:
            if arm is None:
                _draw_heading(pair, text, y)
        for (axes, measure), (arm, _, y) in product(zip(pair, _TITLES, strict=True), named):
            rows.append((axes, measure, arm[0], arm[1], y))
    for axes, title in zip(grid[0], _TITLES.values(), strict=True):
        axes.set_title(title, size=SIZE + 0.5, loc="center")
    return figure, rows


def _stack(
    groups: list[Panel], width: float
) -> Iterator[tuple[tuple[str, Look] | None, str, float, float]]:
    """Each line's arm (None for a group's title), its text, and its middle and end in inches."""
    end = 0.0
    for group in groups:
        title = [(None, fitted(group.title, 0.86 * width))] if group.title else []
        arms = [(arm, fitted(arm[1].label, 0.36 * width)) for arm in group.looks.items()]
        for arm, text in (*title, *arms):
            room = height(text) + 0.11
            end += room
            yield arm, text, end - room / 2, end


def _draw_heading(pair: np.ndarray, text: str, y: float) -> None:
    """Across the whole figure. It belongs to the last axes drawn, so that it covers both."""
    heading = pair[1].annotate(
        text,
        (0.015, y),
        xycoords=("figure fraction", "data"),
        va="center",
        size=SIZE,
        weight="bold",
        bbox={"facecolor": "white", "edgecolor": "none", "pad": 1},
    )
    heading.set_in_layout(False)


def _draw_upright(axes: Axes, position: float) -> None:
    axes.axvline(position, color=MUTED, lw=0.6, zorder=1)

"""The figures of what happened in training: teachers' settings, placements and visits."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ecorl_ma.report.drawing import BAND_ALPHA, draw_heat_map, draw_step_axis
from ecorl_ma.report.labels import LINE_INCHES, SIZE, fitted, height, inches, shortened
from ecorl_ma.report.panels import Panel, plot_grid, trained_panels, with_missing_runs
from ecorl_ma.results.summary import Findings
from ecorl_ma.results.teaching import DISTANCE, Teaching
from ecorl_ma.support.style import PaperFigure
from ecorl_ma.support.text import wrapped

_QUARTERS = ("1st", "2nd", "3rd", "4th")
_PLACEMENTS = None  # stands among knob names for the plot of placements
_PLOT_INCHES = 1.75
_GAP = 0.08  # between two heat maps, as a share of their width


def teaching_figure(findings: Findings, width: float) -> Figure | None:
    """For each panel, a plot of every knob that a teacher moved, and one of the placements."""
    teaching, budget = findings.teaching, findings.study.record.steps
    plots = [
        (panel, subject, panel if place == 0 else None)
        for panel in trained_panels(findings)
        for place, subject in enumerate(_subjects(panel, teaching))
    ]
    if not plots:
        return None
    figure, grid = plot_grid([legend for *_, legend in plots], width, _PLOT_INCHES)
    for axes, (panel, subject, _) in zip(grid, plots, strict=True):
        if subject is _PLACEMENTS:
            _draw_placements(axes, panel, teaching, budget)
        elif any(subject in teaching[arm].choices for arm in panel.looks):
            _draw_choices(axes, subject, panel, teaching, budget)
        else:
            _draw_knob(axes, subject, panel, teaching, budget)
        draw_step_axis(axes)
        axes.set_xlim(0, budget)
    return figure


def visits_figure(findings: Findings, width: float) -> Figure | None:
    """A row of four heat maps for each arm, on one colour scale."""
    maps = {
        arm: relative_visits(visits)
        for arm, runs in findings.trained_runs.items()
        if (visits := [each for run in runs if (each := run.visits()) is not None])
    }
    if not maps:
        return None
    places = np.concatenate([quarters[quarters >= 0] for quarters in maps.values()])
    # A corner that one student is stuck in must not darken every other map.
    norm = Normalize(0, max(2, np.quantile(places, 0.98)))
    labels = with_missing_runs(findings, shortened(findings.arms))
    figure, column = _stacked_rows([fitted(labels[arm], 0.4 * width) for arm in maps], width)
    for axes, quarters in zip(column, maps.values(), strict=True):
        side = quarters.shape[2]
        gap = max(1, round(side * _GAP))
        padded = np.pad(quarters, [(0, 0), (0, 0), (0, gap)], constant_values=np.nan)
        image = draw_heat_map(axes, np.hstack(list(padded))[:, :-gap], norm)
        if axes is column[0]:
            axes.set_xticks(np.arange(4) * (side + gap) + (side - 1) / 2, _QUARTERS)
            axes.tick_params(bottom=False, labelbottom=False, labeltop=True, pad=0)
            axes.set_title("quarter of training", loc="center", size=SIZE, pad=3)
    tall = figure.get_figheight()
    bar = figure.colorbar(
        image,
        cax=figure.add_axes((0.25, 0.4 / tall, 0.5, 0.07 / tall)),
        orientation="horizontal",
        extend="max" if places.max() > norm.vmax else "neither",
    )
    bar.set_label("time spent (1 is an even spread)", size=SIZE)
    bar.outline.set_visible(False)
    return figure


def relative_visits(runs: list[np.ndarray]) -> np.ndarray:
    """The runs' visits added up, as multiples of each quarter's mean place; walls are -1."""
    stacked = np.array([visits for visits in runs if visits.shape == runs[0].shape])
    walls = (stacked < 0).all(axis=0)
    total = stacked.clip(min=0).sum(axis=0)
    steps, places = (np.sum(part, axis=(1, 2), keepdims=True) for part in (total, ~walls))
    return np.where(walls, -1, total * places / np.maximum(steps, 1))


def _stacked_rows(names: list[str], width: float) -> tuple[Figure, np.ndarray]:
    """Axes under each other, named on the left. Automatic layout clips labels beside images."""
    above, below, left = 0.35, 0.55, 0.15 + max(map(inches, names))
    rows = [max((width - left) / 4, height(name) + LINE_INCHES / 2) for name in names]
    tall = above + below + sum(rows)
    figure = PaperFigure((width, tall), layout="none")  # type: ignore[arg-type]  # not in the stubs
    figure.subplots_adjust(left / width, below / tall, 0.99, 1 - above / tall, hspace=0)
    column = figure.subplots(len(names), squeeze=False, height_ratios=rows)[:, 0]
    for axes, name in zip(column, names, strict=True):
        axes.set_ylabel(name, rotation=0, ha="right", va="center", labelpad=5, size=SIZE)
    return figure, column


def _subjects(panel: Panel, teaching: dict[str, Teaching]) -> list[str | None]:
    """The knobs that were moved, with the placements next to the knob that governs them."""
    taught = [teaching[arm] for arm in panel.looks]
    moved = dict.fromkeys(knob for arm in taught for knob in arm.moved)
    placed = any(arm.spawns["mean"].notna().any() for arm in taught)
    return [
        *([DISTANCE] if DISTANCE in moved else []),
        *([_PLACEMENTS] if placed else []),
        *(knob for knob in moved if knob != DISTANCE),
    ]


def _draw_knob(
    axes: Axes, knob: str, panel: Panel, teaching: dict[str, Teaching], budget: int
) -> None:
    for arm, look in panel.looks.items():
        if knob in teaching[arm].knobs:
            spans = _to_end(teaching[arm].knobs[knob], budget)
            low, high = spans["low"], spans["high"]
            axes.fill_between(
                spans.index, low, high, step="post", color=look.color, alpha=BAND_ALPHA, lw=0
            )
            axes.step(spans.index, spans["median"], where="post", **look.line)
    axes.set_ylabel(fitted(knob.replace("_", " "), _PLOT_INCHES - 0.6) + "\nas set")


def _draw_choices(
    axes: Axes, knob: str, panel: Panel, teaching: dict[str, Teaching], budget: int
) -> None:
    """A row for each choice, with a band for each arm as thick as its share of the lessons."""
    shares = {
        arm: teaching[arm].choices[knob] for arm in panel.looks if knob in teaching[arm].choices
    }
    names = list(dict.fromkeys(name for table in shares.values() for name in table))
    lane = 0.8 / len(shares)
    for place, (arm, table) in enumerate(shares.items()):
        spans, color = _to_end(table, budget), panel.looks[arm].color
        for name in spans:
            middle, half = names.index(name) + 0.4 - (place + 0.5) * lane, spans[name] * lane / 2
            axes.fill_between(
                spans.index, middle - half, middle + half, step="post", color=color, lw=0
            )
    axes.set_yticks(range(len(names)), [wrapped(name, 14, lines=2) for name in names], size=SIZE)
    axes.set_ylim(-0.5, len(names) - 0.5)
    axes.set_ylabel(fitted(knob.replace("_", " "), _PLOT_INCHES - 0.6) + "\nshare of lessons")


def _draw_placements(axes: Axes, panel: Panel, teaching: dict[str, Teaching], budget: int) -> None:
    for arm, look in panel.looks.items():
        spans = _to_end(teaching[arm].spawns, budget)
        mean, farthest = spans["mean"], spans["farthest"]
        axes.fill_between(
            spans.index, mean, farthest, step="post", color=look.color, alpha=BAND_ALPHA / 2, lw=0
        )
        axes.step(spans.index, mean, where="post", **look.line)
    axes.set_ylabel("distance of\nreal spawns")


def _to_end(spans: pd.DataFrame, budget: int) -> pd.DataFrame:
    """With the last span repeated at the end of training, so that its step is drawn."""
    return pd.concat([spans, spans.tail(1).set_axis([budget])])

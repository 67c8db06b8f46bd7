"""The figure of the sweeps of `ecorl evaluate`: heat maps of score over knobs."""

import math

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure, FigureBase
from matplotlib.image import AxesImage

from ecorl_ma.report.labels import SIZE, fitted, height, shortened
from ecorl_ma.results.evaluations import Evaluation
from ecorl_ma.results.statistics import interquartile_mean
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.style import PaperFigure
from ecorl_ma.support.text import printable

_MOST_TICKS = 6
_MAP_INCHES = 1.45
_ROW_INCHES = 0.24


def sweeps_figure(findings: Findings, width: float) -> Figure | None:
    """For one knob, a map with a row for each arm. For two, a map for each arm."""
    sweeps = {e.name: (e, grids) for e in findings.evaluations if (grids := _grids(e, findings))}
    if not sweeps:
        return None
    labels = shortened(findings.arms)
    columns = max(2, int(width / _MAP_INCHES))
    heights = []
    for evaluation, grids in sweeps.values():
        plots = math.ceil(len(grids) / columns) * _MAP_INCHES
        if len(evaluation.record.sweep) == 1:
            plots = sum(height(fitted(labels[a], 0.3 * width)) + _ROW_INCHES / 2 for a in grids)
        heights.append(plots + height(fitted(evaluation.name, width - 0.2)) + 0.8)
    figure = PaperFigure((width, sum(heights)))
    parts = figure.subfigures(len(sweeps), squeeze=False, height_ratios=heights)[:, 0]
    for part, (evaluation, grids) in zip(parts, sweeps.values(), strict=True):
        named = {labels[arm]: grid for arm, grid in grids.items()}
        scale = Normalize(np.min(list(grids.values())), np.max(list(grids.values())))
        draw = _draw_rows if len(evaluation.record.sweep) == 1 else _draw_maps
        image = draw(part, named, evaluation.record.sweep, scale, width)
        part.colorbar(image, ax=part.axes, label="score", aspect=12 * len(part.axes) ** 0.5)
        title = fitted(evaluation.name, width - 0.2)
        part.suptitle(title, x=0.01, ha="left", size=SIZE, weight="bold")
    return figure


def _grids(evaluation: Evaluation, findings: Findings) -> dict[str, np.ndarray]:
    """For each arm that has scores in a sweep, their interquartile mean at each shaping."""
    shape = [len(values) for values in evaluation.record.sweep.values()]
    scores: dict[str, list[list[float]]] = {}
    for (arm, _), ended in evaluation.ended.items():
        if shape and ended.status == "finished" and arm in findings.finished_runs:
            scores.setdefault(arm, []).append(ended.scores)
    return {arm: interquartile_mean(rows).reshape(shape) for arm, rows in scores.items()}


def _draw_rows(
    part: FigureBase, grids: dict[str, np.ndarray], sweep: dict, scale: Normalize, width: float
) -> AxesImage:
    axes = part.subplots()
    image = _draw_map(axes, np.array(list(grids.values())), scale, "upper")
    axes.set_yticks(range(len(grids)), [fitted(arm, 0.3 * width) for arm in grids], size=SIZE)
    [(knob, values)] = sweep.items()
    axes.set_xticks(*_ticks(values, _MOST_TICKS))
    axes.set_xlabel(knob)
    return image


def _draw_maps(
    part: FigureBase, grids: dict[str, np.ndarray], sweep: dict, scale: Normalize, width: float
) -> AxesImage:
    (across, xs), (up, ys) = sweep.items()
    columns = min(len(grids), max(2, int(width / _MAP_INCHES)))
    for place, (arm, grid) in enumerate(grids.items()):
        axes = part.add_subplot(math.ceil(len(grids) / columns), columns, place + 1)
        image = _draw_map(axes, grid.T, scale, "lower")
        axes.set_title(fitted(arm, (width - 1.2) / columns), size=SIZE)
        axes.set_xticks(*_ticks(xs, 4))
        axes.set_yticks(*_ticks(ys, _MOST_TICKS))
        axes.tick_params(labelleft=place % columns == 0)
        axes.set_xlabel(across if place >= len(grids) - columns else "", size=SIZE)
        axes.set_ylabel(up if place % columns == 0 else "", size=SIZE)
    return image


def _draw_map(axes: Axes, scores: np.ndarray, scale: Normalize, origin: str) -> AxesImage:
    axes.set_frame_on(False)
    options: dict = {"origin": origin, "aspect": "auto", "interpolation": "none"}
    return axes.imshow(scores, colormaps["viridis"], scale, **options)


def _ticks(values: list[float | str], most: int) -> tuple[range, list[str]]:
    # A choice cannot be told from its neighbours, so each is named.
    places = range(
        0, len(values), 1 if isinstance(values[0], str) else math.ceil(len(values) / most)
    )
    shown = (values[place] for place in places)
    return places, [printable(v) if isinstance(v, str) else f"{v:.3g}" for v in shown]

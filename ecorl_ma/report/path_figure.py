"""The figure of each teacher's path through two knobs, with the student's success on the way."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

from ecorl_ma.core.knobs import Knob
from ecorl_ma.report.drawing import draw_step_axis
from ecorl_ma.report.labels import SIZE, fitted, height, shortened
from ecorl_ma.report.panels import with_missing_runs
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.style import MUTED, RULE, PaperFigure
from ecorl_ma.support.text import setting, wrapped

_SPANS = 40
_COLOURS = "viridis"
_MOST_SETTINGS = 12  # of one knob; a longer list is thinned evenly
_PLOT_INCHES = 1.15


def paths_figure(findings: Findings, width: float) -> Figure | None:
    """A plot for each arm whose teacher moved two knobs or more: settings against time."""
    steps, paths, knobs = findings.study.record.steps, {}, {}
    for name, runs in findings.trained_runs.items():
        moved = findings.teaching[name].moved if name in findings.teaching else []
        if len(moved) >= 2:
            its_knobs = (knob for knob in findings.trained[name].knobs if knob.name in moved)
            knobs[name] = sorted(its_knobs, key=_setting_count)[:2]
            paths[name] = path_of([run.lessons() for run in runs], knobs[name], steps)
    if not paths:
        return None
    # Several worlds are in episodes of many settings at once, and the log gives a lesson only one.
    mixed = [name for name, arm in findings.trained.items() if arm.episodic and arm.worlds > 1]
    coloured = [path for name, path in paths.items() if name not in mixed]
    every = pd.concat(coloured or paths.values())
    # A life has no episodes, and in some tasks an episode has many solves.
    by_episode = all(path["per_episode"].max() <= 1 + 1e-9 for path in coloured)
    fastest = max(1, every["per_1000_steps"].quantile(0.95))
    norm = Normalize(0, 1) if by_episode else PowerNorm(0.5, 0, fastest)

    labels = with_missing_runs(findings, shortened(findings.arms))
    columns = max(1, min(len(paths), int(width / 3.2)))
    rows = -(-len(paths) // columns)
    titles = {arm: fitted(labels[arm], width / columns - 0.9) for arm in paths}
    row_inches = _PLOT_INCHES + 0.3 + max(map(height, titles.values()))
    figure = PaperFigure((width, 0.7 + rows * row_inches))
    for place, (name, path) in enumerate(paths.items()):
        axes = figure.add_subplot(rows, columns, place + 1)
        success = path["per_episode" if by_episode else "per_1000_steps"]
        dot = (72 * (width / columns - 0.9) / _SPANS * 1.3) ** 2
        _draw_path(axes, path, None if name in mixed else success, norm, dot)
        _draw_setting_axis(axes, *knobs[name])
        draw_step_axis(axes)
        axes.grid(False)
        axes.set_xlim(0, steps)
        axes.set_title(titles[name], size=SIZE, pad=3)
        if place < len(paths) - columns:
            axes.set_xlabel("")
    if coloured:
        scale = ScalarMappable(norm, _COLOURS)
        label = "share of episodes solved" if by_episode else "solves in 1,000 steps"
        bar = figure.colorbar(
            scale, None, figure.axes, location="bottom", aspect=30, shrink=0.7, pad=0.01
        )
        bar.set_label(label, size=SIZE)
        bar.outline.set_visible(False)
    return figure


def path_of(logs: Sequence[pd.DataFrame], knobs: Sequence[Knob], budget: int) -> pd.DataFrame:
    """Where the runs trained in each span of training, and how they did there.

    Returns:
        Rows with the span's middle `step`, the setting's `height` in the plot, the `share` of the
        span's steps spent there, and the solves `per_episode` and `per_1000_steps`.
    """
    outer, inner = knobs
    lessons = pd.concat(
        [_without_carried_episodes(log).assign(run=run) for run, log in enumerate(logs)],
        ignore_index=True,
    )
    span = max(budget / _SPANS, lessons["steps"].max())
    within_band = (_places(inner, lessons) + 1) / (len(_shown(inner)) + 1)
    lessons["height"] = _places(outer, lessons) + within_band
    lessons["step"] = (lessons["step"] // span + 0.5) * span
    runs = lessons.groupby(["step", "height", "run"])[["steps", "solves", "episodes"]].sum()
    # Runs count by their steps, since a successful one has many more episodes in the same time.
    runs["weight"] = runs["steps"] * (runs["episodes"] > 0)
    runs["weighted"] = runs["weight"] * runs["solves"] / runs["episodes"]
    path = runs.groupby(["step", "height"]).sum().reset_index()
    return path[["step", "height"]].assign(
        share=path["steps"] / path.groupby("step")["steps"].transform("sum"),
        per_episode=path["weighted"] / path["weight"],
        per_1000_steps=1000 * path["solves"] / path["steps"],
    )


def _without_carried_episodes(lessons: pd.DataFrame) -> pd.DataFrame:
    """Leave out a lesson's first episode if it began under another setting.

    Otherwise a hard setting gets the credit for the easy one before it. The log does not say how
    that episode ended, so it is taken to be as successful as the lesson before, where both of its
    outcomes are possible.
    """
    settings, solves, episodes = lessons.filter(like="set_"), lessons["solves"], lessons["episodes"]
    carried = (settings != settings.shift()).any(axis=1) & (episodes > 0) & (lessons["step"] > 0)
    likely = (solves / episodes).shift().fillna(0)
    solved = np.minimum(np.maximum(likely, solves - episodes + 1), solves.clip(upper=1))
    return lessons.assign(solves=solves - carried * solved, episodes=episodes - carried)


def _setting_count(knob: Knob) -> int:
    return len(knob.settings())


def _shown(knob: Knob) -> np.ndarray:
    """The knob's settings that get a place in the plot, as numbers, easiest first."""
    settings = np.array([knob.number(value) for value in knob.settings()])
    kept = np.linspace(0, len(settings) - 1, min(_MOST_SETTINGS, len(settings)))
    return settings[kept.round().astype(int)]


def _places(knob: Knob, lessons: pd.DataFrame) -> np.ndarray:
    """For each lesson, which of the shown settings is nearest to its own."""
    values = lessons[f"set_{knob.name}"].map(knob.number).to_numpy()
    return np.abs(values[:, None] - _shown(knob)).argmin(axis=1)


def _draw_path(
    axes: Axes, path: pd.DataFrame, success: pd.Series | None, norm: Normalize, dot: float
) -> None:
    order = path["share"].argsort().to_numpy()  # the large dots on top
    colour: dict[str, Any] = {"color": MUTED}
    if success is not None:
        colour = {"c": success.iloc[order], "norm": norm, "cmap": _COLOURS}
    axes.scatter(
        path["step"].iloc[order],
        path["height"].iloc[order],
        s=dot * np.sqrt(path["share"].iloc[order]),
        linewidths=0,
        rasterized=True,
        **colour,
    )


def _draw_setting_axis(axes: Axes, outer: Knob, inner: Knob) -> None:
    """A band for each setting of `outer`; within a band, `inner` gets harder upwards."""
    bands, within = (
        [wrapped(setting(knob.nearest(number)), 14, lines=2) for number in _shown(knob)]
        for knob in (outer, inner)
    )
    for edge in range(1, len(bands)):
        axes.axhline(edge, color=RULE, lw=0.8, zorder=0)
    every = 1 + len(bands) // 9
    axes.set_yticks(np.arange(len(bands))[::every] + 0.5, bands[::every])
    axes.tick_params(axis="y", length=0)
    axes.set_ylim(-0.02 * len(bands), 1.02 * len(bands))
    axes.set_ylabel(fitted(outer.name.replace("_", " "), _PLOT_INCHES), size=SIZE)
    note = f"in a band: {inner.name.replace('_', ' ')} {within[0]} → {within[-1]}"
    axes.text(
        1.02,
        0.5,
        fitted(note, _PLOT_INCHES + 0.15),
        transform=axes.transAxes,
        rotation=90,
        va="center",
        multialignment="center",
        size=SIZE - 1,
    )

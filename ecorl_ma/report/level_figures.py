"""The figures of suites and levels: scores on suites, the cost of probes, and what was chosen."""

import io
from collections import defaultdict

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from ecorl_ma.report.drawing import draw_curves, draw_step_axis
from ecorl_ma.report.labels import SIZE, fitted, height
from ecorl_ma.report.panels import Panel, plot_grid, trained_panels, whole_groups
from ecorl_ma.results.stored import StoredRun
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.style import PaperFigure

_PLOT_INCHES = 1.6
_SPANS = 10
_STAGES = ("early", "midway", "late")


def suites_figure(findings: Findings, width: float) -> Figure | None:
    """For each panel, the curves on every suite."""
    curves = findings.suites
    suites = list(curves["suite"].unique())
    plots = [(panel, suite) for panel in trained_panels(findings) for suite in suites]
    if not plots:
        return None
    legends = [panel if suite == suites[0] else None for panel, suite in plots]
    figure, grid = plot_grid(legends, width, _PLOT_INCHES)
    for axes, (panel, suite) in zip(grid, plots, strict=True):
        rows = curves[(curves["suite"] == suite) & curves["arm"].isin(panel.looks)]
        draw_curves(axes, rows, **_styles(panel))
        axes.set_ylabel(fitted(f"score on {suite}", _PLOT_INCHES - 0.5))
    return figure


def costs_figure(findings: Findings, width: float) -> Figure | None:
    """The validation curves against training and probe steps together, where a teacher probed."""
    probing = {run.arm.name for run in _finished(findings) if run.record.probe_steps}
    if not (shown := [panel for panel in trained_panels(findings) if probing & panel.looks.keys()]):
        return None
    curves = by_total_steps(findings)
    figure, grid = plot_grid(list(shown), width, _PLOT_INCHES + 0.4)
    for axes, panel in zip(grid, shown, strict=True):
        draw_curves(axes, curves[curves["arm"].isin(panel.looks)], **_styles(panel))
        axes.set(xlabel="training steps + probe steps", ylabel="validation score")
    return figure


def by_total_steps(findings: Findings) -> pd.DataFrame:
    """`curves`, with each step raised by the arm's mean probe steps until then."""
    curves = findings.curves.set_index(["arm", "seed"]).assign(probes=0.0).sort_index()
    for run in _finished(findings):
        if run.record.probe_steps:
            lessons, key = run.lessons(), [(run.arm.name, run.record.seed)]
            spent = lessons["probe_steps"].set_axis(lessons["step"] + lessons["steps"])
            curves.loc[key, "probes"] = spent.reindex(curves.loc[key, "step"]).fillna(0).to_numpy()
    curves["step"] += curves.groupby(["arm", "step"])["probes"].transform("mean")
    return curves.reset_index()


def levels_figure(findings: Findings, width: float) -> Figure | None:
    """For each panel, a plot of every feature that the task gives its levels."""
    means = level_features(findings)
    plots = [
        (panel, feature, panel if place == 0 else None)
        for panel in trained_panels(findings)
        for place, feature in enumerate(
            dict.fromkeys(name for arm in panel.looks for name in means.get(arm, ()))
        )
    ]
    if not plots:
        return None
    figure, grid = plot_grid([legend for *_, legend in plots], width, _PLOT_INCHES)
    for axes, (panel, feature, _) in zip(grid, plots, strict=True):
        for arm, look in panel.looks.items():
            if feature in means.get(arm, ()):
                axes.plot(means[arm][feature], **look.line)
        draw_step_axis(axes)
        axes.set_xlim(0, findings.study.record.steps)
        axes.set_ylabel(fitted(feature.replace("_", " "), _PLOT_INCHES - 0.5))
    return figure


def level_features(findings: Findings) -> dict[str, pd.DataFrame]:
    """For each arm, the mean of each feature in each tenth of training, by its middle step."""
    samples = defaultdict(list)
    for run in _finished(findings):
        if (sample := run.levels()) is not None:
            samples[run.arm.name].append(sample.drop(columns="level"))
    span = findings.study.record.steps / _SPANS
    means = {}
    for arm, parts in samples.items():
        levels = pd.concat(parts, ignore_index=True)
        middles = (levels.pop("step") // span + 0.5) * span
        means[arm] = levels.groupby(middles).mean()
    return means


def gallery_figure(findings: Findings, width: float) -> Figure | None:
    """A row of pictures for each arm."""
    pictures: dict[str, np.ndarray] = {}
    for run in _finished(findings):
        if run.arm.name not in pictures and (png := run.gallery()):
            pictures[run.arm.name] = np.array(Image.open(io.BytesIO(png)).convert("RGB"))
    if not pictures:
        return None
    labels = {
        arm: " / ".join(filter(None, [group.title, look.label]))
        for group in whole_groups(findings)
        for arm, look in group.looks.items()
    }
    titles = [fitted(labels[arm], width - 0.5) for arm in pictures]
    heights = [
        width * picture.shape[0] / picture.shape[1] + height(title) + 0.25
        for picture, title in zip(pictures.values(), titles, strict=True)
    ]
    figure = PaperFigure((width, sum(heights)))
    column = figure.subplots(len(pictures), squeeze=False)[:, 0]
    for axes, picture, title in zip(column, pictures.values(), titles, strict=True):
        axes.imshow(picture, interpolation="none")
        axes.set(yticks=[], frame_on=False)
        axes.set_xticks((np.arange(3) + 0.5) * picture.shape[1] / 3, _STAGES, size=SIZE)
        axes.tick_params(bottom=False, pad=0)
        axes.set_title(title, size=SIZE, weight="bold", pad=3)
    return figure


def _finished(findings: Findings) -> list[StoredRun]:
    return [run for runs in findings.trained_runs.values() for run in runs]


def _styles(panel: Panel) -> dict:
    return {
        "colors": {arm: look.color for arm, look in panel.looks.items()},
        "lines": {arm: look.line for arm, look in panel.looks.items()},
    }

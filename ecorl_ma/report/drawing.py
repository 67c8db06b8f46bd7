"""Parts of figures, drawn on any axes. Call them within `style.paper_style()`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, MaxNLocator

from ecorl_ma.report.labels import fitted
from ecorl_ma.results.statistics import Estimate, bootstrap_interval
from ecorl_ma.support.style import MUTED, arm_colors

BAND_ALPHA = 0.16
_BAND_RESAMPLES = 1000
_MOST_POINTS = 400
_HEAT = colormaps["viridis"].with_extremes(under="#c9ccd1", bad="none")


def _band(by_seed: pd.DataFrame) -> Estimate:
    return bootstrap_interval(by_seed, resamples=_BAND_RESAMPLES)


def draw_curves(
    axes: Axes,
    curves: pd.DataFrame,
    colors: Mapping[str, str] | None = None,
    score: str = "score",
    lines: Mapping[str, Mapping[str, Any]] | None = None,
    estimate: Callable[[Any], Estimate] = _band,
) -> None:
    """Draw each arm's interquartile mean over seeds, with its 95% band.

    Args:
        axes: Where to draw.
        curves: Rows of `Results.curves`.
        colors: Each arm's colour; by default those of `arm_colors`.
        score: The column to draw.
        lines: For each arm, further properties of its line, such as its dashes.
        estimate: Gives the line and its band from a seeds × steps table, in place of those.
    """
    colors = colors or arm_colors(curves["arm"])
    for arm, rows in curves.groupby("arm", sort=False):
        by_seed = rows.pivot(index="seed", columns="step", values=score)
        # Imported seeds may have been scored at different steps.
        by_seed = by_seed.T.interpolate("index", limit_area="inside").dropna().T
        count = by_seed.shape[1]
        if count == 0:
            continue
        shown = by_seed.iloc[:, np.linspace(0, count - 1, min(count, _MOST_POINTS), dtype=int)]
        middle, low, high = estimate(shown)
        axes.fill_between(shown.columns, low, high, color=colors[arm], alpha=BAND_ALPHA, lw=0)
        line = {"color": colors[arm], "label": arm, **(lines[arm] if lines else {})}
        axes.plot(shown.columns, middle, **line)
    draw_step_axis(axes)


def draw_step_axis(axes: Axes) -> None:
    axes.set_xlabel("training steps")
    axes.margins(x=0)
    axes.grid(axis="y")
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(_steps))


def draw_reference(axes: Axes, score: float, label: str, below: bool = False) -> None:
    """A thin line such as the floor, labelled above or below its right end."""
    axes.axhline(score, color=MUTED, lw=0.6, zorder=1)
    axes.annotate(
        fitted(label, 1.5),
        (1, score),
        xycoords=axes.get_yaxis_transform(),
        xytext=(-1, -2 if below else 1),
        textcoords="offset points",
        ha="right",
        va="top" if below else "bottom",
        color=MUTED,
        size=7,
    )


def draw_heat_map(axes: Axes, visits: np.ndarray, norm: Normalize | None = None) -> AxesImage:
    """Draw a heat map of visit counts, with row 0 at the top.

    Args:
        axes: Where to draw.
        visits: A 2-D array. Negative cells are drawn as walls, and NaN is left blank.
        norm: The colour scale; by default from 0 to the largest count.
    """
    image = axes.imshow(visits, cmap=_HEAT, norm=norm or Normalize(vmin=0), interpolation="none")
    axes.set(xticks=[], yticks=[], frame_on=False)
    return image


def _steps(value: float, _: int | None) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= size:
            return f"{value / size:g}{suffix}"
    return f"{value:g}"

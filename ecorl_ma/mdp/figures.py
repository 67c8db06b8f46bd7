"""Figures of sweeps, maps and surfaces, drawn from records."""

import itertools
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from mpl_toolkits.mplot3d import Axes3D
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from ecorl_ma.mdp.graph_figure import draw_graph
from ecorl_ma.mdp.records import Record
from ecorl_ma.mdp.wording import number_text, policy_text, regions, telling_states
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import user_path
from ecorl_ma.support.style import COLORS, WIDTH, paper_style, save_figure
from ecorl_ma.support.text import printable, wrapped

FORMATS = (".png", ".svg", ".pdf")

_MOST_PANELS = 6
_MOST_LABELS = 8
_BOUNDARY = "#c1121f"
_HUES = (COLORS[1], COLORS[5], COLORS[3], COLORS[4], COLORS[6], COLORS[7], COLORS[2], COLORS[0])


def figure_path(path: str | os.PathLike[str]) -> Path:
    file = user_path(path)
    if file.suffix.lower() not in FORMATS:
        raise unknown("picture format", file.suffix, FORMATS)
    return file


@paper_style()
def save(record: Record, *paths: Path) -> None:
    """Draw the figure that the record has the data for."""
    kinds = {"graph": draw_graph, "curves": _sweep, "map": _map, "surfaces": _surfaces}
    kind = next((key for key in kinds if key in record), None)
    if kind is None:
        raise InputError("these results hold nothing to draw")
    figure = kinds[kind](record)
    for path in paths:
        save_figure(figure, path)


def _sweep(record: Record) -> Figure:
    q, parts = record["curves"]["q"], regions(record)
    telling = telling_states(record["regimes"])
    states = (telling or list(q))[:_MOST_PANELS]
    colors = _colors(action for state in states for action in q[state])
    figure = Figure((WIDTH, 1.0 + 1.9 * len(states)))
    panels = figure.subplots(len(states), sharex=True, squeeze=False)[:, 0]
    for axes, state in zip(panels, states, strict=True):
        for action, values in q[state].items():
            axes.plot(record["curves"]["x"], values, color=colors[action])
        _label_regions(axes, parts, state, colors)
        for boundary in record["boundaries"]:
            axes.axvline(boundary["value"], color=_BOUNDARY, lw=0.9)
        axes.set_ylabel(f"Q in {wrapped(state, 20, lines=2)}")
        axes.margins(x=0, y=0.2)
    panels[-1].set_xlabel(record["sweep"]["parameter"])
    _label_boundaries(panels[0], record["boundaries"])
    _legend(figure, colors)
    if len(telling) > len(states):
        figure.suptitle(f"{len(states)} of the {len(telling)} states whose optimal actions change")
    return figure


def _label_regions(axes: Axes, parts: list[Record], state: str, colors: dict[str, str]) -> None:
    """Tint each stretch with the state's optimal action, and name it where there is room."""
    width = parts[-1]["high"]["value"] - parts[0]["low"]["value"]
    for part in parts:
        low, high, best = part["low"]["value"], part["high"]["value"], part["optimal"][state]
        axes.axvspan(low, high, color=colors[best[0]], alpha=0.09, lw=0)
        name = printable(" or ".join(best))
        if (high - low) / width > 0.013 * len(name):
            place = axes.get_xaxis_transform()
            axes.text((low + high) / 2, 0.96, name, transform=place, ha="center", va="top")


def _label_boundaries(axes: Axes, boundaries: list[Record]) -> None:
    if not 0 < len(boundaries) <= _MOST_LABELS:
        return
    values = [boundary["value"] for boundary in boundaries]
    labels = [number_text(boundary, longest=12).replace(" (", "\n(") for boundary in boundaries]
    low, high = axes.get_xlim()
    if np.diff(values).min(initial=np.inf) < 0.1 * (high - low):  # crowded: turn them on end
        labels, turn = [f"{value:.4g}" for value in values], 90
    else:
        turn = 0
    top = axes.secondary_xaxis("top")
    top.set_xticks(values, labels, rotation=turn, color=_BOUNDARY)
    top.spines["top"].set_visible(False)


def _map(record: Record) -> Figure:
    rows = record["map"]["rows"]
    parts = [region for row in rows for region in regions(row)]
    states = telling_states(parts)
    policies = list(dict.fromkeys(policy_text(part["optimal"], states) for part in parts))
    colors = _colors(policies)
    levels = np.array([row["at"]["value"] for row in rows])
    edges = np.concatenate([levels[:1], (levels[1:] + levels[:-1]) / 2, levels[-1:]])
    figure = Figure((WIDTH * 0.75, 3.8 + 0.17 * len(policies)))
    axes = figure.add_subplot(xlabel=record["map"]["x"], ylabel=record["map"]["y"])
    for row, bottom, top in zip(rows, edges, edges[1:], strict=False):
        ends = [(part["low"]["value"], part["high"]["value"]) for part in regions(row)]
        axes.broken_barh(
            [(low, high - low) for low, high in ends],
            (bottom, top - bottom),
            facecolors=[colors[policy_text(part["optimal"], states)] for part in regions(row)],
            antialiased=False,
        )
    axes.margins(0)
    if len(policies) > len(_HUES):
        axes.set_title(f"{len(policies)} policies, so colours repeat")
    _legend(figure, colors, columns=1)
    return figure


def _surfaces(record: Record) -> Figure:
    panels = [(surface, state) for surface in record["surfaces"] for state in surface["q"]]
    colors = _colors(action for surface, state in panels for action in surface["q"][state])
    count = len(record["surfaces"])
    figure = Figure((WIDTH + 1, 3.4 * count))
    figure.get_layout_engine().set(w_pad=0.25, h_pad=0.15)  # type: ignore[union-attr, call-arg]
    for i, (surface, state) in enumerate(panels):
        axes = figure.add_subplot(count, len(panels) // count, i + 1, projection="3d")
        _draw_sheets(axes, surface, state, colors)
        axes.set_title(f"({chr(ord('a') + i)}) Q in {printable(state)}")
    _legend(figure, colors)
    return figure


def _draw_sheets(axes: Axes3D, surface: Record, state: str, colors: dict[str, str]) -> None:
    """Facets go in layers from the worst action to the best, since matplotlib's own sorting by
    depth lets a lower sheet show through a close one above it.
    """
    (x_name, xs), (y_name, ys) = surface["axes"].items()
    x, y = np.meshgrid(xs, ys, indexing="ij")
    sheets = []
    for values in surface["q"][state].values():
        points = np.stack([x, y, np.reshape(values, x.shape)], axis=-1)
        corners = [points[:-1, :-1], points[1:, :-1], points[1:, 1:], points[:-1, 1:]]
        sheets.append(np.stack(corners, axis=2).reshape(-1, 4, 3))
    facets = np.array(sheets)  # action, place, corner, coordinate
    fills = np.array([to_rgb(colors[action]) for action in surface["q"][state]])
    axes.computed_zorder = False
    for actions in facets[..., 2].mean(axis=2).argsort(axis=0):
        layer = facets[actions, np.arange(len(actions))]
        style = {"facecolors": fills[actions], "edgecolors": (1, 1, 1, 0.6), "linewidths": 0.15}
        axes.add_collection3d(Poly3DCollection(layer, **style))
    axes.set(xlabel=x_name, ylabel=y_name, xlim=(xs[0], xs[-1]), ylim=(ys[0], ys[-1]))
    axes.view_init(elev=20, azim=-128)


def _colors(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), itertools.cycle(_HUES)))


def _legend(figure: Figure, colors: dict[str, str], columns: int = 4) -> None:
    handles: Sequence[Patch] = [Patch(color=color) for color in colors.values()]
    legend = figure.legend(handles, ["-"] * len(colors), loc="outside lower center", ncols=columns)
    for text, name in zip(legend.get_texts(), colors, strict=True):
        text.set_text(wrapped(name, 70 // columns, lines=2))  # a leading _ would hide it above

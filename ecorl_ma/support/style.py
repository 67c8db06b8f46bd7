"""The look that all figures share, and turning them into files. Nothing here uses pyplot."""

import colorsys
import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ecorl_ma.support.files import write_atomically

# Grey for the baseline, then hues from Okabe and Ito's and Tol's colour-blind-safe palettes.
COLORS = ("#4d4d4d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255")
"""Colour-blind-safe colours for arms. The first, grey, is for the baseline."""
INK = "#1f2328"
"""The colour of text."""
MUTED = "#6b727a"
"""The colour of axes and secondary text."""
RULE = "#e6e8eb"
WIDTH = 6.5
"""Inches: the text width of a one-column paper."""
COLUMN_WIDTH = 3.25
"""Inches: one column of a two-column paper."""

_STYLE = {
    "figure.constrained_layout.use": True,
    "figure.constrained_layout.wspace": 0.07,
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,  # a name with two $ in it stays text
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.titlesize": 9,
    "axes.titlelocation": "left",
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.6,
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    **{f"{axis}tick.major.size": 2.5 for axis in "xy"},
    "savefig.dpi": 250,
    "pdf.fonttype": 42,  # many venues refuse Type 3 fonts
    "svg.fonttype": "none",  # text stays editable, and the viewer supplies any script
    "svg.hashsalt": "ecorl-ma",
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


@contextmanager
def paper_style() -> Iterator[None]:
    """Apply the report's Matplotlib style, as a context manager or a decorator."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


class PaperFigure(Figure):
    """A figure that keeps its fonts wherever it is saved, and that a notebook can show."""

    def savefig(self, *args: Any, **options: Any) -> None:
        with paper_style():
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=150)
        return content.getvalue()


def arm_colors(arms: Iterable[str]) -> dict[str, str]:
    """Give each arm a distinct colour.

    Args:
        arms: The arms' names, in order. The first eight get the colours in `COLORS`.
    """
    # Steps of the golden ratio round the colour wheel keep neighbours far apart.
    more = (colorsys.hls_to_rgb(n * 0.618034 % 1, 0.26 + n * 0.414214 % 0.2, 0.7) for n in count())
    return dict(zip(dict.fromkeys(arms), chain(COLORS, map(to_hex, more)), strict=False))


@paper_style()
def figure_bytes(figure: Figure, kind: str) -> bytes:
    """The figure as "svg", "pdf" or "png"; the same figure gives the same bytes."""
    content = io.BytesIO()
    figure.savefig(content, format=kind, metadata=_UNDATED.get(kind))
    figure.set_layout_engine("none")  # the layout is the slow part: keep it for the next format
    return content.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure to a file, atomically.

    Args:
        figure: The Matplotlib figure.
        path: The file, whose suffix chooses the format: .svg, .pdf or .png.
    """
    write_atomically(path, figure_bytes(figure, path.suffix[1:]))

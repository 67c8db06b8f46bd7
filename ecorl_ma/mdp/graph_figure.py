"""The transition graph: states on a circle, each with its actions around it.

Points in the plane are complex numbers, so that turning is multiplying.
"""

import cmath
import math
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch

from ecorl_ma.mdp.records import Record
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.style import COLORS, INK, WIDTH
from ecorl_ma.support.text import printable, wrapped

MAX_STATES = 8

_BLUE, _PALE_BLUE = COLORS[1], "#d6eaf6"
_BEND = 0.28
_LOOP_LENGTH = 0.62


def draw_graph(record: Record) -> Figure:
    graph = record["graph"]
    if len(graph) > MAX_STATES:
        raise InputError(
            f"a transition graph of {len(graph)} states cannot be read (the limit is "
            f"{MAX_STATES}): plot a sweep instead"
        )
    radius = 1 / math.sin(math.pi / max(len(graph), 2))  # neighbours are 2 apart
    places = {s: -cmath.rect(radius, -math.tau * i / len(graph)) for i, s in enumerate(graph)}
    figure = Figure((WIDTH, 3.6) if len(graph) <= 2 else (4 * radius + 3,) * 2)
    axes = figure.add_subplot(aspect="equal")
    axes.set_axis_off()
    states = {s: _node(axes, places[s], s, "circle,pad=0.7", "white", INK) for s in graph}
    for state, actions in graph.items():
        for action, place in _action_places(state, actions, places).items():
            best = action in record["optimal"][state]
            colors = (_BLUE, "white") if best else (_PALE_BLUE, INK)
            node = _node(axes, place, action, "round,pad=0.5", *colors)
            _arrow(axes, (places[state], states[state]), (place, node), 0, "")
            for target, labels in actions[action].items():
                bend = _BEND * (1.7 if target == state else -0.6)
                label = "\n".join(map(printable, labels))
                _arrow(axes, (place, node), (places[target], states[target]), bend, label)
    axes.margins(0.1, 0.14)
    figure.supxlabel("Edges show probability, reward. Dark actions are optimal.", size=8)
    return figure


def _action_places(
    state: str, actions: Record, places: Mapping[str, complex]
) -> dict[str, complex]:
    """An action that only stays lies outside; others fan out on the way to where they lead."""
    home = places[state]
    staying = [action for action, edges in actions.items() if edges.keys() <= {state}]
    result = {}
    for rank, action in enumerate(staying):
        turn = (rank - (len(staying) - 1) / 2) * math.pi / len(staying)
        result[action] = home + cmath.rect(_LOOP_LENGTH * 1.3, cmath.phase(home) + turn)
    taken: dict[str, int] = {}
    for action in sorted(actions.keys() - staying, key=lambda a: (len(actions[a]), a)):
        target = next(other for other in actions[action] if other != state)
        rank = taken[target] = taken.get(target, -1) + 1
        aside = 0.25 * (rank + (len(actions[action]) > 1 and not rank)) + 0.05 * rank
        result[action] = home + (places[target] - home) * complex(0.42, aside + 0.02)
    return result


def _node(axes: Axes, place: complex, name: str, shape: str, fill: str, ink: str) -> Patch | None:
    axes.update_datalim([(place.real, place.imag)])
    axes.autoscale_view()
    outline = {"boxstyle": shape, "fc": fill, "ec": INK if fill == "white" else _BLUE}
    label = wrapped(name, 12, lines=2).center(5)
    text = axes.text(place.real, place.imag, label, ha="center", va="center", color=ink, size=10)
    text.set(bbox=outline, zorder=2)
    return text.get_bbox_patch()


def _arrow(
    axes: Axes,
    start: tuple[complex, Patch | None],
    end: tuple[complex, Patch | None],
    bend: float,
    label: str,
) -> None:
    (tail, tail_node), (head, head_node) = start, end
    arrow = FancyArrowPatch(
        (tail.real, tail.imag),
        (head.real, head.imag),
        patchA=tail_node,
        patchB=head_node,
        connectionstyle=f"arc3,rad={bend}",
        arrowstyle="-|>",
        mutation_scale=11,
        color=_BLUE if label else INK,
        zorder=3,  # after the nodes, whose outlines are only known once they are drawn
        in_layout=False,
    )
    axes.add_artist(arrow)
    middle = (tail + head) / 2 - 0.5j * bend * (head - tail)
    backing = {"fc": "white", "ec": "none", "pad": 1}
    text = axes.text(middle.real, middle.imag, label, ha="center", va="center", color=_BLUE)
    text.set(bbox=backing, zorder=4, size=7.5)

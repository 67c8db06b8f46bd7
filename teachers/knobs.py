"""Which of a task's knobs a teacher controls, and the settings that it chooses among."""

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecorl_ma import Context, Knob, Shaping
from ecorl_ma.plugins import check_ordered, chosen_knobs

KnobNames = tuple[str, ...]
Several = Annotated[int, Field(ge=2)]

ARRIVAL = 0.75
"""The share of the budget after which a curriculum that sets its own pace is on the real task."""


class ControlsKnobs:
    """A base for teachers with a `knobs` option, which names the knobs that they control.

    By default those are `spawn_distance` and any `head_start`, or all the knobs on a task with no
    `spawn_distance`.
    """

    knobs: Sequence[str] = ()
    needs_order = True
    """Whether the teacher moves between neighbouring values, and so refuses unordered choices."""

    def controlled(self, available: Mapping[str, Knob]) -> list[Knob]:
        return chosen_knobs(available, self.knobs)

    def check(self, context: Context) -> None:
        knobs = self.controlled(context.knobs)
        if self.needs_order:
            check_ordered(knobs)


def menu(knobs: Sequence[Knob], most_levels: int) -> list[Shaping]:
    """Every combination of the knobs' values, with at most `most_levels` of each ordered knob."""
    choices = []
    for knob in knobs:
        levels = knob.settings()
        kept = levels if knob.unordered else _thinned(levels, most_levels)
        choices.append([(knob.name, value) for value in kept])
    return [dict(combination) for combination in itertools.product(*choices)]


def _thinned(values: list[Any], most: int) -> list[Any]:
    if len(values) <= most:
        return values
    return [values[int(place)] for place in np.linspace(0, len(values) - 1, most).round()]


def way(knob: Knob) -> list[Any]:
    """The knob's values from its easy end to the task's own setting, one increment apart.

    A knob with no easy end starts at its low end, or at its high end if low is the task's own.
    """
    settings, own = knob.settings(), knob.number(knob.default)
    if not knob.easy and own == knob.low:
        settings.reverse()
    start = knob.number(settings[0])
    before = [v for v in settings if abs(knob.number(v) - start) < abs(own - start) * (1 - 1e-9)]
    return [*before, knob.nearest(own)]


def route(stages: Sequence[Sequence[Knob]], most: int = sys.maxsize) -> list[Shaping]:
    """The settings from every knob's easy end to the task's own, one increment at a time.

    The knobs of a stage move together, and each stage begins when the previous one has ended. A
    knob with more than `most` values skips some.
    """
    settings = [{knob.name: way(knob)[0] for stage in stages for knob in stage}]
    for stage in stages:
        values = {knob.name: _thinned(way(knob), most) for knob in stage}
        for index in range(1, max(map(len, values.values()), default=0)):
            moved = {name: each[index] for name, each in values.items() if index < len(each)}
            settings.append(settings[-1] | moved)
    return settings


def shown(value: Any) -> str:
    """A knob's value, for a note."""
    return value if isinstance(value, str) else f"{value:g}"


def draw(knob: Knob, low: float, high: float, rng: np.random.Generator) -> Any:
    """A valid value of `knob`, drawn uniformly from the number `low` to the number `high`."""
    if knob.integer:
        return knob.nearest(int(rng.integers(int(low), int(high), endpoint=True)))
    return rng.uniform(low, high)

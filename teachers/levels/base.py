"""How the level teachers draw new random levels."""

from collections.abc import Mapping
from typing import Any, Literal

from ecorl_ma import Context, Knob, LessonReport, Level
from ecorl_ma.plugins import chosen_knobs
from teachers.knobs import KnobNames, draw

LevelKnobs = KnobNames | Literal["none"]


class DrawsLevels:
    """Draws new levels, each with its own seed and its own values of the `knobs`."""

    knobs: LevelKnobs = ()

    def fresh_level(self, report: LessonReport) -> Level:
        knobs = self._drawn(report.knobs)
        return report.draw_level({k.name: draw(k, *_span(k), report.rng) for k in knobs})

    def check(self, context: Context) -> None:
        self._drawn(context.knobs)  # refuses an unknown name

    def _drawn(self, available: Mapping[str, Knob]) -> list[Knob]:
        return [] if self.knobs == "none" else chosen_knobs(available, self.knobs)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "randomise" in state:  # a saved curriculum of format 1
            state["knobs"] = state.pop("randomise") or "none"
        vars(self).update(state)


def _span(knob: Knob) -> tuple[float, float]:
    """From the easy end to the task's own setting, or the whole range if no end is easy."""
    if not knob.easy:
        return knob.low, knob.high
    own = knob.number(knob.default)
    return (knob.low, own) if knob.easy == "low" else (own, knob.high)

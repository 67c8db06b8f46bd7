import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

from ecorl_ma import Context, InputError, Knob, LessonReport, Shaping
from ecorl_ma.options import Count, KnobValue, checked
from teachers.knobs import ARRIVAL, ControlsKnobs, KnobNames, way


class Linear(ControlsKnobs):
    """Ramps each knob from its easy end to the task's own setting, on a fixed schedule.

    Args:
        every: The training steps between two increments. By default the ramp takes three quarters
            of the run, which leaves the last quarter for the real task.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
        start: Each knob's first value; by default its easy end.
        stop: Each knob's last value; by default the task's own setting.
        in_order: Move one knob at a time, in the order of `knobs`, rather than all together.
    """

    revision = 2
    ignores_episodes = True

    @checked
    def __init__(
        self,
        *,
        every: Count | None = None,
        knobs: KnobNames = (),
        start: tuple[KnobValue, ...] | float = (),
        stop: tuple[KnobValue, ...] | float = (),
        in_order: bool = False,
    ) -> None:
        self.every = every
        self.knobs = knobs
        self.start = start if isinstance(start, tuple) else (start,)
        self.stop = stop if isinstance(stop, tuple) else (stop,)
        self.in_order = in_order

    def decide(self, report: LessonReport) -> Shaping:
        ramps = list(self._ramps(report.knobs))
        lengths = [_increments(*ramp) for ramp in ramps]
        shaping = {}
        for turn, (knob, start, stop) in enumerate(ramps):
            waited = sum(lengths[:turn]) if self.in_order else 0
            if self.every:
                moved = max(0, report.step // self.every - waited) * knob.stride
            else:
                # Whole lessons, so that even a run of a few ends on the real task.
                lessons = max(ARRIVAL * _needed(report.budget) // report.lesson_steps, 1)
                done = report.step / (lessons * report.lesson_steps)
                if self.in_order:
                    moved = max(0, sum(lengths) * done - waited) * knob.stride
                else:
                    moved = abs(stop - start) * done
            arrived = moved >= abs(stop - start)
            value = stop if arrived else start + math.copysign(moved, stop - start)
            shaping[knob.name] = knob.nearest(value) if knob.choices else value
        return shaping

    def check(self, context: Context) -> None:
        super().check(context)
        list(self._ramps(context.knobs))
        if not self.every:
            _needed(context.budget)

    def ranges(self, context: Context) -> dict[str, Any]:
        budget = _needed(context.budget)
        ranges: dict[str, Any] = {"every": (max(budget // 128, 1), max(budget // 2, 2))}
        names = [knob.name for knob in self.controlled(context.knobs)]
        if names[1:]:
            ranges["in_order"] = [False, True]
        if 1 < len(names) <= 4 and not (self.start or self.stop):  # those follow the knobs' order
            ranges["knobs"] = list(itertools.permutations(names))
        return ranges

    def _ramps(self, available: Mapping[str, Knob]) -> Iterator[tuple[Knob, float, float]]:
        knobs = self.controlled(available)
        starts = self.start or [way(knob)[0] for knob in knobs]
        stops = self.stop or [knob.default for knob in knobs]
        if not len(starts) == len(stops) == len(knobs):
            names = ", ".join(knob.name for knob in knobs)
            raise InputError(f"start and stop need one value for each of the knobs {names}")
        for knob, start, stop in zip(knobs, starts, stops, strict=True):
            yield knob, knob.number(knob.check(start)), knob.number(knob.check(stop))


def _increments(knob: Knob, start: float, stop: float) -> int:
    """How many increments lead from `start` to `stop`; the last may be a short one."""
    return math.ceil(abs(stop - start) / knob.stride - 1e-9) if start != stop else 0


def _needed(budget: int | None) -> int:
    if budget is None:
        raise InputError("it ramps over the budget, so pass steps=…, or set its option every=…")
    return budget

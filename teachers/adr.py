from collections import Counter
from typing import Any

from ecorl_ma import Context, Knob, LessonReport, Shaping
from ecorl_ma.options import Count, Share, checked
from teachers.knobs import ControlsKnobs, KnobNames, draw, shown
from teachers.mastery import check_thresholds

Bound = tuple[str, str]
"""One end of a knob's sampling range: the knob's name, and "low" or "high"."""


class ADR(ControlsKnobs):
    """Automatic domain randomisation: samples from a range that grows with success (OpenAI).

    Each knob's range starts as a single value, its easy end. Half of the lessons pin one knob to an
    end of its range. After enough of those the student is probed there, and that end moves one
    increment outwards or back.

    Args:
        widen_at: Widen the range when a probe's success rate is at least this.
        narrow_at: Narrow the range when it is at most this.
        tests: The number of lessons at an end of the range between two probes there.
        tasks: The number of levels in each probe.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    @checked
    def __init__(
        self,
        *,
        widen_at: Share = 0.7,
        narrow_at: Share = 0.3,
        tests: Count = 10,
        tasks: Count = 20,
        knobs: KnobNames = (),
    ) -> None:
        check_thresholds(widen_at, narrow_at)
        self.widen_at = widen_at
        self.narrow_at = narrow_at
        self.tests = tests
        self.tasks = tasks
        self.knobs = knobs
        self._strides: Counter[Bound] = Counter()  # how far each bound has moved out
        self._tested: Counter[Bound] = Counter()

    def decide(self, report: LessonReport) -> Shaping:
        knobs, rng = self.controlled(report.knobs), report.rng
        shaping = {
            knob.name: draw(knob, self._bound(knob, "low"), self._bound(knob, "high"), rng)
            for knob in knobs
        }
        bounds = [(knob, side) for knob in knobs for side in _moving_sides(knob)]
        if bounds and rng.random() < 0.5:
            knob, side = bounds[rng.integers(len(bounds))]
            shaping[knob.name] = knob.nearest(self._bound(knob, side))
            self._test(knob, side, shaping, report)
        report.note(", ".join(map(self._range, knobs)))
        return shaping

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"widen_at": (0.35, 0.9), "tests": (1, 20), "tasks": (4, 40)}

    def _test(self, knob: Knob, side: str, shaping: Shaping, report: LessonReport) -> None:
        """Count a lesson at this bound. After `tests` of them, probe once and move the bound."""
        bound = (knob.name, side)
        self._tested[bound] += 1
        if self._tested[bound] < self.tests or not report.can_afford_probe(self.tasks):
            return
        self._tested[bound] = 0
        success = report.probe(shaping, self.tasks).success
        if success >= self.widen_at and self._bound(knob, side) != getattr(knob, side):
            self._strides[bound] += 1
        elif success <= self.narrow_at and self._strides[bound]:
            self._strides[bound] -= 1
        report.note(f"success {success:.2f} at an end, which widens at {self.widen_at:g}")

    def _range(self, knob: Knob) -> str:
        low, high = (knob.nearest(self._bound(knob, side)) for side in ("low", "high"))
        return f"{knob.name} drawn from {shown(low)} to {shown(high)}"

    def _bound(self, knob: Knob, side: str) -> float:
        moved = self._strides[knob.name, side] * knob.stride
        return knob.number(knob.nearest(_start(knob) + (moved if side == "high" else -moved)))


def _start(knob: Knob) -> float:
    """Where the knob's range starts: its easy end, or else its default."""
    return getattr(knob, knob.easy or "default")


def _moving_sides(knob: Knob) -> list[str]:
    return [side for side in ("low", "high") if getattr(knob, side) != _start(knob)]

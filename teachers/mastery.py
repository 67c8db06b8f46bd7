from typing import Any

from ecorl_ma import Context, InputError, LessonReport, Shaping
from ecorl_ma.options import Count, Share, checked
from teachers.knobs import ControlsKnobs, KnobNames, route


class Mastery(ControlsKnobs):
    """Starts easy, and moves to a harder setting once the student has mastered the current one.

    It probes the student at the current setting whenever the probe budget allows. Then it moves one
    increment harder, moves one easier, or stays. The hardest setting is the task's own.

    Args:
        widen_at: Move to a harder setting when a probe's success rate is at least this.
        narrow_at: Move to an easier setting when it is at most this.
        tasks: The number of levels in each probe.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
        in_order: Move one knob at a time, in the order of `knobs`, rather than all together.
        review: The share of lessons spent on an easier setting that the student has already passed.
    """

    revision = 2

    @checked
    def __init__(
        self,
        *,
        widen_at: Share = 0.7,
        narrow_at: Share = 0.3,
        tasks: Count = 20,
        knobs: KnobNames = (),
        in_order: bool = False,
        review: Share = 0.0,
    ) -> None:
        check_thresholds(widen_at, narrow_at)
        self.widen_at = widen_at
        self.narrow_at = narrow_at
        self.tasks = tasks
        self.knobs = knobs
        self.in_order = in_order
        self.review = review
        self.level = 0

    def decide(self, report: LessonReport) -> Shaping:
        knobs = self.controlled(report.knobs)
        settings = route([[knob] for knob in knobs] if self.in_order else [knobs])
        last = len(settings) - 1
        self.level = min(self.level, last)  # one saved by version 0.2 may be past the real task
        if report.can_afford_probe(self.tasks):
            success = report.probe(settings[self.level], self.tasks).success
            move = (success >= self.widen_at) - (success <= self.narrow_at)
            before, self.level = self.level, min(max(self.level + move, 0), last)
            did = ("went back", "held", "moved on")[self.level - before + 1]
            did = "on the real task" if before == self.level == last else did
            report.note(f"{did}: success {success:.2f}, and it moves on at {self.widen_at:g}")
        else:
            report.note("no test: probes have taken as many steps as training")
        if self.level and report.rng.random() < self.review:
            return settings[report.rng.integers(self.level)]
        return settings[self.level]

    def ranges(self, context: Context) -> dict[str, Any]:
        ranges: dict[str, Any] = {"widen_at": (0.35, 0.9), "tasks": (4, 40), "review": (0.0, 0.5)}
        return ranges | ({"in_order": [False, True]} if self.controlled(context.knobs)[1:] else {})


def check_thresholds(widen_at: float, narrow_at: float) -> None:
    if narrow_at >= widen_at:
        raise InputError(f"narrow_at={narrow_at:g} must be below widen_at={widen_at:g}")

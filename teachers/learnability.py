from typing import Any

import numpy as np

from ecorl_ma import Context, LessonReport, Shaping
from ecorl_ma.options import Count, checked
from teachers.knobs import ControlsKnobs, KnobNames, Several, menu


class Learnability(ControlsKnobs):
    """Favours the settings at which the student succeeds about half the time (Rutherford et al.).

    It probes the settings in turn, and draws each lesson's setting in proportion to s(1 − s), where
    s is the latest success rate there.

    Args:
        tasks: The number of levels in each probe.
        levels: The most values of each knob to choose among, spread evenly over its range.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    needs_order = False

    @checked
    def __init__(self, *, tasks: Count = 10, levels: Several = 9, knobs: KnobNames = ()) -> None:
        self.tasks = tasks
        self.levels = levels
        self.knobs = knobs
        self._success: dict[int, float] = {}
        self._probes = 0

    def decide(self, report: LessonReport) -> Shaping:
        shapings = menu(self.controlled(report.knobs), self.levels)
        if report.can_afford_probe(self.tasks):
            index = self._probes % len(shapings)
            self._success[index] = report.probe(shapings[index], self.tasks).success
            self._probes += 1
        success = np.array([self._success.get(index, 0.0) for index in range(len(shapings))])
        weights = success * (1 - success)
        chances = weights / weights.sum() if weights.any() else None
        chosen = report.rng.choice(len(shapings), p=chances)
        if chances is None:
            report.note("at random: every probe so far was all failures or all successes")
        else:
            report.note(f"success {success[chosen]:.2f} here, so a chance of {chances[chosen]:.2f}")
        return shapings[chosen]

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"tasks": (3, 30), "levels": (3, 12)}

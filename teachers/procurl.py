from typing import Any

import numpy as np

from ecorl_ma import Context, LessonReport, Shaping
from ecorl_ma.options import Count, Positive, checked
from teachers.attempts import Competence, Settings
from teachers.knobs import ControlsKnobs, KnobNames

POOL = 100  # the random settings that each lesson's is chosen among
WIDTH = 0.06  # of the kernel


def chances(points: np.ndarray, success: np.ndarray, beta: float) -> np.ndarray:
    """In proportion to exp(β p(1 − p) exp(−d)), at success p and distance d from the real task."""
    closeness = np.exp(-np.linalg.norm(1 - points, axis=1))
    exponents = beta * success * (1 - success) * closeness
    weights = np.exp(exponents - exponents.max())
    return weights / weights.sum()


class ProCuRL(ControlsKnobs):
    """ProCuRL-Target: favours half-learned settings near the real task (Tzannetos et al.).

    Args:
        beta: β. Higher values favour the best settings more.
        window: The number of recent training episodes from which success is estimated. In a life, a
            stretch as long as a validation episode counts as one.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    @checked
    def __init__(
        self, *, beta: Positive = 27.5, window: Count = 200, knobs: KnobNames = ()
    ) -> None:
        self.beta = beta
        self.window = window
        self.knobs = knobs
        self._competence: Competence | None = None

    def decide(self, report: LessonReport) -> Shaping:
        if not self._competence:
            settings = Settings(self.controlled(report.knobs))
            self._competence = Competence(settings, self.window, WIDTH)
        competence, last = self._competence, self._competence.settings.last
        competence.update(report)
        pool = report.rng.integers(last, size=(POOL, len(last)), endpoint=True)
        success, on_target = competence.at(pool / last), float(competence.at(np.ones(len(last))))
        chosen = report.rng.choice(POOL, p=chances(pool / last, success, self.beta))
        report.note(f"success is {success[chosen]:.2f} here, and {on_target:.2f} on the real task")
        return competence.settings.shaping(pool[chosen])

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"beta": (5, 500), "window": (50, 1000)}

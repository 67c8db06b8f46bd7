from collections import defaultdict, deque
from typing import Any

import numpy as np

from ecorl_ma import Context, LessonReport, Shaping
from ecorl_ma.options import Share, checked
from teachers.knobs import ControlsKnobs, KnobNames, Several, menu


class LearningProgress(ControlsKnobs):
    """Picks the setting at which the reward is changing fastest (Matiisen et al.).

    For each setting it fits a line to the reward per step of the recent lessons there. After trying
    every setting twice, it picks the steepest line, whether rising or falling.

    Args:
        window: The number of recent lessons at a setting to which its line is fitted.
        epsilon: The share of lessons at a random setting, to explore.
        levels: The most values of each knob to choose among, spread evenly over its range.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    needs_order = False

    @checked
    def __init__(
        self,
        *,
        window: Several = 10,
        epsilon: Share = 0.1,
        levels: Several = 9,
        knobs: KnobNames = (),
    ) -> None:
        self.window = window
        self.epsilon = epsilon
        self.levels = levels
        self.knobs = knobs
        self._scores: dict[int, deque[tuple[int, float]]] = defaultdict(deque)
        self._progress: dict[int, float] = {}
        self._chosen = 0

    def decide(self, report: LessonReport) -> Shaping:
        shapings = menu(self.controlled(report.knobs), self.levels)
        if report.last:
            self._record(report.step, report.last.reward / report.last.steps)
        untried = [index for index in range(len(shapings)) if index not in self._progress]
        if untried:
            self._chosen = untried[0]
            report.note(f"trying every setting twice: {len(untried)} to go")
        elif report.rng.random() < self.epsilon:
            self._chosen = int(report.rng.integers(len(shapings)))
            report.note("at random: to explore")
        else:
            best = max(self._progress.values())
            tied = [index for index, progress in self._progress.items() if progress == best]
            self._chosen = int(report.rng.choice(tied))
            steepest = f"the reward per step changes fastest here, by {best:.2g} a step"
            report.note(steepest if best else "at random: the reward is changing nowhere")
        return shapings[self._chosen]

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"window": (4, 40), "epsilon": (0.02, 0.5), "levels": (3, 12)}

    def _record(self, step: int, score: float) -> None:
        scores = self._scores[self._chosen]
        scores.append((step, score))
        if len(scores) > self.window:
            scores.popleft()
        if len(scores) > 1:  # a setting counts as untried until it has a slope
            self._progress[self._chosen] = abs(_slope(*np.transpose(scores)))


def _slope(steps: np.ndarray, scores: np.ndarray) -> float:
    """The least-squares slope. It is exactly 0 for equal scores, so that flat settings tie."""
    centred = steps - steps.mean()
    return float(centred @ (scores - scores[0]) / (centred @ centred))

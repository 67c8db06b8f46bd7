"""The observations and actions of a teacher that is trained by RL, in task-independent units.

`teacher_env` and the `saved` teacher share this, so a network sees the same inputs in use as in
training.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma.core.knobs import Knob, Shaping
from ecorl_ma.core.teacher import LessonReport
from ecorl_ma.support.errors import InputError

Actions = Literal["menu", "box"]

# Here a level is a difficulty, from a knob's easy end (0) to its other end (1). Saved teachers
# depend on these numbers and on the order of the observation: a change needs a new version of their
# format.
MENU = (0.0, 0.125, 0.25, 0.5, 1.0)
PROBED_LEVELS = (0.0, 0.25, 1.0)
TASKS_PER_LEVEL = 30
OBSERVATIONS = 3 + len(PROBED_LEVELS)


def observation_space() -> spaces.Box:
    return spaces.Box(-1, 1, (OBSERVATIONS,), np.float32)


def action_space(actions: Actions, knobs: int) -> Space:
    if actions == "menu":
        return spaces.Discrete(len(MENU))
    return spaces.Box(-1, 1, (knobs,), np.float32)


class TeacherCodec:
    """Turns reports into a learned teacher's observations, and its actions into shapings.

    Args:
        knobs: The knobs that the actions move.
        actions: "menu" for a choice from a list, or "box" for numbers from -1 to 1.
    """

    def __init__(self, knobs: Sequence[Knob], actions: Actions) -> None:
        self._knobs = knobs
        self._actions = actions
        self._level = 0.0
        self._successes = np.zeros(len(PROBED_LEVELS))

    def observe(self, report: LessonReport) -> np.ndarray:
        """Probe the student, and return the teacher's observation.

        Args:
            report: The current report.

        Returns:
            Six numbers from -1 to 1: the share of training that is over, the last difficulty
            chosen, the last lesson's solve rate, and the success rate at three difficulties.
        """
        assert report.budget
        self._probe(report)
        last = report.last
        solves_per_task = last.solves * report.probe.steps_per_task / last.steps if last else 0
        shares = [report.step / report.budget, self._level, math.tanh(solves_per_task / 2)]
        return 2 * np.clip([*shares, *self._successes], 0, 1, dtype=np.float32) - 1

    def act(self, action: Any) -> Shaping:
        """Turn the teacher's action into a shaping.

        Args:
            action: A menu item's index, or a number from -1 (easy) to 1 for each knob. A menu item
                or a single number moves all the knobs together.
        """
        values = np.asarray(action, float)
        if self._actions == "menu":
            if values.size != 1 or values.item() not in range(len(MENU)):
                raise InputError(f"the teacher's action {action} is not in 0 to {len(MENU) - 1}")
            levels = np.array(MENU[int(values.item())])
        else:
            if values.shape not in ((1,), (len(self._knobs),)) or np.isnan(values).any():
                names = ", ".join(knob.name for knob in self._knobs)
                raise InputError(f"the teacher's action needs a number for {names}, not {action}")
            levels = (values.clip(-1, 1) + 1) / 2
        self._level = float(levels.mean())
        return self._shaping(levels)

    def _shaping(self, levels: np.ndarray | float) -> Shaping:
        shaping = {}
        for knob, level in zip(self._knobs, np.broadcast_to(levels, len(self._knobs)), strict=True):
            share = 1 - level if knob.easy == "high" else level
            shaping[knob.name] = knob.nearest(knob.low + share * (knob.high - knob.low))
        return shaping

    def _probe(self, report: LessonReport) -> None:
        """Probe as many levels as the budget allows. A smaller probe moves the estimates less."""
        counts = range(TASKS_PER_LEVEL, 0, -1)
        tasks = next((n for n in counts if report.can_afford_probe(n * len(PROBED_LEVELS))), 0)
        if tasks:
            found = [report.probe(self._shaping(level), tasks).success for level in PROBED_LEVELS]
            self._successes += tasks / TASKS_PER_LEVEL * (found - self._successes)

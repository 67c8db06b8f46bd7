"""What `currot`, `procurl` and `paired` learn from: the student's training attempts, by setting."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ecorl_ma import Episode, Knob, LessonReport, LessonStats, Shaping
from teachers.knobs import way

Places = tuple[int, ...]
"""A setting, as the index of each knob's value on its way from the easy end to the task's own."""


class Attempt(NamedTuple):
    """A training episode or, in a life, a stretch as long as a validation episode."""

    places: Places
    success: float
    reward: float


class Settings:
    """The settings of some knobs, from their easy ends to the real task.

    Attributes:
        last: Each knob's last place. Places divided by it are points of the unit cube, where the
            real task is the corner at 1.
    """

    def __init__(self, knobs: Sequence[Knob]) -> None:
        ways = [(knob, knob.settings() if knob.unordered else way(knob)) for knob in knobs]
        self.knobs = [knob for knob, values in ways if values[1:]]
        self._numbers = [np.array([*map(k.number, values)]) for k, values in ways if values[1:]]
        self.last = np.array([len(numbers) - 1 for numbers in self._numbers], int)
        self._has_episodes = False

    def shaping(self, places: Sequence[int] | np.ndarray) -> Shaping:
        each = zip(self.knobs, self._numbers, places, strict=True)
        return {knob.name: knob.nearest(numbers[place]) for knob, numbers, place in each}

    def places(self, shaping: Mapping[str, Any]) -> Places:
        each = zip(self.knobs, self._numbers, strict=True)
        return tuple(int(abs(numbers - k.number(shaping[k.name])).argmin()) for k, numbers in each)

    def attempts(
        self, lesson: LessonStats | None, episodes: Sequence[Episode], limit: int
    ) -> list[Attempt]:
        """Those of a lesson. In a life, success is the chance of a solve within `limit` steps."""
        self._has_episodes |= bool(episodes)
        if self._has_episodes or not lesson:
            return [Attempt(self.places(e.level.shaping), e.solved, e.reward) for e in episodes]
        count = lesson.steps / limit
        success = 1 - math.exp(-lesson.solves / count)
        attempt = Attempt(self.places(lesson.shaping), success, lesson.reward / count)
        return [attempt] * math.ceil(count)


class Competence:
    """A kernel estimate of the student's success at any setting, from its latest attempts.

    While nothing has been solved, as on a task with no notion of success, the return stands in for
    it, from 0 for the worst so far to 1 for the best.

    Args:
        settings: Those that the teacher chooses among.
        window: The number of attempts that it remembers.
        width: The kernel's standard deviation, in the unit cube.

    Attributes:
        points: Where the remembered attempts were made.
        successes: How well each went, from 0 to 1.
    """

    def __init__(self, settings: Settings, window: int, width: float) -> None:
        self.settings, self._width = settings, width
        self.points, self.successes = np.zeros((0, len(settings.last))), np.zeros(0)
        self._attempts: deque[Attempt] = deque(maxlen=window)
        self._worst, self._best, self._any_solved = math.inf, -math.inf, False

    def update(self, report: LessonReport) -> int:
        """Take in the report's attempts, and return their number."""
        new = self.settings.attempts(report.last, report.episodes, report.probe.steps_per_task)
        if new:
            self._attempts += new
            places, successes, rewards = map(np.array, zip(*self._attempts, strict=True))
            self._worst, self._best = (
                min(self._worst, rewards.min()),
                max(self._best, rewards.max()),
            )
            self._any_solved |= bool(successes.any())
            scaled = (rewards - self._worst) / (self._best - self._worst or 1)
            self.points = places / self.settings.last
            self.successes = successes.astype(float) if self._any_solved else scaled
        return len(new)

    def at(self, points: np.ndarray) -> np.ndarray:
        """The mean of all attempts counts as one more, so it is the estimate far from any."""
        squares = (points**2).sum(axis=-1)[..., None] + (self.points**2).sum(axis=-1)
        squares -= 2 * points @ self.points.T
        weights = np.exp(-squares / (2 * self._width**2))
        mean = self.successes.sum() / max(len(self.successes), 1)
        return (weights @ self.successes + mean) / (weights.sum(axis=-1) + 1)

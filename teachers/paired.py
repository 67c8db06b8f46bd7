from collections import defaultdict, deque
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from ecorl_ma import Context, LessonReport, Shaping
from ecorl_ma.options import Count, Positive, Share, checked
from ecorl_ma.plugins import Rival
from teachers.attempts import Places, Settings
from teachers.knobs import ControlsKnobs, KnobNames

REGRETS_KEPT = 50


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits - logits.max())
    return weights / weights.sum()


class Designer:
    """A softmax policy over each knob's values, which learns by REINFORCE with an entropy bonus."""

    def __init__(self, sizes: Sequence[int], learning_rate: float, entropy: float) -> None:
        self.logits = [np.zeros(size) for size in sizes]
        self._learning_rate, self._entropy = learning_rate, entropy
        self._rewards: deque[float] = deque(maxlen=REGRETS_KEPT)

    def draw(self, rng: np.random.Generator) -> Places:
        return tuple(int(rng.choice(len(logits), p=softmax(logits))) for logits in self.logits)

    def learn(self, places: Places, reward: float) -> None:
        """Rewards are standardised by the latest ones, so their scale does not matter."""
        self._rewards.append(reward)
        recent = np.array(self._rewards)
        advantage = (reward - recent.mean()) / recent.std() if np.ptp(recent) else 0.0
        for logits, place in zip(self.logits, places, strict=True):
            chances = softmax(logits)
            of_log_chance = (np.arange(len(logits)) == place) - chances
            of_entropy = chances * (chances @ logits - logits)
            logits += self._learning_rate * (advantage * of_log_chance + self._entropy * of_entropy)


class PAIRED(ControlsKnobs):
    """PAIRED: a designer learns to find settings at which the student has regret (Dennis et al.).

    A second student, the antagonist, trains on the same lessons, and its steps count as probe
    steps. A setting earns the designer the antagonist's best return there, less the student's mean.

    Args:
        lessons: The lessons for which each setting is kept.
        learning_rate: The designer's step size.
        entropy: The weight of the designer's entropy bonus, which keeps its settings varied.
        knobs: The knobs to control; by default spawn_distance and any head_start, or else all.
    """

    needs_order = False

    @checked
    def __init__(
        self,
        *,
        lessons: Count = 2,
        learning_rate: Positive = 0.3,
        entropy: Share = 0.3,
        knobs: KnobNames = (),
    ) -> None:
        self.lessons = lessons
        self.learning_rate = learning_rate
        self.entropy = entropy
        self.knobs = knobs
        self.antagonist = Rival()
        self._settings: Settings | None = None
        self._students: dict[Places, list[float]] = defaultdict(list)  # returns not yet paid for
        self._antagonists: dict[Places, list[float]] = defaultdict(list)
        self._note = "no regret yet: the two students have not both played a setting"

    def decide(self, report: LessonReport) -> Shaping:
        if not self._settings:
            self._settings = Settings(self.controlled(report.knobs))
            self.designer = Designer([*self._settings.last + 1], self.learning_rate, self.entropy)
        settings, limit = self._settings, report.probe.steps_per_task
        if report.last:
            lesson, episodes = self.antagonist.train(report, report.shaping)
            for attempt in settings.attempts(report.last, report.episodes, limit):
                self._students[attempt.places].append(attempt.reward)
            for attempt in settings.attempts(lesson, episodes, limit):
                self._antagonists[attempt.places].append(attempt.reward)
        if report.step // report.lesson_steps % self.lessons == 0:
            self._pay_designer()
            self._design = self.designer.draw(report.rng)
        report.note(self._note)
        return settings.shaping(self._design)

    def ranges(self, context: Context) -> dict[str, Any]:
        return {"lessons": (1, 8), "learning_rate": (0.03, 1), "entropy": (0.01, 1)}

    def _pay_designer(self) -> None:
        for places in sorted(self._students.keys() & self._antagonists.keys()):
            best, mean = max(self._antagonists.pop(places)), fmean(self._students.pop(places))
            self.designer.learn(places, best - mean)
            self._note = f"last regret: the antagonist's best {best:.2f}, less the mean {mean:.2f}"

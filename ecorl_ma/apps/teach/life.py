"""Runs that share one process, each drawing the same random numbers as it would in a study."""

import dataclasses
import time
from collections.abc import Sequence, Set

import numpy as np

from ecorl_ma.apps.teach.person import Person, decision_at
from ecorl_ma.apps.teach.records import Curve, Decision, Outcome
from ecorl_ma.registry import Plugin
from ecorl_ma.study.run import RunSpec
from ecorl_ma.support.isolation import one_thread

SLICE_SECONDS = 0.2
"""How long training goes on before the person's commands get their turn."""


class Life:
    """A run that trains in slices of time. Its state is this object, so a pickle resumes it."""

    def __init__(self, spec: RunSpec) -> None:
        self.run = spec.start()

    @property
    def curve(self) -> Curve:
        return [(step, score) for step, score, _ in self.run.curve]

    def train(self, until: int) -> None:
        """Train for one slice of time, and not beyond the step `until`."""
        deadline = time.monotonic() + SLICE_SECONDS
        with one_thread():
            while self.run.step < until:
                self._train_lesson()
                if time.monotonic() >= deadline:
                    return

    def _train_lesson(self) -> None:
        self.run.train(self.run.game.lesson_steps)


class TaughtLife(Life):
    """A life whose teacher is the person, with a tally of the latest decision's lessons."""

    def __init__(self, spec: RunSpec, decisions: Sequence[Decision], typed: Set[str]) -> None:
        options = {"decisions": decisions, "typed": typed}
        teacher = Plugin("teacher", "person", "person", Person, options, None)
        arm = dataclasses.replace(spec.arm, teacher=teacher)
        super().__init__(dataclasses.replace(spec, arm=arm))
        self.person: Person = self.run.teacher
        self.solves = 0
        self.outcomes: dict[int, Outcome] = {}
        """By the step at which each decision ended."""
        self._earlier_visits: np.ndarray | None = None

    def note_outcome(self) -> None:
        """A decision may end between two points of the curve, and is then validated by itself."""
        (step, score), now = self.curve[-1], self.run.step
        if now and now not in self.outcomes:
            self.outcomes[now] = Outcome(score if step == now else self.run.evaluate(), self.solves)

    def recent_visits(self) -> np.ndarray | None:
        """As the world's `visits`, counting the latest decision's lessons only."""
        visits = self.run.world.visits()
        if visits is None or self._earlier_visits is None:
            return visits
        return np.where(visits < 0, -1, visits - self._earlier_visits)

    def _train_lesson(self) -> None:
        run = self.run
        if decision_at(self.person.decisions, run.step).step == run.step:
            self.note_outcome()
            visits = run.world.visits()
            self.solves, self._earlier_visits = 0, None if visits is None else visits.copy()
        super()._train_lesson()
        assert run.curriculum.last_lesson
        self.solves += run.curriculum.last_lesson.solves

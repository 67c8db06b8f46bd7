"""One line of an experiment: an arm with its budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ecorl_ma.core.task import Task
from ecorl_ma.registry import resolve
from ecorl_ma.study.spec import Arm
from ecorl_ma.support.options import check_value
from ecorl_ma.training.evaluation import usual_validation
from ecorl_ma.training.game import Worlds
from ecorl_ma.training.suites import named_suites
from ecorl_ma.training.task_check import built_task
from ecorl_ma.training.timetable import lesson_for_worlds

_QUICK_LESSONS, _QUICK_SEEDS = 2, 2


@dataclass(frozen=True)
class Setup:
    """One arm of a scenario, with its budget.

    Args:
        task: A name with options, as on the command line.
        teacher: Likewise.
        student: Likewise.
        episodic: Episodes, or else one endless life.
        reward: Which of the task's rewards the student gets.
        steps: The training steps in a run.
        eval_every: The steps between two validations. With None, these and the number of levels
            are the task's defaults in a study.
        seeds: The runs, whose seeds count from 0.
        teacher_file: The teacher's `file` option. It is given apart, so the name holds no path.
        suites: The names of suites to score at each validation.
        worlds: The copies of the task to train on. Lessons of 500 steps are rounded up to a
            multiple of it.
        make_task: A function that makes a task that is not registered, or the path of its file.
            `task` is then only its name in the scores.
    """

    task: str
    teacher: str = "none"
    student: str = "double-dqn"
    episodic: bool = False
    reward: str = "sparse"
    steps: int = 500_000
    eval_every: int | None = 20_000
    seeds: int = 10
    teacher_file: Path | None = None
    suites: tuple[str, ...] = ()
    worlds: int = 1
    make_task: Callable[[], Task] | str | None = None

    @property
    def name(self) -> str:
        """The same in every scenario, which is how they find each other's runs."""
        teacher = f"{self.teacher}:{self.teacher_file.name}" if self.teacher_file else self.teacher
        condition = "episodic" if self.episodic else "life"
        worlds = [] if self.worlds == 1 else [f"{self.worlds} worlds"]
        return " / ".join([self.task, condition, self.reward, self.student, teacher, *worlds])

    def but(self, **changes: object) -> "Setup":
        return replace(self, **changes)  # type: ignore[arg-type]

    def quick(self) -> "Setup":
        steps = _QUICK_LESSONS * self._lesson_steps(budget=0)
        every = self.eval_every and steps
        return self.but(steps=steps, eval_every=every, seeds=min(self.seeds, _QUICK_SEEDS))

    def arm(self) -> Arm:
        file = {"file": self.teacher_file} if self.teacher_file else None
        return Arm(
            self.name,
            task=resolve("task", self.make_task or self.task),
            teacher=resolve("teacher", self.teacher, file),
            student=resolve("student", self.student),
            episodic=self.episodic,
            reward=self.reward,
            lesson_steps=self._lesson_steps(self.steps),
            suites=named_suites(self.suites),
            worlds=self.worlds,
        )

    def validation(self) -> tuple[dict[str, Any], int]:
        """The changes to the task's protocol, and the steps between two validations."""
        if self.eval_every:
            return {}, self.eval_every
        arm = self.arm()
        return usual_validation([built_task(arm.task)], {}, self.steps, [arm.lesson_steps])

    def _lesson_steps(self, budget: int) -> int:
        """Refuses a `budget` of steps that the worlds cannot share evenly."""
        worlds = check_value("worlds", self.worlds, Worlds)
        return lesson_for_worlds(Arm.lesson_steps, budget, worlds)

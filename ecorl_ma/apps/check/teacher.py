"""`check_teacher`: runs a teacher with simulated students, and looks for faults."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ecorl_ma.apps.check.common import SEED, check_replays
from ecorl_ma.apps.check.simulated import IdleStudent, SimulatedTask, Skill
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.support.errors import PluginError, TeacherError, describe
from ecorl_ma.support.isolation import one_thread
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.training.game import Game, make_game
from ecorl_ma.training.run import Run

_STUDENTS: dict[str, Skill] = {
    "never succeeds": lambda progress, difficulty: 0.0,
    "always succeeds": lambda progress, difficulty: 1.0,
    "learns": lambda progress, difficulty: min(max(3 * progress - 2 * difficulty, 0), 1),
}


def check_teacher(
    teacher: object, task: object = "tool-making", *, steps: int = 300_000, **options: Any
) -> list[str]:
    """Run a teacher with three simulated students, and check it for common faults.

    One student never succeeds, one always does, and one improves steadily. The teacher must return
    valid decisions for all three, give the same results twice from one seed, and resume from a
    checkpoint unchanged.

    Args:
        teacher: The teacher, as in `compare`.
        task: The task whose knobs and levels it gets.
        steps: The simulated training steps of each student.
        **options: The arguments of `parallel_env`, and the task's options.

    Returns:
        Warnings about problems that would not stop a study, such as too many probes.

    Raises:
        PluginError: If a check fails.
    """
    game, plugin = make_game(task, **options), resolve("teacher", teacher)
    steps = check_value("steps", steps, Count)
    most_probed = 0
    for student in _STUDENTS:
        life = _Life(plugin, game, student, steps)
        life.live_half()
        life.live_half()
        most_probed = max(most_probed, life.run.curriculum.probes.spent)
    advice = "draw from report.rng, and keep no state in the class or the module"
    cautions = check_replays(plugin, lambda: _Life(plugin, game, "learns", steps), advice)
    if most_probed > steps:
        cautions.append(
            f"{plugin} may probe for {most_probed:,} steps in a life of {steps:,}: "
            "ask report.can_afford_probe() first"
        )
    return cautions


class _Life:
    def __init__(self, teacher: Plugin, game: Game, student: str, steps: int) -> None:
        self._student = student
        attempt_steps = min(game.task.validation.steps, game.lesson_steps)
        task = functools.partial(SimulatedTask, game.task, _STUDENTS[student], attempt_steps)
        options: dict[str, Any] = game.arguments | {
            "task": Plugin("task", "", "simulated", task, {}, None)
        }
        with self._naming_the_student():
            self.run = Run(
                teacher=teacher,
                student=IdleStudent,
                seed=SEED,
                steps=steps,
                eval_every=0,
                **options,
            )

    def live_half(self) -> bytes:
        """The lesson log so far."""
        run = self.run
        end = min(run.step + (run.steps + 1) // 2, run.steps)
        with self._naming_the_student(), one_thread():
            while run.step < end:
                run.game.task.progress = run.step / run.steps  # type: ignore[attr-defined]
                run.train(run.game.lesson_steps)
        return run.lessons.csv()

    @contextmanager
    def _naming_the_student(self) -> Iterator[None]:
        try:
            yield
        except TeacherError as error:
            cause = error.__cause__ or error
            where = str(error).removesuffix(f": {describe(cause)}")
            message = f"{where} with a student that {self._student}: {describe(cause)}"
            raise PluginError(message) from cause

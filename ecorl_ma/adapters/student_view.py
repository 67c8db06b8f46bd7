"""`student_env`: a curriculum as a Gymnasium env, for a training loop of the user's own."""

from typing import Any

import gymnasium

from ecorl_ma.registry import resolve
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.training.budget import Budget
from ecorl_ma.training.curriculum import Curriculum
from ecorl_ma.training.game import METADATA, make_game
from ecorl_ma.training.view import StudentView


@passes_on_task_options
def student_env(
    task: object = "tool-making",
    teacher: object = "none",
    steps: int | None = None,
    *,
    flat: bool = False,
    **options: Any,
) -> StudentView:
    """Make a Gymnasium environment with a teacher inside it, for your own training loop.

    Args:
        task: The task: a name with options, a file, a class or an object, as in `compare`.
        teacher: The teacher, given in the same way. If it probes the student, also call
            `attach_policy`.
        steps: The total training steps, for teachers whose schedule depends on it. The environment
            does not stop there.
        flat: Flatten each observation into one vector.
        **options: The arguments of `parallel_env`, and the task's options.
    """
    budget = Budget(check_value("steps", steps, Count | None))
    curriculum = Curriculum(make_game(task, **options), resolve("teacher", teacher), budget)
    return FlatView(curriculum) if check_value("flat", flat, bool) else StudentView(curriculum)


student_env.metadata = METADATA  # type: ignore[attr-defined]  # read by gymnasium.make


class FlatView(StudentView):
    """Each observation as one vector, for learners that take no Dict."""

    def __init__(self, curriculum: Curriculum) -> None:
        super().__init__(curriculum)
        self.observation_space = gymnasium.spaces.flatten_space(self.observation_space)

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        observation, info = super().reset(seed=seed, options=options)
        return self._flat(observation), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        observation, reward, terminated, truncated, info = super().step(action)
        return self._flat(observation), reward, terminated, truncated, info

    def _flat(self, observation: Any) -> Any:
        return gymnasium.spaces.flatten(self.task.observation_space, observation)

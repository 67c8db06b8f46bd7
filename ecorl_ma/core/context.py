"""What a teacher or student is told about its run when it is built."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gymnasium import Space

from ecorl_ma.core.knobs import Knob


@dataclass(frozen=True, kw_only=True)
class Context:
    """Facts about the run, passed to a teacher or student whose constructor takes `context`.

    Attributes:
        observation_space: The student's observation space.
        action_space: The student's action space.
        knobs: The task's knobs, by name.
        budget: The total training steps, over all calls of `learn`; None if not known.
        seed: This teacher's or student's own seed, below 2**32.
        lesson_steps: The steps between two decisions of the teacher, over all worlds together.
        reward_size: The size of the task's main reward, for learners that scale rewards to about 1.
        discount: The discount, if the task's score is defined by one.
        episodic: Whether training has episodes, or is one life with no resets.
        worlds: The number of parallel environments that the student trains on.
        agents: For a `ParallelTask`, each agent's observation space and action space.
        settings: By a student's name, the options that suit it on this task.
    """

    observation_space: Space
    action_space: Space
    knobs: Mapping[str, Knob]
    budget: int | None
    seed: int
    lesson_steps: int = 500
    reward_size: float = 1.0
    discount: float | None = None
    episodic: bool = True
    worlds: int = 1
    agents: Mapping[Any, tuple[Space, Space]] | None = None
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @property
    def planned_steps(self) -> int | None:
        """`budget`, for what does not shape the learning, such as how much memory to set aside.

        Reading it does not mark a run that is later continued as paced by its budget.
        """
        return vars(self)["budget"]

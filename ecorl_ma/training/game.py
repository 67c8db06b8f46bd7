"""`Game`: a task and the options that it is played with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from gymnasium import spaces
from pydantic import Field

from ecorl_ma.core.context import Context
from ecorl_ma.core.task import Task
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.options import Count, check_value, passes_on_task_options

Worlds = Annotated[int, Field(ge=1, le=4096)]

METADATA: dict[str, Any] = {
    "name": "ecorl_ma_v0",
    "render_modes": ["human", "rgb_array", "ansi"],
    "render_fps": 8,
}
"""The `metadata` of every env that shows a game."""


@dataclass(frozen=True)
class Game:
    """The rules that all of a run's worlds share. `parallel_env` describes the options.

    Attributes:
        plugin: What the task was built from, if known.
    """

    task: Task
    episodic: bool = False
    reward: str = "sparse"
    lesson_steps: int = 500
    max_cycles: int | None = None
    render_mode: str | None = None
    plugin: Plugin | None = None

    def __post_init__(self) -> None:
        if self.reward not in self.task.rewards:
            raise unknown("reward", self.reward, self.task.rewards)
        if self.render_mode not in (None, *METADATA["render_modes"]):
            raise unknown("render_mode", self.render_mode, METADATA["render_modes"])
        self.task.check_condition(self.episodic)

    @property
    def arguments(self) -> dict[str, Any]:
        """From these, `make_game` makes another game like this one."""
        options = ("episodic", "reward", "lesson_steps", "max_cycles", "render_mode")
        return {"task": self.plugin, **{name: getattr(self, name) for name in options}}

    @property
    def time_limit(self) -> int | None:
        """The steps after which an episode or a life is truncated."""
        horizon = self.task.horizon if self.episodic else None
        return min(filter(None, (horizon, self.max_cycles)), default=None)

    def context(self, budget: int | None, seed: int, worlds: int = 1) -> Context:
        """What a teacher or student of this game is built from."""
        return Context(
            observation_space=self.task.observation_space,
            action_space=self.task.action_space,
            knobs=dict(self.task.knobs),
            budget=budget,
            seed=seed,
            lesson_steps=self.lesson_steps,
            reward_size=self.task.reward_size,
            discount=self.task.discount,
            episodic=self.episodic,
            worlds=worlds,
            agents=self.task.agent_spaces,
            settings=self.task.defaults.settings,
        )

    def checked_action(self, action: Any) -> Any:
        """The student's action as a world takes it. Compiled worlds do not check bounds."""
        if self._whole_numbers:
            if (number := int(action)) in self._whole_numbers:
                return number
        elif not isinstance(space := self.task.action_space, spaces.MultiDiscrete) or (
            (space.start <= action).all() and (action < space.start + space.nvec).all()
        ):
            return action
        raise InputError(f"the student's action {action} is not in {self.task.action_space}")

    @cached_property
    def _whole_numbers(self) -> range | None:
        space = self.task.action_space
        if not isinstance(space, spaces.Discrete):
            return None
        return range(space.start, space.start + space.n)


@passes_on_task_options
def make_game(
    task: object,
    *,
    episodic: bool | None = None,
    reward: str = "sparse",
    lesson_steps: int = 500,
    max_cycles: int | None = None,
    render_mode: str | None = None,
    **task_options: Any,
) -> Game:
    """Build a task, and check the options that a user gave with it."""
    plugin = resolve("task", task, task_options)
    built = plugin.build()
    return Game(
        built,
        not built.endless if episodic is None else check_value("episodic", episodic, bool),
        reward,
        check_value("lesson_steps", lesson_steps, Count),
        check_value("max_cycles", max_cycles, Count | None),
        render_mode,
        plugin,
    )

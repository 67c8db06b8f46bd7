"""`GymTask`: wraps a Gymnasium env as a task."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, Literal

import numpy as np
from gymnasium import Env, spaces

from ecorl_ma.core.defaults import Defaults
from ecorl_ma.core.knobs import Knob, check_shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.task import Validation, start_level
from ecorl_ma.core.world import Trials, WorldTrials
from ecorl_ma.support.errors import InputError, TaskError
from ecorl_ma.support.options import check_value
from ecorl_ma.support.seeding import in_32_bits
from ecorl_ma.worlds.gym.declaration import EnvTask, checked_action_space
from ecorl_ma.worlds.gym.earlier import EarlierWorld
from ecorl_ma.worlds.gym.rules import Apply, Success
from ecorl_ma.worlds.gym.statistics import PREFIX, LastNormalizer
from ecorl_ma.worlds.gym.world import GymWorld


class GymTask(EnvTask):
    """Wraps a Gymnasium environment as a task, with knobs that a teacher can set.

    Args:
        env: A registered id, `module:id`, `module:function`, or a function that makes a new env at
            every call.
        knobs: The parameters that a teacher may set. A knob whose default is at one end has the
            other as its easy end.
        apply: `apply(env, shaping)` gets every knob's value before each reset. It may change the
            env, or return the options of that reset. Without it, a knob that has neither `sets`
            nor `argument` sets the attribute of its own name.
        success: What solves the task: a key of the info that is true; a return for the episode to
            exceed; or a function of a step's `observation, reward, terminated, truncated, info`.
            By default the info's `is_success` or `success`, else the registered reward threshold.
        score: The validation score: the share of levels solved, or their mean return.
        endless: Declares that the env never terminates, so it can be trained without resets.
            The knobs are then also set at the start of each lesson.
        horizon: The steps in an episode; by default the env's time limit.
        reward_size: The size of the main reward. Students divide rewards by it.
        validation: A `Validation`, or a dict of its fields to change. By default 20 levels of up to
            `horizon` steps, with no random actions.
        arguments: Keywords for the env's constructor.
        defaults: A `Defaults`, or a dict of its fields: the student and the budget that suit it.
    """

    revision = 3
    scored_under = revision
    """The revision whose validation it plays. It is lowered to score a student stored under one."""
    _env_class = Env
    _samples = True  # in a grid the likeliest action often walks in a circle
    _return_label = "mean return on the validation tasks"

    def __init__(
        self,
        env: str | Callable[..., Env],
        *,
        knobs: Sequence[Knob],
        apply: Apply | None = None,
        success: Success | None = None,
        score: Literal["success", "return"] = "success",
        endless: bool = False,
        horizon: int | None = None,
        reward_size: float = 1.0,
        validation: Validation | Mapping[str, Any] | None = None,
        arguments: Mapping[str, Any] | None = None,
        defaults: Defaults | Mapping[str, Any] | None = None,
    ) -> None:
        self.endless = check_value("endless", endless, bool)
        super().__init__(
            env, knobs, apply, success, score, horizon, reward_size, validation, arguments, defaults
        )
        if self._has_pictures:
            self._draw_once()

    def _describe(self, env: Env) -> None:
        self.name = env.spec.id if env.spec else type(env.unwrapped).__name__
        self._observations = self._observations_of(env.observation_space)
        self.observation_space = self._observations.space
        self.action_space = checked_action_space(env.action_space, self.name)
        self.state_space = spaces.flatten_space(self.observation_space)
        self._has_pictures = env.render_mode == "rgb_array"

    def world(self, seed: int, *, episodic: bool, reward: str) -> GymWorld:
        self.check_condition(episodic)
        return self._world(seed, self.horizon if episodic else None, training=True)

    def trials(self, seeds: np.ndarray, shaping: Mapping[str, Any], steps: int) -> Trials:
        """Make a new copy of the env for each seed, so that nothing carries over between levels."""
        values = with_defaults(check_shaping(shaping, self.knobs), self.knobs)
        fold = int if self.scored_under == 1 else in_32_bits
        worlds = [self._world(fold(int(seed)), steps) for seed in seeds]
        for world in worlds:
            world.shape(values)
        return WorldTrials([(world, world.reset()) for world in worlds], self.scores_success)

    def level_trials(self, levels: Sequence[Level], reward: str) -> Trials:
        started = [start_level(self, each, reward, self._world(0, self.horizon)) for each in levels]
        return WorldTrials(started)

    def statistics(self) -> dict[str, np.ndarray]:
        return self._rules.statistics.arrays()

    def take_statistics(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        self._rules.statistics.load(weights)
        return {name: array for name, array in weights.items() if not name.startswith(PREFIX)}

    def last_normalizer(self) -> LastNormalizer | None:
        """The env's `NormalizeObservation`, if an exported policy can take its place."""
        arguments = self._rules.arguments(with_defaults({}, self.knobs))
        with closing(self._rules.new_env(arguments)) as env:
            return LastNormalizer.of(env)

    def _world(self, seed: int, steps: int | None, training: bool = False) -> GymWorld:
        kind = GymWorld if self.scored_under >= 3 else EarlierWorld
        return kind(self._rules, self._observations, self.action_space, seed, steps, training)

    def _draw_once(self) -> None:
        """Render one frame up front, so that a broken `render()` fails before training."""
        try:
            self.trials(np.zeros(1, np.uint64), {}, steps=1).frame(0)
        except TaskError as error:
            raise InputError(f"{self.name} cannot be drawn: {error}") from error

"""One running copy of a user's env, as a `World`."""

import io
import math
import sys
import weakref
from collections.abc import Mapping
from typing import Any

import cloudpickle
import numpy as np
from gymnasium import Space, spaces
from gymnasium.utils import EzPickle

from ecorl_ma.core.knobs import Shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.masks import mask_size
from ecorl_ma.core.world import Transition, World
from ecorl_ma.support.batches import copied
from ecorl_ma.support.errors import EcorlError, InputError, TaskError
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.worlds.gym.attributes import time_limits
from ecorl_ma.worlds.gym.observations import Observations, read_mask
from ecorl_ma.worlds.gym.replay import Replay
from ecorl_ma.worlds.gym.rules import Judge, Rules
from ecorl_ma.worlds.gym.statistics import RawReward


class EnvWorld(World):
    """What Gymnasium's and PettingZoo's envs have in common: knobs, levels and pictures."""

    _replay: Replay | None = None

    def __init__(self, rules: Rules, seed: int) -> None:
        self._rules = rules
        self._seed: int | None = seed
        self._shaping = self._applied = with_defaults({}, rules.knobs)
        self._env: Any = None
        self._close: Any = None
        self._make_env(rules.arguments(self._shaping))

    def shape(self, values: Mapping[str, Any]) -> None:
        self._shaping = dict(values)
        if self._rules.endless and self._seed is None:
            self._apply()

    def reset_to(self, level: Level) -> Any:
        assert level.seed is not None
        self._seed = level.seed
        with OwnGenerators(level.seed):  # for an env that lays itself out with the global ones
            return self.reset()

    def shaping_in_play(self, asked: Mapping[str, Any]) -> Shaping:
        return self._applied

    def frame(self) -> np.ndarray | None:
        if self._env.render_mode != "rgb_array":
            return None
        return np.array(self._rules.call("render()", self._env.render))

    def frame_in_any_mode(self) -> np.ndarray | None:
        """As `frame`, also for an env that offers pictures but was not made to draw them."""
        env = self._env.unwrapped
        if self._env.render_mode == "rgb_array":
            return self.frame()
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            return None
        mode, env.render_mode = env.render_mode, "rgb_array"
        try:
            return np.array(self._rules.call("render()", env.render))
        finally:
            env.render_mode = mode

    def text(self) -> str:
        if self._env.render_mode != "ansi":
            return super().text()
        return str(self._rules.call("render()", self._env.render))

    def __getstate__(self) -> dict[str, Any]:
        _RefusesEzPickle(self._replay and self._replay.env).dump(self._env)
        return vars(self) | {"_close": None}

    def _make_env(self, arguments: dict[str, Any]) -> None:
        if self._close:
            self._close()
        env, self._arguments = self._rules.new_env(arguments), arguments
        self._close = weakref.finalize(self, env.close)
        self._adopt(env)

    def _adopt(self, env: Any) -> None:
        """Make a new copy of the env this world's own."""
        self._env = env

    def _apply(self) -> dict[str, Any] | None:
        if (arguments := self._rules.arguments(self._shaping)) != self._arguments:
            self._make_env(arguments)
        options = self._rules.set_knobs(self._env, self._shaping)
        self._applied = self._shaping
        return options

    def _reset_env(self, seed: int | None) -> tuple[Any, Any]:
        """Reset the env under the latest shaping, and return what it returns."""
        rules, options = self._rules, self._apply()
        result = rules.call("reset()", lambda: self._env.reset(seed=seed, options=options))
        if not (isinstance(result, tuple) and len(result) == 2):
            raise TaskError(f"{rules.name}'s reset() must return an observation and an info")
        rules.check_knobs_held(self._env, self._applied)
        self._judge = Judge(rules.success)
        return result


class GymWorld(EnvWorld):
    """Episodes of at most `horizon` steps; one life if that is None."""

    def __init__(
        self,
        rules: Rules,
        observations: Observations,
        actions: Space,
        seed: int,
        horizon: int | None,
        training: bool,
    ) -> None:
        self._observations, self._actions = observations, actions
        self._horizon, self._training = horizon, training
        self._discrete, self._maskable = isinstance(actions, spaces.Discrete), mask_size(actions)
        self._mask: np.ndarray | None = None
        self._info: Mapping[str, Any] = {}
        self._age = 0
        super().__init__(rules, seed)

    def reset(self) -> Any:
        observation, info = self._reset_env(self._seed)
        self._seed, self._age = None, 0
        if (actions := self._env.action_space) is not self._actions and actions != self._actions:
            raise TaskError(
                f"{self._rules.name}'s action space changed from {self._actions} to {actions}"
            )
        self._actions = actions  # the same object is quicker to compare next time
        if self._mask is not None:
            self._mask = np.ones_like(self._mask)
        return self._rules.call("reset()", self._observe, observation, info, False)

    def step(self, action: Any) -> Transition:
        if not (self._discrete or np.isfinite(action).all()):
            raise InputError(f"the student's action {action} is not finite")
        rules = self._rules
        observation, result = rules.call("step()", self._step_env, action)
        _, reward, terminated, truncated, info = result
        task_reward = self._raw_reward.take() if self._raw_reward else reward
        last = terminated or truncated if self._horizon else not self._age % rules.horizon
        if self._age == self._horizon and rules.is_too_short(self._age):
            last = terminated
        solved = rules.call("success()", self._judge, result, {None: info}, task_reward, last)
        return observation, reward, task_reward, solved, terminated, truncated

    def state(self) -> np.ndarray:
        """Gymnasium has no notion of a full state, so the observation stands in."""
        return np.asarray(spaces.flatten(self._observations.space, self._observation))

    def action_mask(self) -> np.ndarray | None:
        return None if self._mask is None else self._mask.copy()

    def own_info(self) -> Mapping[str, Any]:
        return copied(dict(self._info)) if self._info else {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self._replay:
            self._rules.set_knobs(self._env, self._applied)
            self._replay.catch_up()

    def _adopt(self, env: Any) -> None:
        if self._training and self._horizon and isinstance(env.unwrapped, EzPickle):
            self._replay = Replay(env.unwrapped)
        if self._env is not None and self._seed is None:
            env.np_random = self._env.np_random  # the new copy's first reset has no seed
        self._env = env
        self._limits: list[Any] = time_limits(env)
        self._rules.statistics.share(env, self._training)
        self._raw_reward = RawReward.inside(env)
        tells = env.has_wrapper_attr("action_masks") and env.get_wrapper_attr("action_masks")
        self._tell_mask = tells if callable(tells) else None
        if self._horizon is None or self._horizon > self._rules.keeps_limit_up_to:
            for limit in self._limits:
                limit._max_episode_steps = sys.maxsize

    def _step_env(self, action: Any) -> tuple[Any, tuple[Any, float, bool, bool, dict[str, Any]]]:
        if self._age + 1 == self._horizon:
            self._run_out_of_time()
        observation, reward, terminated, truncated, info = self._env.step(action)
        self._age += 1
        if not math.isfinite(reward):
            raise TaskError(f"its reward is {reward}")
        if terminated and self._horizon is None:
            raise TaskError("it terminated, though the task is declared endless")
        # One life goes on past a limit that the env counts by itself.
        truncated = self._horizon is not None and (truncated or self._age >= self._horizon)
        result = observation, float(reward), bool(terminated), bool(truncated), info
        return self._observe(observation, info, terminated), result

    def _run_out_of_time(self) -> None:
        """Make each `TimeLimit` end with the next action, so that the wrappers around it know."""
        for limit in self._limits if self._age else ():
            repeats = math.ceil(limit._elapsed_steps / self._age)
            limit._elapsed_steps = max(limit._elapsed_steps, limit._max_episode_steps - repeats)

    def _observe(self, observation: Any, info: Mapping[str, Any], terminated: bool) -> Any:
        self._observation, self._info = self._observations.read(observation), info
        if self._maskable and (mask := self._given_mask(terminated)) is not None:
            self._mask = read_mask(mask, self._actions)
        return self._observation

    def _given_mask(self, terminated: bool) -> Any:
        if self._tell_mask:  # SB3 never asks in a terminal state, so an env need not answer there
            return None if terminated else self._tell_mask()
        return mask_among(self._info, self._observation)


def mask_among(info: Any, observation: Any) -> Any:
    """The `action_mask` of an info, or else of a dict observation; None if neither has one."""
    for source in (info, observation):
        if isinstance(source, dict) and "action_mask" in source:
            return source["action_mask"]
    return None


class _RefusesEzPickle(cloudpickle.Pickler):
    """Refuses any `EzPickle` inside the env, since it would lose its state in a checkpoint."""

    def __init__(self, replayed: Any) -> None:
        super().__init__(io.BytesIO())
        self._replayed = replayed

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, EzPickle) and value is not self._replayed:
            name = type(value).__name__
            raise EcorlError(f"{name} is an EzPickle, whose pickle leaves out its state")
        return super().reducer_override(value)

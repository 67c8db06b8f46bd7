"""The placeholder environment that a model is built on, until `learn` supplies the real one."""

import copy
import math
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from ecorl_ma import Context, InputError, PluginError
from ecorl_ma.adapters.sb3.policy import check_actions_count_from_0
from ecorl_ma.core.masks import mask_size


class StandIn(Env):
    """Scales the rewards, flattens the observations if asked, and stops at a non-finite one."""

    env: Env | None = None

    def __init__(self, context: Context, reward_scale: float, flat: bool) -> None:
        check_actions_count_from_0(context.action_space)
        self._shown = shown = context.observation_space
        # SB3 one-hot encodes a Discrete itself, and its replay then holds one number.
        self._flat = flat and not (isinstance(shown, spaces.Discrete) and shown.start == 0)
        self.observation_space = spaces.flatten_space(shown) if self._flat else shown
        self.action_space = copy.deepcopy(context.action_space)  # SB3 seeds it, and explores by it
        self._reward_scale = reward_scale
        self._mask: np.ndarray | None = None

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        if self.env is None:
            raise InputError("the model may use its env only while it learns")
        return self._observe(*self.env.reset(seed=seed)), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        assert self.env is not None
        observation, reward, terminated, truncated, info = self.env.step(action)
        scaled = float(reward) * self._reward_scale
        if not math.isfinite(scaled):
            raise PluginError(f"the reward {reward} is not finite")
        return self._observe(observation, info), scaled, terminated, truncated, {}

    def compute_reward(self, *arguments: Any) -> Any:
        """For hindsight replay, in the same units as the rewards of `step`."""
        assert self.env is not None
        return (
            self.env.get_wrapper_attr("call_env")("compute_reward", arguments, {})
            * self._reward_scale
        )

    def action_masks(self) -> np.ndarray:
        if self._mask is None:
            return np.ones(mask_size(self.action_space), bool)
        return self._mask.astype(bool)

    def _observe(self, observation: Any, info: dict[str, Any]) -> Any:
        self._mask = info.get("action_mask")
        vector = np.asarray(spaces.flatten(self._shown, observation))
        if vector.dtype.kind == "f" and not np.isfinite(vector).all():
            raise PluginError("the observation is not finite")
        return vector if self._flat else observation

"""The env as revisions 1 and 2 of `GymTask` played it, to score the students stored under them."""

import sys
from typing import Any

from ecorl_ma.worlds.gym.attributes import time_limits
from ecorl_ma.worlds.gym.world import GymWorld


class EarlierWorld(GymWorld):
    """Each copy has its own statistics, and only a `Discrete` action from 0 has a mask."""

    def _adopt(self, env: Any) -> None:
        self._env, self._limits, self._raw_reward = env, [], None
        for limit in time_limits(env):
            if self._horizon and self._horizon > limit._max_episode_steps:
                limit._max_episode_steps = sys.maxsize

    def _given_mask(self, terminated: bool) -> Any:
        from_zero = self._discrete and not getattr(self._actions, "start", 0)
        return self._info.get("action_mask") if from_zero else None

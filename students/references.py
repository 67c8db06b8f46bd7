"""Students that do not learn: the lower and upper reference scores of a task."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import Env, Space, spaces

from ecorl_ma import Context, Trials
from ecorl_ma.plugins import sample_allowed


class RandomPolicy:
    """Chooses uniformly among the allowed actions."""

    def __init__(self, action_space: Space, seed: int, agents: Mapping | None = None) -> None:
        self.members = {
            agent: RandomPolicy(actions, seed + place)
            for place, (agent, (_, actions)) in enumerate((agents or {}).items())
        }
        self.space = copy.deepcopy(action_space)
        self.space.seed(seed)

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        if not isinstance(self.space, spaces.Discrete):
            rows = [None] * len(starts) if masks is None else masks
            return np.array([sample_allowed(self.space, mask) for mask in rows])
        rng = self.space.np_random
        if masks is None:
            return self.space.start + rng.integers(self.space.n, size=len(starts))
        return self.space.start + np.where(masks, rng.random(masks.shape), -1).argmax(axis=1)


class PlannerPolicy(RandomPolicy):
    """Asks the task for its planned actions; without the full state it can only act at random."""

    def plan(self, trials: Trials) -> np.ndarray:
        return trials.planned_actions()


class Random:
    """Acts uniformly at random: the lower reference score of a task.

    Args:
        context: Facts about the run, supplied by ecorl-ma.
    """

    def __init__(self, context: Context) -> None:
        self.action_space, self.agents = context.action_space, context.agents
        life_seed, self.policy_seed = (
            np.random.SeedSequence(context.seed).generate_state(2).tolist()
        )
        self.explorer = RandomPolicy(context.action_space, life_seed).space
        self.env: Env | None = None
        self.info: dict[str, Any] | None = None  # None while the env needs a reset

    def learn(self, env: Env, steps: int) -> None:
        if env is not self.env:
            self.env, self.info = env, None
        for _ in range(steps):
            if self.info is None:
                _, self.info = env.reset()
            action = sample_allowed(self.explorer, self.info.get("action_mask"))
            _, _, terminated, truncated, info = env.step(action)
            self.info = None if terminated or truncated else info

    def policy(self) -> RandomPolicy:
        return RandomPolicy(self.action_space, self.policy_seed, self.agents)


class Planner(Random):
    """The task's own planner, which sees the full state: the upper reference score.

    Args:
        context: Facts about the run, supplied by ecorl-ma.
    """

    def policy(self) -> PlannerPolicy:
        return PlannerPolicy(self.action_space, self.policy_seed, self.agents)

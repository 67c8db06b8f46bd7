"""Small environments whose right answers are known, for the double DQN's tests."""

import copy

import gymnasium
import numpy as np
from gymnasium import spaces

import ecorl_ma
from ecorl_ma.core.masks import allows, part_sizes
from students.double_dqn import DoubleDQN

BACKENDS = ("numba", "torch")


def student_for(env, seed=0, **options):
    if hasattr(env, "game"):
        return DoubleDQN(env.game.context(None, seed), **options)
    context = ecorl_ma.Context(
        observation_space=env.observation_space,
        action_space=env.action_space,
        knobs={},
        budget=None,
        seed=seed,
    )
    return DoubleDQN(context, **options)


def largest_gap(left, right):
    assert list(left) == list(right)
    return max(np.abs(left[name] - right[name]).max() for name in left)


class Noise(gymnasium.Env):
    """Random observations, rewards, masks and endings; it records what the student does."""

    def __init__(self, observation_space, actions=3, start=0, masked=False):
        self.observation_space = copy.deepcopy(observation_space)
        self.action_space = (
            spaces.Discrete(actions, start=start) if type(actions) is int else actions
        )
        self.masked = masked
        self.actions, self.resets, self.endings = [], 0, 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.observation_space.seed(seed)
        self.resets += 1
        return self.observation_space.sample(), self._info()

    def step(self, action):
        assert action in self.action_space
        assert not self.masked or allows(self.action_space, self.mask, action)
        self.actions.append(action)
        terminated, truncated = (self.np_random.random(2) < 0.05).tolist()
        self.endings += terminated or truncated
        reward = self.np_random.normal() + np.sum(action == 1)
        return self.observation_space.sample(), reward, terminated, truncated, self._info()

    def _info(self):
        if not self.masked:
            return {}
        sizes = np.array(part_sizes(self.action_space))
        self.mask = self.np_random.integers(2, size=sizes.sum(), dtype=np.int8)
        self.mask[sizes.cumsum() - sizes + self.np_random.integers(sizes)] = 1
        return {"action_mask": self.mask.copy()}


class Constant(gymnasium.Env):
    """One state that pays `reward` and ends every second step."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(2)

    def __init__(self, terminates=False, reward=1.0):
        self.terminates, self.reward = terminates, reward

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return 0, {}

    def step(self, action):
        self.age += 1
        ended = self.age == 2
        return 0, self.reward, ended and self.terminates, ended and not self.terminates, {}


class Echo(gymnasium.Env):
    """Pays for naming the observation before the current one."""

    observation_space = spaces.Discrete(3)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.previous, self.current = 0, 0
        return 0, {}

    def step(self, action):
        reward = float(action == self.previous)
        self.previous, self.current = self.current, int(self.np_random.integers(3))
        return self.current, reward, False, False, {}


class Cycle(gymnasium.Env):
    """Shows nothing, and pays for 0 first, then for the action after the student's last."""

    observation_space = spaces.Discrete(1)
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.wanted = self.age = 0
        return 0, {}

    def step(self, action):
        reward = float(action == self.wanted)
        self.wanted, self.age = (action + 1) % 3, self.age + 1
        return 0, reward, False, self.age == 5, {}

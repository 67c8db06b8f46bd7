"""The plug-ins that ./objects was given as Python objects."""

import gymnasium

import ecorl_ma
from students import TabularQ


class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(6)
    action_space = gymnasium.spaces.Discrete(2)
    distance = 4

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = max(0, 5 - self.distance - int(self.np_random.integers(2)))
        return self.cell, {}

    def step(self, action):
        self.cell = max(0, self.cell + (1 if action else -1))
        return self.cell, float(self.cell == 5), self.cell == 5, False, {}


def apply(env, shaping):
    env.unwrapped.distance = shaping["distance"]


def arrived(observation, reward, terminated, truncated, info):
    return terminated


class Hasty(TabularQ):
    pass


task = ecorl_ma.GymTask(
    Corridor,
    knobs=[ecorl_ma.Knob("distance", 1, 4, 4, increment=1, easy="low", integer=True)],
    apply=apply,
    success=arrived,
    horizon=8,
    validation=ecorl_ma.Validation(30, 8, 0.3),
)

"""A Box2D or MuJoCo run resumes from a checkpoint, though its env's pickle has no state."""

import pickle

import cloudpickle
import gymnasium
import numpy as np
import pytest
from gymnasium.utils import EzPickle
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

import ecorl_ma
from ecorl_ma import EcorlError, Knob

GRAVITY = Knob("gravity", -10, -2, default=-10, sets="model.opt.gravity[2]")
ENVS = {
    "LunarLander-v3": ("Box2D", Knob("gravity", -10, -2, default=-10)),
    "BipedalWalker-v3": ("Box2D", Knob("hardcore", 0, 1, default=0, integer=True)),
    "Hopper-v5": ("mujoco", GRAVITY),
}


def play(world, actions):
    seen = []
    for action in actions:
        observation, reward, *_, terminated, truncated = world.step(action)
        seen.append([*observation, reward])
        if terminated or truncated:
            seen.append([*world.reset(), 0])
    return np.array(seen)


@pytest.mark.parametrize("name", ENVS)
def test_it_goes_on_exactly_with_its_knobs_and_its_wrappers(name):
    library, knob = ENVS[name]
    pytest.importorskip(library)
    task = ecorl_ma.GymTask(
        lambda: NormalizeReward(NormalizeObservation(gymnasium.make(name))),
        knobs=[knob],
        success=0,
        horizon=70,
    )
    task.action_space.seed(0)
    actions = [task.action_space.sample() for _ in range(300)]
    world = task.world(0, episodic=True, reward="sparse")
    world.shape({knob.name: knob.high})
    world.reset()
    play(world, actions[:170])
    world.shape({knob.name: knob.low})  # which waits for the next episode
    resumed = world
    for _ in range(2):
        resumed = pickle.loads(cloudpickle.dumps(resumed))
    assert np.array_equal(play(resumed, actions[170:]), play(world, actions[170:]))


class Drifting(gymnasium.Env, EzPickle):
    """It carries its place, which is in a list, from one episode to the next."""

    observation_space = gymnasium.spaces.Box(0, np.inf, (1,))
    action_space = gymnasium.spaces.Discrete(1)

    def __init__(self):
        EzPickle.__init__(self)
        self.speed, self.place = 1, [0]

    def reset(self, *, seed=None, options=None):
        return np.float32(self.place), {}

    def step(self, action):
        self.place[0] += self.speed
        return np.float32(self.place), 0, False, False, {}


def test_an_episode_that_comes_out_differently_is_not_resumed():
    task = ecorl_ma.GymTask(Drifting, knobs=[Knob("speed", 1, 2, default=1)], success=0, horizon=3)
    world = task.world(0, episodic=True, reward="sparse")
    world.reset()
    play(world, [0] * 4)
    with pytest.raises(EcorlError, match="does not repeat its episode"):
        pickle.loads(cloudpickle.dumps(world))

"""What the vector view adds to a step of an env that somebody else wrote."""

import functools
from collections.abc import Iterator

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv
from timing import Measurement, Timer, alternate, microseconds, timer

import ecorl_ma

WORLDS, STEPS = 16, 200
ENVS = ("BipedalWalker-v3", "LunarLander-v3", "CartPole-v1")


def rows(rounds: int) -> Iterator[Measurement]:
    for name in ENVS:
        task = ecorl_ma.GymTask(
            name,
            knobs=[ecorl_ma.Knob("unused", 0, 1, 0)],
            apply=lambda env, shaping: None,
            success=lambda *step: False,
        )
        view = ecorl_ma.sb3_vec_env(task, "uniform", WORLDS, episodic=True)
        bare = DummyVecEnv([functools.partial(gymnasium.make, name)] * WORLDS)
        ours, theirs = alternate(rounds, _stepping(view), _stepping(bare))
        yield Measurement(
            f"A step of {name} in `sb3_vec_env`, over one in a bare `DummyVecEnv`",
            f"{microseconds(ours)} against {microseconds(theirs)}",
            f"{ours / theirs:.2f}",
        )


def _stepping(env: VecEnv) -> Timer:
    env.seed(0)
    env.action_space.seed(0)
    env.reset()
    actions = np.array([[env.action_space.sample() for _ in range(WORLDS)] for _ in range(STEPS)])
    return timer(lambda: [env.step(row) for row in actions], WORLDS * STEPS)

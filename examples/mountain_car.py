"""Gymnasium's MountainCar as a task, with a knob for where the car starts.

docs/own-world.md has a comparison of teachers on it, with options for a student that learns it.
"""

import gymnasium

import ecorl_ma


def make_env():
    env = gymnasium.make("MountainCar-v0")
    scale = env.observation_space.high  # or the velocity is too small for a network to notice
    space = gymnasium.spaces.Box(env.observation_space.low / scale, 1.0)
    return gymnasium.wrappers.TransformObservation(env, lambda seen: seen / scale, space)


where = "Where the car starts: the valley floor is at -0.5, and the flag at 0.5."
task = ecorl_ma.GymTask(
    make_env,
    knobs=[ecorl_ma.Knob("start", -0.5, 0.4, default=-0.5, increment=0.1, description=where)],
    apply=lambda env, shaping: {"low": shaping["start"] - 0.1, "high": shaping["start"] + 0.1},
    success=lambda observation, reward, terminated, truncated, info: terminated,
    reward_size=20,
)

"""Gymnasium's MountainCar as a task, with a knob for where the car starts."""

import ecorl_ma

where = "Where the car starts: the valley floor is at -0.5, and the flag at 0.5."
task = ecorl_ma.GymTask(
    "MountainCar-v0",
    knobs=[ecorl_ma.Knob("start", -0.5, 0.4, default=-0.5, increment=0.1, description=where)],
    apply=lambda env, shaping: {"low": shaping["start"] - 0.1, "high": shaping["start"] + 0.1},
    success=lambda observation, reward, terminated, truncated, info: terminated,
)

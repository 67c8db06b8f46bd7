"""Gymnasium's MountainCarContinuous. The valley floor is at -0.5, and the flag at 0.45."""

import ecorl_ma

task = ecorl_ma.GymTask(
    "MountainCarContinuous-v0",
    knobs=[ecorl_ma.Knob("start", low=-0.5, high=0.4, default=-0.5)],
    apply=lambda env, shaping: {"low": shaping["start"] - 0.1, "high": shaping["start"] + 0.1},
    success=0,
    defaults={"steps": 122_880},
)

"""Swing Gymnasium's Pendulum up and balance it. A knob sets the planet that it hangs on."""

import ecorl_ma

GRAVITY = {"moon": 1.6, "mars": 3.7, "earth": 10.0}  # Gymnasium's own is 10

task = ecorl_ma.GymTask(
    "Pendulum-v1",
    knobs=[ecorl_ma.Knob("gravity", choices=list(GRAVITY), ordered=True)],
    apply=lambda env, shaping: setattr(env.unwrapped, "g", GRAVITY[shaping["gravity"]]),
    success=lambda observation, reward, terminated, truncated, info: truncated and reward > -0.1,
    score="return",
    validation={"tasks": 10},
    defaults={"steps": 51_200},
)

"""Roll a ball from corner to corner of Gymnasium-Robotics' large maze, for a sparse reward."""

from pathlib import Path
from typing import Any

import gymnasium

import ecorl_ma

ROUTE = [
    *[(7, 10), (7, 9), (7, 8), (6, 8), (5, 8), (5, 7), (5, 6), (4, 6)],
    *[(3, 6), (3, 5), (3, 4), (3, 3), (3, 2), (3, 1), (2, 1), (1, 1)],
]
"""The cells from the goal back to the start."""


def make() -> gymnasium.Env:
    env: Any = gymnasium.make("gymnasium_robotics:PointMaze_Large-v3", continuing_task=False)
    Path(env.unwrapped.tmp_xml_file_path).unlink()  # or each copy would leave a file behind
    return env


task = ecorl_ma.GymTask(
    make,
    knobs=[ecorl_ma.Knob("cells", low=1, high=15, default=15, integer=True)],
    apply=lambda env, shaping: {"goal_cell": ROUTE[0], "reset_cell": ROUTE[shaping["cells"]]},
    defaults={"steps": 102_400},
)

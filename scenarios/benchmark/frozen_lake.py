"""Gymnasium's slippery 8 × 8 FrozenLake as a task, with a knob for where an episode starts."""

import copy
import functools
from typing import Any

import numpy as np
from gymnasium.envs.toy_text.frozen_lake import FrozenLakeEnv

from ecorl_ma import GymTask, Knob, Shaping

START_DISTANCE = Knob(
    "start_distance",
    low=1,
    high=14,
    default=14,
    increment=1,
    integer=True,
    easy="low",
    description="The Manhattan distance from the start to the goal; 14 is Gymnasium's own start.",
)


@functools.cache
def _built_lake() -> FrozenLakeEnv:
    return FrozenLakeEnv(map_name="8x8")


def _new_lake() -> FrozenLakeEnv:
    """Copies share the transition table, which takes longer to build than an episode to play."""
    return copy.copy(_built_lake())


def _set_start(lake: Any, shaping: Shaping) -> None:
    rows, columns = np.indices(lake.desc.shape)
    distances = rows.max() - rows + columns.max() - columns
    starts = (distances == shaping[START_DISTANCE.name]) & (lake.desc != b"H")
    lake.initial_state_distrib = starts.ravel() / starts.sum()


def _reached_goal(
    observation: int, reward: float, terminated: bool, truncated: bool, info: dict
) -> bool:
    return reward > 0


def frozen_lake() -> GymTask:
    """The task, with the time limit of `FrozenLake8x8-v1`."""
    return GymTask(
        _new_lake,
        knobs=[START_DISTANCE],
        apply=_set_start,
        success=_reached_goal,
        horizon=200,
        validation={"epsilon": 0.1},
        defaults={"settings": {"double-dqn": {"n_steps": 1}}},  # as on the built-in tasks
    )

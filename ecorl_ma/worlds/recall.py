"""The option `recall`, through which a teacher reaches a student that is stuck."""

import math

from ecorl_ma.core.knobs import Knob


def recall_below(recall: bool | None, episodic: bool, spawn_distance: Knob) -> float:
    """Objects are recalled while the spawn distance is below this.

    By default they are in a life, where nothing else would move them, and only while a teacher
    asks for less than the task's own setting.
    """
    if recall is None:
        return 0 if episodic else spawn_distance.default
    return math.inf if recall else 0

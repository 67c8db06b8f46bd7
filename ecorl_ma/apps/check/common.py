"""Checks for every plug-in: it repeats from a seed, and resumes from a checkpoint."""

import pickle
from collections.abc import Callable
from typing import Any, Protocol

import cloudpickle

from ecorl_ma.registry import Plugin
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.support.errors import PluginError, describe
from ecorl_ma.support.seeding import FIRST_TUNING_SEED

SEED = FIRST_TUNING_SEED


class Life(Protocol):
    def live_half(self) -> Any:
        """Play half of the life, and return all that the plug-in did in it."""
        ...


def same(first: object, second: object) -> bool:
    return fingerprint(first) == fingerprint(second)


def check_replays(plugin: Plugin, new_life: Callable[[], Life], advice: str) -> list[str]:
    """Run one seed twice, the second time through a checkpoint, and return any warnings."""
    life = new_life()
    first_half, second_half = life.live_half(), life.live_half()
    unrepeatable = PluginError(f"{plugin} differs between two runs with one seed: {advice}")
    life = new_life()
    if not same(life.live_half(), first_half):
        raise unrepeatable
    try:
        resumed = pickle.loads(cloudpickle.dumps(life))
    except Exception as error:
        resumed, cause = None, describe(error)
    if not same(life.live_half(), second_half):
        raise unrepeatable
    if resumed is None:
        return [f"{plugin} cannot be pickled ({cause}), so a stopped run starts again"]
    if not same(resumed.live_half(), second_half):
        raise PluginError(
            f"{plugin} differs after a checkpoint: its pickle must hold all of its state"
        )
    return []

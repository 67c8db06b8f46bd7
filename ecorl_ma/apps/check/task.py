"""`check_task`: plays a task with random actions, and looks for faults."""

import functools
from typing import Any

import numpy as np

from ecorl_ma.apps.check.common import SEED, check_replays, same
from ecorl_ma.apps.check.simulated import IdleStudent
from ecorl_ma.core.knobs import Shaping
from ecorl_ma.core.task import Task
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.support.errors import PluginError
from ecorl_ma.training.evaluation import play
from ecorl_ma.training.game import Game
from ecorl_ma.training.task_check import RandomPlay, blaming, built_task, quick_check

_STEPS = 250
_TASKS = 3


def check_task(task: object, **options: Any) -> list[str]:
    """Play a task with random actions, and check it for common faults.

    It must give the same results twice from one seed, resume from a checkpoint unchanged, return
    observations of its declared space, and work at both ends of every knob.

    Args:
        task: The task, as in `compare`.
        **options: The task's options.

    Returns:
        Warnings about problems that would not stop a study, such as a knob with no effect.

    Raises:
        PluginError: If a check fails.
    """
    plugin = resolve("task", task, options)
    built = built_task(plugin)
    advice = "its randomness must come from the seed of reset(), as env.np_random does"
    cautions: list[str] = []
    for episodic in (True, False) if built.endless else (True,):
        new_life = functools.partial(_Life, plugin, {}, cautions, episodic)
        cautions += check_replays(plugin, new_life, advice)
    cautions += quick_check(plugin).cautions
    if not same(_trials(plugin, built, {}), _trials(plugin, built, {})):
        raise PluginError(f"{plugin} makes different validation levels from one seed: {advice}")
    for name, knob in built.knobs.items():
        for value in knob.extremes():
            _trials(plugin, built, {name: value})
    return list(dict.fromkeys(cautions))


def _trials(plugin: Plugin, task: Task, shaping: Shaping) -> list[Any]:
    steps = min(task.validation.steps, _STEPS)
    with blaming(plugin, lambda: f"on probe levels with {shaping or 'no shaping'}"):
        trials = task.trials(np.arange(_TASKS, dtype=np.uint64), shaping, steps)
        rng = np.random.default_rng(SEED)
        moves = play(trials, _idle(task), task.action_space, steps, 1.0, rng)
        seen = [trials.observations() for _ in moves]
        if not np.isfinite(trials.scores()).all():
            raise PluginError(f"its scores are {trials.scores()}")
        return [seen, trials.scores(), trials.successes()]


def _idle(task: Task) -> IdleStudent:
    """A policy to be overruled by an ε of 1."""
    game = Game(task, episodic=True, reward=task.rewards[0], lesson_steps=1)
    return IdleStudent(game.context(None, SEED))


class _Life(RandomPlay):
    def live_half(self) -> list[Any]:
        return [*self.stretch(), *self.stretch()]

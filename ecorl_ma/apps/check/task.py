"""`check_task`: plays a task with random actions, and looks for faults."""

import copy
import functools
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from ecorl_ma.adapters.game_env import STUDENT, TEACHER, ShapingEnv
from ecorl_ma.apps.check.common import SEED, blaming, check_replays, same
from ecorl_ma.apps.check.simulated import IdleStudent
from ecorl_ma.core.knobs import Shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.task import Task, start_level
from ecorl_ma.support.errors import InputError, PluginError
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.text import setting
from ecorl_ma.training.evaluation import play
from ecorl_ma.training.game import Game
from ecorl_ma.training.plugins import Plugin, resolve

_HALF_LIFE = 250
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
    try:
        built: Task = plugin.build()
    except InputError as error:
        raise plugin.refusal(error) from error
    advice = "its randomness must come from the seed of reset(), as env.np_random does"
    cautions: list[str] = []

    def new_life(episodic: bool, shaping: Shaping) -> _Life:
        return _Life(plugin, built, episodic, shaping, cautions)

    for episodic in (True, False) if built.endless else (True,):
        cautions += check_replays(plugin, functools.partial(new_life, episodic, {}), advice)
    if not _levels_repeat(plugin, built):
        cautions.append(
            f"{plugin} gives different episodes for the same level and actions, so level teachers "
            f"cannot replay it: {advice}"
        )
    if not same(_trials(plugin, built, {}), _trials(plugin, built, {})):
        raise PluginError(f"{plugin} makes different validation levels from one seed: {advice}")
    for name, knob in built.knobs.items():
        settings: list[Any] = list(knob.choices) if knob.choices else sorted({knob.low, knob.high})
        first, *others = (
            (new_life(True, shaping).live_half(), _trials(plugin, built, shaping))
            for shaping in ({name: value} for value in settings)
        )
        cautions += [
            f"{plugin}: {name}={setting(settings[0])} and {name}={setting(value)} made no "
            f"difference in {_HALF_LIFE} random steps"
            for value, other in zip(settings[1:], others, strict=True)
            if same(first, other)
        ]
    return list(dict.fromkeys(cautions))


def _trials(plugin: Plugin, task: Task, shaping: Shaping) -> list[Any]:
    steps = min(task.validation.steps, _HALF_LIFE)
    with blaming(plugin, lambda: f"on probe levels with {shaping or 'no shaping'}"):
        trials = task.trials(np.arange(_TASKS, dtype=np.uint64), shaping, steps)
        rng = np.random.default_rng(SEED)
        moves = play(trials, _idle(task), task.action_space, steps, 1.0, rng)
        seen = [trials.observations() for _ in moves]
        if not np.isfinite(trials.scores()).all():
            raise PluginError(f"its scores are {trials.scores()}")
        return [seen, trials.scores(), trials.successes()]


def _levels_repeat(plugin: Plugin, task: Task) -> bool:
    """Whether a level gives the same episode in a new world and in one that has been used."""
    actions = copy.deepcopy(task.action_space)
    defaults = with_defaults({}, task.knobs)
    level, world, plays = Level(SEED, defaults, task.draw_layout(SEED, defaults)), None, []
    with blaming(plugin, lambda: "on a level"), OwnGenerators(SEED):
        for _ in range(2):
            actions.seed(SEED)
            world, observation = start_level(task, level, task.rewards[0], world)
            plays.append(seen := [observation])
            for _ in range(_HALF_LIFE):
                seen.append(step := world.step(actions.sample()))
                if any(step[-2:]):
                    break
    return same(*plays)


def _idle(task: Task) -> IdleStudent:
    """A policy to be overruled by an ε of 1."""
    game = Game(task, episodic=True, reward=task.rewards[0], lesson_steps=1)
    return IdleStudent(game.context(None, SEED))


class _Life:
    def __init__(
        self, plugin: Plugin, task: Task, episodic: bool, shaping: Shaping, cautions: list[str]
    ) -> None:
        self._plugin, self._shaping, self._cautions = plugin, shaping, cautions
        self._game = ShapingEnv(Game(task, episodic, task.rewards[0], lesson_steps=100))
        self._clock = 0
        self._actions = copy.deepcopy(task.action_space)
        self._actions.seed(SEED)
        self._generators = OwnGenerators(SEED)

    def live_half(self) -> list[Any]:
        game, seen = self._game, []
        knob_values = game.teacher_action(self._shaping)
        with blaming(self._plugin, self._where), self._generators:
            for step in range(2 * _HALF_LIFE):
                if step >= _HALF_LIFE and game.agents:  # so that a checkpoint falls in mid-episode
                    break
                if not game.agents:
                    seed = None if self._clock else SEED
                    observations, _ = game.reset(seed, {"shaping": self._shaping})
                    seen.append(self._checked(observations[STUDENT]))
                actions = {TEACHER: knob_values, STUDENT: self._actions.sample()}
                observations, rewards, *_ = game.step(actions)
                self._clock += 1
                seen.append((self._checked(observations[STUDENT]), rewards[STUDENT]))
        return seen

    def _checked(self, observation: Any) -> Any:
        space = self._game.task.observation_space
        if observation not in space:
            if observation not in _unbounded(space):
                raise PluginError(f"its observation {observation!r} is not in {space}")
            self._cautions.append(f"{self._plugin}: some observations exceed their space's bounds")
        return observation

    def _where(self) -> str:
        return f"at step {self._clock} with {self._shaping or 'no shaping'}"


def _unbounded(space: Space) -> Space:
    """Physics engines overshoot the bounds that they declare, which does a learner no harm."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _unbounded(part) for key, part in space.items()})
    if isinstance(space, spaces.Tuple):
        return spaces.Tuple(map(_unbounded, space))
    if isinstance(space, spaces.Box) and space.dtype.kind == "f":
        largest = np.finfo(space.dtype).max
        return spaces.Box(-largest, largest, space.shape, space.dtype.type)
    return space

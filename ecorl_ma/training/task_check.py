"""The quick check of a task: random actions with each knob at both ends, before any training."""

import copy
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from gymnasium.utils.env_checker import data_equivalence

from ecorl_ma.core.knobs import Shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.masks import sample_allowed
from ecorl_ma.core.task import Task, start_level
from ecorl_ma.registry import Plugin
from ecorl_ma.support.errors import InputError, PluginError, describe, raise_if_stopped
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.support.text import setting

SEED = FIRST_TUNING_SEED
STRETCH = 100
"""The steps that are played at a time."""
_LEAST_FOR_NO_EFFECT, _MOST_FOR_NO_EFFECT = 1000, 5000


@dataclass
class Faults:
    """What would not stop a study.

    Attributes:
        cautions: All of it, in sentences.
        notes: Those that a reader of the results must see too.
        idle_knobs: The knobs that played alike at all their extremes.
    """

    cautions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    idle_knobs: list[str] = field(default_factory=list)


def quick_check(plugin: Plugin) -> Faults:
    """Raise `PluginError` if the task fails, or leaves its spaces, at an extreme of a knob."""
    task, faults = built_task(plugin), Faults()
    # A knob may act only late, as one on the time limit does.
    most = min(max(_LEAST_FOR_NO_EFFECT, (task.horizon or 0) + 1), _MOST_FOR_NO_EFFECT)
    for name, knob in task.knobs.items():
        first, *others = settings = knob.extremes()
        plays = {each: RandomPlay(plugin, {name: each}, faults.cautions) for each in settings}
        while True:
            seen = {each: plays[each].stretch() for each in [first, *others]}
            others = [each for each in others if seen[each] == seen[first]]
            if not others or plays[first].steps >= most:
                break
        faults.cautions += [
            f"{plugin}: {name}={setting(first)} and {name}={setting(each)} made no difference in "
            f"{plays[first].steps:,} random steps"
            for each in others
        ]
        if others and others == settings[1:]:
            faults.idle_knobs.append(name)
    if not (task.statistics() or _levels_repeat(plugin, task)):
        faults.notes.append(
            f"{plugin} gives different episodes for the same level and actions. If a wrapper keeps "
            "statistics, validation does not see what training sees: normalise with fixed numbers, "
            "with NormalizeObservation or in the student. Otherwise level teachers cannot replay "
            "it: its randomness must come from the seed of reset()."
        )
        faults.cautions += faults.notes
    faults.cautions = list(dict.fromkeys(faults.cautions))
    return faults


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
            for _ in range(STRETCH):
                observation, _, *outcome = world.step(sample_allowed(actions, world.action_mask()))
                seen.append((observation, outcome))
                if any(outcome[-2:]):
                    break
    return data_equivalence(plays[0], plays[1], exact=True)


def last_info(plugin: Plugin) -> Mapping[str, Any]:
    """The env's own `info` at the end of an episode of random actions."""
    task = built_task(plugin)
    actions = copy.deepcopy(task.action_space)
    actions.seed(SEED)
    with blaming(plugin, lambda: "in a trial episode"), OwnGenerators(SEED):
        world = task.world(SEED, episodic=True, reward=task.rewards[0])
        world.shape(with_defaults({}, task.knobs))
        world.reset()
        for _ in range(task.horizon or task.validation.steps):
            if any(world.step(sample_allowed(actions, world.action_mask()))[-2:]):
                break
        return world.own_info()


class RandomPlay:
    """A new copy of a task under one shaping, played with the same random actions as any other."""

    def __init__(
        self, plugin: Plugin, shaping: Shaping, cautions: list[str], episodic: bool = True
    ) -> None:
        self.steps = self._age = 0
        self._plugin, self._shaping, self._cautions = plugin, shaping, cautions
        self._task = task = built_task(plugin)
        self._horizon = task.horizon if episodic else None
        self._actions = copy.deepcopy(task.action_space)
        self._actions.seed(SEED)
        self._generators = OwnGenerators(SEED)
        with blaming(plugin, self._where), self._generators:
            self._world = task.world(SEED, episodic=episodic, reward=task.rewards[0])

    def stretch(self) -> list[Any]:
        """All that a student would see in about `STRETCH` more steps, up to mid-episode."""
        world = self._world
        seen: list[Any] = []
        with blaming(self._plugin, self._where), self._generators:
            world.shape(with_defaults(self._shaping, self._task.knobs))
            for step in range(2 * STRETCH):
                if step >= STRETCH and self._age:
                    break
                if not self._age:
                    seen.append(self._digest(world.reset()))
                mask = world.action_mask()
                self.steps, self._age = self.steps + 1, self._age + 1
                observation, *outcome = world.step(sample_allowed(self._actions, mask))
                seen += [self._digest(observation), outcome, None if mask is None else list(mask)]
                if any(outcome[-2:]) or self._age == self._horizon:
                    self._age = 0
        return seen

    def _digest(self, observation: Any) -> int:
        space = self._task.observation_space
        if observation not in space:
            if observation not in _unbounded(space):
                raise PluginError(f"its observation {observation!r} is not in {space}")
            self._cautions.append(f"{self._plugin}: some observations exceed their space's bounds")
        return zlib.crc32(np.asarray(spaces.flatten(space, observation)).tobytes())

    def _where(self) -> str:
        knobs = ", ".join(f"{name}={setting(value)}" for name, value in self._shaping.items())
        return f"at step {self.steps} with {knobs or 'no shaping'}"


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


def built_task(plugin: Plugin) -> Task:
    with trying(plugin):
        try:
            return plugin.build()
        except InputError as error:
            raise plugin.refusal(error) from error


@contextmanager
def trying(plugin: Plugin) -> Iterator[None]:
    """Stop `plugin` from silently exiting the program or changing the working directory."""
    try:
        with chdir("."):
            yield
    except Exception:
        raise
    except BaseException as error:
        raise_if_stopped(error)
        raise PluginError(f"{plugin} failed before training: {describe(error)}") from error


@contextmanager
def blaming(plugin: Plugin, where: Callable[[], str]) -> Iterator[None]:
    try:
        with chdir("."):
            yield
    except BaseException as error:
        raise_if_stopped(error)
        raise PluginError(f"{plugin} failed {where()}: {describe(error)}") from error

"""`validation_env`: the validation levels as a Gymnasium environment."""

import warnings
import weakref
from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector.utils import batch_space, iterate
from gymnasium.wrappers import FlattenObservation

from ecorl_ma.core.task import Task, Validation
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.support.seeding import validation_task_seeds
from ecorl_ma.training.evaluation import validation_for
from ecorl_ma.training.plugins import resolve
from ecorl_ma.worlds.parallel import ParallelTask


@passes_on_task_options
def validation_env(
    task: object = "tool-making",
    *,
    validation: Validation | Mapping[str, Any] | None = None,
    flat: bool = False,
    part: tuple[int, int] = (0, 1),
    **task_options: Any,
) -> gymnasium.Env:
    """Make a Gymnasium environment that plays a task's validation levels, one per episode.

    Use it with evaluators that play whole episodes, such as SB3's `EvalCallback`. The only reward
    is the level's score, on the last step. So the mean return over `validation.tasks` episodes
    equals a study's `greedy_score`.

    Args:
        task: The task: a name with options, a file, a class or an object, as in `compare`.
        validation: A `Validation`, or a dict that overrides the task's `tasks`, `steps` or
            `epsilon`.
        flat: Flatten each observation into one vector.
        part: For a vector of n copies, give copy i `(i, n)`, counting from 0, so that they divide
            the levels among them.
        **task_options: The task's options.
    """
    rules = resolve("task", task, task_options).build()
    if isinstance(rules, ParallelTask):
        raise InputError(
            "a ParallelTask is scored with all its agents playing, which one Gymnasium env cannot "
            "show: use ValidationCallback"
        )
    if rules.statistics():
        raise InputError(
            "the env's NormalizeObservation needs the statistics of training, which a separate env "
            "does not have: use ValidationCallback"
        )
    protocol = validation_for(rules, validation)
    index, copies = check_value("part", part, tuple[int, Count])
    if not 0 <= index < min(copies, protocol.tasks):
        raise InputError(f"part={part} has none of the {protocol.tasks} validation levels")
    view = ValidationView(rules, protocol, (index, copies))
    return FlattenObservation(view) if check_value("flat", flat, bool) else view


class ValidationView(gymnasium.Env):
    """If one level has several rows, such as the robot's two start states, they take turns."""

    _last_reset: ClassVar["weakref.ref[ValidationView] | None"] = None
    """The view that was reset last, until any view is stepped."""

    def __init__(self, task: Task, validation: Validation, part: tuple[int, int]) -> None:
        self.task, self.validation = task, validation
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self._batch_space = batch_space(task.observation_space)
        self._seeds = validation_task_seeds(0, validation.tasks)[part[0] :: part[1]]
        self._is_a_part = part[1] > 1
        self._played = 0
        self._playing = False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        """Start the next level; with any seed, go back to the first."""
        super().reset(seed=seed)
        if not self._is_a_part:
            self._warn_of_copies()
        index = self._played % len(self._seeds) if seed is None else 0
        self._trials = self.task.trials(self._seeds[index : index + 1], {}, self.validation.steps)
        self._played, self._steps, self._playing = index + 1, 0, True
        self._actions: list[Any] = []
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        if not self._playing:
            raise EcorlError("no episode is under way: call reset() first")
        ValidationView._last_reset = None
        if isinstance(self.action_space, gymnasium.spaces.Discrete):
            action = int(action)
            if action not in self.action_space:  # compiled worlds do not check bounds
                raise InputError(f"the student's action {action} is not in {self.action_space}")
        trials = self._trials
        self._actions.append(action)
        if len(self._actions) == len(trials.done):
            trials.step(np.array(self._actions))
            self._actions, self._steps = [], self._steps + 1
        terminated = bool(trials.done.all()) and not self._actions
        truncated = not terminated and self._steps == self.validation.steps
        self._playing = not (terminated or truncated)
        observation, info = self._observe()
        if self._playing:
            return observation, 0.0, False, False, info
        info["is_success"] = bool(trials.successes()[0])
        return observation, float(trials.scores()[0]), terminated, truncated, info

    def action_masks(self) -> np.ndarray:
        masks = self._trials.masks()
        everything = np.ones(gymnasium.spaces.flatdim(self.action_space), bool)
        return everything if masks is None else masks[len(self._actions)].astype(bool)

    def _warn_of_copies(self) -> None:
        """A vector env resets its copies one after another, and all would play the same levels."""
        other = self._last_reset and self._last_reset()
        ValidationView._last_reset = weakref.ref(self)
        if other and other is not self and other.observation_space == self.observation_space:
            warnings.warn(
                "copies of validation_env all play the same levels, so n copies leave most of them "
                "out: use one, or give copy i the argument part=(i, n)",
                stacklevel=3,
            )

    def _observe(self) -> tuple[Any, dict]:
        trials, row = self._trials, len(self._actions)
        rows = iterate(self._batch_space, trials.observations())
        masks = trials.masks()
        return list(rows)[row], {} if masks is None else {"action_mask": masks[row].copy()}

"""`validation_env`: the validation levels as a Gymnasium environment."""

import inspect
import traceback
from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from gymnasium.wrappers import FlattenObservation

from ecorl_ma.core.masks import mask_size
from ecorl_ma.core.task import Validation
from ecorl_ma.core.world import Trials
from ecorl_ma.registry import resolve
from ecorl_ma.support.batches import take
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.support.seeding import validation_task_seeds
from ecorl_ma.training.evaluation import validation_for
from ecorl_ma.training.game import Game
from ecorl_ma.worlds.parallel import ParallelTask

_VECTOR_WORKERS = (
    "stable_baselines3.common.vec_env.subproc_vec_env",
    "gymnasium.vector.async_vector_env",
)


@passes_on_task_options
def validation_env(
    task: object = "tool-making",
    *,
    validation: Validation | Mapping[str, Any] | None = None,
    flat: bool = False,
    part: tuple[int, int] | None = None,
    **task_options: Any,
) -> gymnasium.Env:
    """Make a Gymnasium environment that plays a task's validation levels, one per episode.

    Use it with evaluators that play whole episodes, such as SB3's `EvalCallback`. The only reward
    is the level's score, on the last step. So the mean return over `validation.tasks` episodes
    equals a study's `greedy_score`, unless that was sampled.

    Args:
        task: The task: a name with options, a file, a class or an object, as in `compare`.
        validation: A `Validation`, or a dict that overrides the task's `tasks`, `steps` or
            `epsilon`.
        flat: Flatten each observation into one vector.
        part: `(i, n)` makes it copy i of n, counting from 0, which divide the levels among them.
            Copies in a vector env find this out for themselves, unless they are in subprocesses.
        **task_options: The task's options.
    """
    plugin = resolve("task", task, task_options)
    rules = plugin.build()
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
    game = Game(rules, episodic=True, reward=rules.rewards[0], plugin=plugin)
    view = ValidationView(game, protocol, check_value("part", part, tuple[int, Count] | None))
    return FlattenObservation(view) if check_value("flat", flat, bool) else view


class ValidationView(gymnasium.Env):
    """If one level has several rows, such as the robot's two start states, they take turns."""

    def __init__(self, game: Game, validation: Validation, part: tuple[int, int] | None) -> None:
        self.task, self.validation, self._game = game.task, validation, game
        self.observation_space = self.task.observation_space
        self.action_space = self.task.action_space
        self.levels_name = str(game.plugin), game.plugin and game.plugin.digest, validation
        """Equal in copies that have the same levels."""
        self._seeds = self._seeds_of(part) if part else None
        self._played = self._steps = 0
        self._trials: Any = None
        self._actions: list[Any] = []
        self._playing = False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        """Start the next level; with any seed, go back to the first."""
        super().reset(seed=seed)
        if self._seeds is None:
            self._seeds = self._seeds_of(self._part_in_a_vector())
        index = self._played % len(self._seeds) if seed is None else 0
        self._trials = self.task.trials(self._seeds[index : index + 1], {}, self.validation.steps)
        self._played, self._steps, self._playing, self._actions = index + 1, 0, True, []
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        if not self._playing:
            raise EcorlError("no episode is under way: call reset() first")
        trials: Trials = self._trials
        self._actions.append(self._game.checked_action(action))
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
        if (masks := self._trials.masks()) is None:
            return np.ones(mask_size(self.action_space), bool)
        return masks[len(self._actions)].astype(bool)

    def _seeds_of(self, part: tuple[int, int]) -> np.ndarray:
        """The last copies get any spare levels, since `evaluate_policy` asks them for those."""
        (index, copies), tasks = part, self.validation.tasks
        if not 0 <= index < copies <= tasks:
            raise InputError(f"the {tasks} validation levels have no part {index} of {copies}")
        return validation_task_seeds(0, tasks)[copies - 1 - index :: copies]

    def _part_in_a_vector(self) -> tuple[int, int]:
        """A vector env tells its copies nothing, so look for one among the callers of `reset`."""
        for frame, _ in traceback.walk_stack(inspect.currentframe()):
            if (
                frame.f_globals.get("__name__") in _VECTOR_WORKERS
                and "worker" in frame.f_code.co_name
            ):
                raise InputError(
                    "copies of validation_env in subprocesses would all play the same levels: "
                    "give copy i of n the argument part=(i, n)"
                )
            caller = frame.f_locals.get("self")
            if isinstance(envs := getattr(caller, "__dict__", {}).get("envs"), list):
                views = [getattr(env, "unwrapped", None) for env in envs]
                copies = [v for v in views if getattr(v, "levels_name", None) == self.levels_name]
                if self in copies:
                    return copies.index(self), len(copies)
        return 0, 1

    def _observe(self) -> tuple[Any, dict]:
        trials, row = self._trials, len(self._actions)
        info = dict(trials.own_info(row))
        if (masks := trials.masks()) is not None:
            info["action_mask"] = masks[row].copy()
        return take(trials.observations(), row), info

"""`vector_env`: many worlds under one teacher and one clock, as a Gymnasium vector env."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from ecorl_ma.adapters.flat import flatten_batch
from ecorl_ma.core.knobs import Shaping
from ecorl_ma.registry import resolve
from ecorl_ma.support.batches import copied
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import Count, check_value, passes_on_task_options
from ecorl_ma.training.budget import Budget
from ecorl_ma.training.classroom import flags
from ecorl_ma.training.curriculum import Curriculum
from ecorl_ma.training.game import METADATA, Worlds, make_game
from ecorl_ma.training.pool import open_pool
from ecorl_ma.training.workers import Workers
from ecorl_ma.worlds.parallel import ParallelTask


@passes_on_task_options
def vector_env(
    task: object = "tool-making",
    teacher: object = "none",
    worlds: int = 8,
    steps: int | None = None,
    processes: bool | int = False,
    *,
    flat: bool = False,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    **options: Any,
) -> "VectorView":
    """Make a Gymnasium vector environment of several copies of a task, all under one teacher.

    Args:
        task: The task: a name with options, a file, a class or an object, as in `compare`.
        teacher: The teacher, given in the same way. It counts the steps of all copies together.
        worlds: The number of copies.
        steps: The total training steps, for teachers whose schedule depends on it.
        processes: The number of worker processes to step the copies in; True means one for each
            core. By default they run in this process. The results are the same either way.
        flat: Flatten each observation into one vector.
        autoreset_mode: Gymnasium's "NextStep" or "SameStep".
        **options: The arguments of `parallel_env`, and the task's options.
    """
    modes = {mode.value: mode for mode in (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)}
    if (mode := modes.get(getattr(autoreset_mode, "value", autoreset_mode))) is None:
        raise InputError(f"autoreset_mode is NextStep or SameStep, not {autoreset_mode}")
    flat = check_value("flat", flat, bool)
    game, plugin = make_game(task, **options), resolve("teacher", teacher)
    worlds = check_value("worlds", worlds, Worlds)
    budget = Budget(check_value("steps", steps, Count | None))
    workers = None
    if processes is not False:
        from loky import cpu_count

        if isinstance(game.task, ParallelTask):
            raise InputError(
                "a ParallelTask needs processes=False: your model plays its other agents"
            )
        if game.task.statistics():
            raise InputError(
                "an env with NormalizeObservation needs processes=False, so that validation has "
                "its statistics: or normalise the vector env instead"
            )
        count = cpu_count() if processes is True else check_value("processes", processes, Count)
        workers = Workers(game, min(count, worlds))
    opener = workers.open_pool if workers else open_pool
    curriculum = Curriculum(game, plugin, budget, worlds, open_pool=opener)
    return VectorView(curriculum, workers, flat, mode)


def registered_vector_env(num_envs: int, **options: Any) -> "VectorView":
    """`vector_env` as `gymnasium.make_vec` calls it."""
    return vector_env(worlds=num_envs, **options)


class VectorView(VectorEnv):
    """A step that only resets a world, as in NextStep mode, does not count on the clock."""

    def __init__(
        self, curriculum: Curriculum, workers: Workers | None, flat: bool, mode: AutoresetMode
    ) -> None:
        self.curriculum, self.task, self.num_envs = curriculum, curriculum.task, curriculum.worlds
        seen = self.task.observation_space
        self.single_observation_space = spaces.flatten_space(seen) if flat else seen
        self.single_action_space = self.task.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.metadata = {**METADATA, "autoreset_mode": mode}
        self.render_mode = curriculum.game.render_mode
        self._workers, self._flat, self._same_step = workers, flat, mode is AutoresetMode.SAME_STEP
        self._everyone = np.ones(self.num_envs, bool)
        self._shapings: list[Shaping] = []
        self._columns: dict[str, np.ndarray] = {}

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        """Start an episode in every world; with a `seed`, start again with a new teacher."""
        self.restart(seed, options)
        return self.observations(), self._infos(~self._everyone)

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict]:
        classroom = self.curriculum.classroom
        events = self.curriculum.step_all(actions, resting=self._reset_ended())
        solved, terminated, truncated = flags(events, self.num_envs)
        rewards, finals = classroom.pool.rewards.copy(), dict[str, Any]()
        if self._same_step and events:
            for row in sorted(classroom.ledger.ended):
                info, solved[row] = classroom.info(row, bool(solved[row])), False
                self._add_info(
                    finals, {"final_obs": self.observation(row), "final_info": info}, row
                )
            self._reset_ended()
        return self.observations(), rewards, terminated, truncated, self._infos(solved) | finals

    def restart(self, seed: int | None, options: dict | None) -> None:
        """As `reset`, without its results."""
        if not isinstance(seed, int | None):
            raise InputError(f"one seed decides all the worlds, so give one number, not {seed!r}")
        if "reset_mask" in (options or {}):
            raise InputError("reset_mask is not supported: the worlds reset themselves")
        super().reset(seed=seed)
        self.curriculum.restart(seed, options, self.np_random)

    def observations(self) -> Any:
        """A new batch of the latest observations."""
        batch = self.curriculum.classroom.pool.observations()
        if not self._flat:
            return copied(batch)
        vectors = flatten_batch(self.task.observation_space, batch)
        return vectors.astype(self.single_observation_space.dtype)

    def observation(self, row: int) -> Any:
        """One world's latest observation."""
        seen = self.curriculum.classroom.pool.observation(row)
        return spaces.flatten(self.task.observation_space, seen) if self._flat else seen

    def action_masks(self) -> np.ndarray:
        """A row for each world, true where an action is allowed now."""
        return np.array(list(map(self.curriculum.classroom.pool.allowed, range(self.num_envs))))

    def render(self) -> tuple[Any, ...]:
        return tuple(self.curriculum.classroom.pool.call("render"))

    def close_extras(self, **keywords: Any) -> None:
        (self._workers or self.curriculum).close()

    def _reset_ended(self) -> list[int]:
        if ended := sorted(self.curriculum.classroom.ledger.ended):
            self.curriculum.reset(ended)
        return ended

    def _infos(self, solved: np.ndarray) -> dict[str, Any]:
        """`Classroom.info` of every world, in Gymnasium's form: a column for each key."""
        classroom = self.curriculum.classroom
        pool, shapings = classroom.pool, classroom.ledger.shapings.copy()
        for row in solved.nonzero()[0].tolist():
            shapings[row] = classroom.solved_under[row]
        ours = {"solved": solved, "shaping": self._of_everyone(self._knob_columns(shapings))}
        if (masks := pool.all_masks()) is not None:
            ours |= {"masked_action": np.array(pool.masked), "action_mask": masks}
        infos: dict[str, Any] = {}
        if any(pool.infos):
            for row, own in enumerate(pool.infos):
                self._add_info(infos, dict(own), row)
        return infos | self._of_everyone(ours)

    def _knob_columns(self, shapings: list[Shaping]) -> dict[str, np.ndarray]:
        if shapings != self._shapings:  # they seldom change, and take longer than a compiled step
            self._shapings = shapings
            for name, knob in self.task.knobs.items():
                values = [shaping[name] for shaping in shapings]
                self._columns[name] = np.array(values, object if knob.choices else None)
        return {name: column.copy() for name, column in self._columns.items()}

    def _of_everyone(self, columns: dict[str, Any]) -> dict[str, Any]:
        """Under `_key`, Gymnasium says which worlds have `key`."""
        return columns | {f"_{key}": self._everyone.copy() for key in columns}

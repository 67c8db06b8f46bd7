"""`sb3_vec_env`: many worlds under one teacher and one clock, as SB3's `VecEnv`."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from ecorl_ma.adapters.sb3.policy import check_actions_count_from_0
from ecorl_ma.adapters.vector_view import VectorView, vector_env
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import passes_on_task_options
from ecorl_ma.training.classroom import flags


@passes_on_task_options
def sb3_vec_env(
    task: object = "tool-making",
    teacher: object = "none",
    worlds: int = 8,
    steps: int | None = None,
    processes: bool | int = False,
    **options: Any,
) -> "VecView":
    """Make an SB3 `VecEnv` of several copies of a task, all under one teacher.

    Args:
        task: The task: a name with options, a file, a class or an object, as in `compare`.
        teacher: The teacher, given in the same way. It counts the steps of all copies together,
            like the model's `num_timesteps`.
        worlds: The number of copies.
        steps: The total training steps, for teachers whose schedule depends on it.
        processes: The number of worker processes to step the copies in; True means one for each
            core. By default they run in this process.
        **options: `flat` as in `student_env`, the arguments of `parallel_env`, and the task's
            options.
    """
    return VecView(vector_env(task, teacher, worlds, steps, processes, **options))


class VecView(VecEnv):
    """The `VecEnv` from `sb3_vec_env`.

    Like `Monitor`, it adds `episode` to an episode's last info. For SB3's success rate it also adds
    `is_success`, unless the env gives that itself.
    """

    def __init__(self, view: VectorView) -> None:
        check_actions_count_from_0(view.single_action_space)
        self._view, self.curriculum, self.task = view, view.curriculum, view.task
        self.num_envs, self.render_mode = view.num_envs, view.render_mode
        super().__init__(view.num_envs, view.single_observation_space, view.single_action_space)
        self._returns = np.zeros(view.num_envs)
        self._solved, self._actions = np.zeros(view.num_envs, bool), np.zeros(0)
        self._made_at = time.monotonic()

    def reset(self) -> Any:
        self._view.restart(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._begin(range(self.num_envs))
        return self._view.observations()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        events, classroom = self.curriculum.step_all(self._actions), self.curriculum.classroom
        solved, terminated, truncated = flags(events, self.num_envs)
        rewards = classroom.pool.rewards.astype(np.float32)
        self._returns += classroom.pool.rewards
        self._solved |= solved
        infos = list(map(classroom.info, range(self.num_envs), solved.tolist()))
        for info, cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut_short
        if ended := sorted(classroom.ledger.ended):
            for row in ended:
                infos[row] = {"is_success": bool(self._solved[row])} | infos[row] | self._last(row)
            self.curriculum.reset(ended)
            self._begin(ended)
        return self._view.observations(), rewards, terminated | truncated, infos

    def close(self) -> None:
        self._view.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return self._view.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Only what the worlds share, such as `task` and `curriculum`."""
        return [getattr(self._view, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"make {attr_name} a knob, and set it with env.curriculum.set_shaping()")

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        """`action_masks`, `render`, or a method of a `GymTask`'s env, such as `compute_reward`."""
        rows, pool = self._get_indices(indices), self.curriculum.classroom.pool
        if method_name == "action_masks":
            return list(map(pool.allowed, rows))
        if method_name == "render":
            return pool.call("render", rows=rows)
        return pool.call("call_env", method_name, arguments, keywords, rows=rows)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def _begin(self, rows: Sequence[int]) -> None:
        for row in rows:
            self._returns[row], self._solved[row] = 0, False
            self.reset_infos[row] = self.curriculum.classroom.info(row)

    def _last(self, row: int) -> dict[str, Any]:
        """What SB3 expects in the info of an episode's last step."""
        episode = {
            "r": float(self._returns[row]),
            "l": self.curriculum.classroom.ledger.age(row),
            "t": round(time.monotonic() - self._made_at, 6),
        }
        return {"terminal_observation": self._view.observation(row), "episode": episode}

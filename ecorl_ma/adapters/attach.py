"""`attach_policy`: gives the teacher inside an environment access to the user's model."""

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv

from ecorl_ma.adapters.flat import FlatPolicy
from ecorl_ma.core.student import Policy
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.options import Positive, check_value
from ecorl_ma.training.curriculum import Curriculum

_SAVED = "ecorl_ma_curricula"
"""The attribute of an SB3 model under which `save` stores its curricula."""


class _Views(NamedTuple):
    """The student views inside an env."""

    attach: Callable[[Callable[[], Policy]], Any]
    task_space: gymnasium.Space
    shown_space: gymnasium.Space
    curricula: list[Curriculum]
    """Empty if they are in other processes."""


def attach_policy(env: Any, model: Any, reward_scale: float = 1.0, resume: bool = True) -> None:
    """Give the teacher inside `env` access to a model that you train in your own loop.

    Teachers that probe the student or read its value estimates need this. They always use the
    model's current weights. An SB3 model's `save` also stores the teacher's state from now on.

    Args:
        env: A `student_env`, `vector_env` or `sb3_vec_env`, wrapped or not, or an SB3 or Gymnasium
            vector of `student_env`s.
        model: An SB3 model, or an object with a student's `policy()` method.
        reward_scale: What your wrappers multiply an SB3 model's rewards by. Its value estimates are
            divided by this, so that teachers get them in the task's units.
        resume: For a loaded SB3 model, continue the curriculum that was saved with it. If there is
            none that fits, the model is refused. False starts the teacher at step 0.
    """
    reward_scale = check_value("reward_scale", reward_scale, Positive)
    views = _views_in(env)
    if _is_sb3(model, "base_class", "BaseAlgorithm"):
        from ecorl_ma.adapters.sb3.policy import PolicyMaker, SharedPolicyMaker

        maker = PolicyMaker if views.curricula else SharedPolicyMaker
        make_policy = maker(model, views.task_space, reward_scale)
        if resume:
            _resume(model, views.curricula)
        views.attach(make_policy)
        setattr(model, _SAVED, _SavedWithModel(views.curricula))
    elif not callable(getattr(model, "policy", None)):
        raise InputError(f"{type(model).__name__} is not an SB3 model and has no method policy()")
    elif not views.curricula:
        raise InputError("only an SB3 model can be probed from other processes: use vector_env")
    elif views.shown_space == views.task_space:
        views.attach(model.policy)
    elif views.shown_space == gymnasium.spaces.flatten_space(views.task_space):
        views.attach(lambda: FlatPolicy(model.policy(), views.task_space))
    else:
        raise InputError(
            f"probes show {views.task_space} or its flat form, not {views.shown_space}"
        )


class _SavedWithModel:
    """Pickles as a plain list of snapshots, so that the model also loads without ecorl-ma."""

    def __init__(self, curricula: list[Curriculum]) -> None:
        self._curricula = curricula

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return list, ([curriculum.snapshot() for curriculum in self._curricula],)
        except EcorlError as error:
            warnings.warn(
                f"the model is saved without its curriculum, because {error}", stacklevel=2
            )
            return list, ()


def _resume(model: Any, curricula: list[Curriculum]) -> None:
    saved = getattr(model, _SAVED, [])
    if not model.num_timesteps or isinstance(saved, _SavedWithModel):
        return
    cause = "no curriculum for these envs was saved with it"
    if saved and all(saved) and len(saved) == len(curricula):
        try:
            for curriculum, snapshot in zip(curricula, saved, strict=True):
                curriculum.resume(snapshot)
            return
        except InputError as error:
            cause = str(error)
    if not any(curriculum.clock for curriculum in curricula):
        raise InputError(
            f"the model has trained for {model.num_timesteps:,} steps, but its teacher would start "
            f"at step 0: {cause}. If that is what you want, pass resume=False"
        )


def _views_in(env: Any) -> _Views:
    inner: Any = getattr(env, "unwrapped", None)
    is_vec_env = _is_sb3(inner, "vec_env", "VecEnv")
    if isinstance(curriculum := getattr(inner, "curriculum", None), Curriculum):
        shown = getattr(env, "single_observation_space", env.observation_space)
        return _Views(curriculum.attach, curriculum.task.observation_space, shown, [curriculum])
    if isinstance(inner, SyncVectorEnv | AsyncVectorEnv):
        call, shown = inner.call, env.single_observation_space
    elif is_vec_env and inner.has_attr("attach"):
        call, shown = inner.env_method, env.observation_space
    else:
        raise InputError("attach_policy(env, model) needs a student_env, or a vector of them")
    apart = isinstance(inner, AsyncVectorEnv) or _is_sb3(inner, "vec_env", "SubprocVecEnv")
    curricula = [] if apart else list(inner.get_attr("curriculum"))
    task = inner.get_attr("task")[0]
    return _Views(functools.partial(call, "attach"), task.observation_space, shown, curricula)


def _is_sb3(value: object, module: str, name: str) -> bool:
    """`isinstance` for an SB3 class, without importing SB3 if nothing else has."""
    loaded = sys.modules.get(f"stable_baselines3.common.{module}")
    return loaded is not None and isinstance(value, getattr(loaded, name))

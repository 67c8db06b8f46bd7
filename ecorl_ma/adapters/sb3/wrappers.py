"""The `VecEnvWrapper`s that a model trains through, so that it is evaluated through them too."""

import copy
import inspect
from abc import ABC
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, ObservationWrapper, Space
from gymnasium.wrappers import FlattenObservation
from stable_baselines3.common import vec_env
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize

from ecorl_ma.core.student import Policy
from ecorl_ma.support.batches import concatenate, take
from ecorl_ma.support.errors import InputError, describe

Blueprint = tuple[type[VecEnvWrapper], dict[str, Any]]
"""A wrapper's class and attributes. Unlike the wrapper itself, this can be copied and pickled."""

_WATCHERS = (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder)


def wrappers_of(env: VecEnv | None) -> list[VecEnvWrapper]:
    """The wrappers around `env`, the innermost first."""
    return [*wrappers_of(env.venv), env] if isinstance(env, VecEnvWrapper) else []


def changing_wrappers(env: VecEnv | None) -> list[VecEnvWrapper]:
    """The wrappers that may change observations or actions, unless `GreedyPolicy` covers them.

    Raises:
        InputError: If validation and probes could not pass through one.
    """
    if env is not None and any(env.env_is_wrapped(_ChangingGymWrapper)):  # type: ignore[arg-type]
        raise InputError(
            "a Gymnasium wrapper around the env changes observations or actions, and validation "
            "and probes cannot pass through it: put it inside the task, or use a VecEnvWrapper"
        )
    wrappers = [wrapper for wrapper in wrappers_of(env) if type(wrapper) not in _WATCHERS]
    kinds = list(map(type, wrappers))
    if kinds[-1:] == [vec_env.VecTransposeImage]:  # a network transposes its own input
        kinds.pop()
    if kinds in ([], [VecNormalize]):
        return []
    for wrapper in wrappers:
        try:
            copy.deepcopy(blueprint(wrapper))
        except Exception as error:
            raise InputError(
                f"validation and probes need a copy of the wrapper {type(wrapper).__name__}, which "
                f"cannot be made ({describe(error)}): keep files and locks out of its attributes"
            ) from error
    return wrappers


class _ChangingGymWrapper(ABC):  # noqa: B024
    """Stands for all such classes where SB3 asks for one. A flat form is shown to probes too."""

    @classmethod
    def __subclasshook__(cls, kind: type) -> bool:
        return (
            issubclass(kind, ObservationWrapper | ActionWrapper) and kind is not FlattenObservation
        )


def blueprint(wrapper: VecEnvWrapper) -> Blueprint:
    own = {k: v for k, v in vars(wrapper).items() if k not in ("venv", "class_attributes")}
    return type(wrapper), own


def wrapped(env: VecEnv, blueprints: list[Blueprint]) -> VecEnv:
    """`env` inside new wrappers, which take over the attributes in `blueprints`."""
    for kind, attributes in blueprints:
        wrapper = object.__new__(kind)
        members = dict(inspect.getmembers(kind))
        vars(wrapper).update(attributes, venv=env, class_attributes=members)
        env = wrapper
    return env


@dataclass
class PackedVecEnv:
    """Makes an SB3 `VecEnv` picklable with the full state of its wrappers.

    Unpickling gives back the `VecEnv` itself.

    Args:
        env: The `VecEnv`.
    """

    env: VecEnv

    def __reduce__(self) -> tuple[Any, ...]:
        return wrapped, (self.env.unwrapped, list(map(blueprint, wrappers_of(self.env))))


class _Feed(VecEnv):
    """A dummy env under the wrappers. It returns what it is shown, and keeps the actions."""

    render_mode = None

    def __init__(self, rows: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs = rows
        super().__init__(rows, observation_space, action_space)
        self._shown: Any = None
        self._starts, self.actions = np.zeros(rows, bool), np.zeros(rows)

    def show(self, observations: Any, starts: np.ndarray) -> None:
        """A row that starts is shown as SB3 does after an end, so that wrappers forget its past."""
        self._shown, self._starts = observations, starts

    def reset(self) -> Any:
        return self._shown

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        infos = [
            {"terminal_observation": take(self._shown, row)} if start else {}
            for row, start in enumerate(self._starts)
        ]
        return self._shown, np.zeros(self.num_envs, np.float32), self._starts, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self, attr_name)] * self.num_envs

    def _absent(self, *arguments: Any, **keywords: Any) -> Any:
        raise AttributeError("in validation and probes, a wrapper has no env to call")

    close = set_attr = env_method = env_is_wrapped = _absent


class WrappedPolicy:
    """Plays `policy` through copies of the wrappers, with `VecNormalize`'s statistics frozen.

    A wrapper is made for as many rows as the model trains on, so a batch needs several copies.
    """

    def __init__(
        self, policy: Policy, blueprints: list[Blueprint], base: tuple[int, Space, Space]
    ) -> None:
        self._policy, self._blueprints, self._base = policy, copy.deepcopy(blueprints), base
        for kind, attributes in self._blueprints:
            if issubclass(kind, VecNormalize):
                attributes["training"] = False
        self.discount = getattr(policy, "discount", None)
        self._chains: list[tuple[_Feed, VecEnv]] = []

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        rows, width = len(starts), self._base[0]
        # The last copy's spare rows repeat the last observation.
        groups = np.minimum(np.arange(-(-rows // width) * width), rows - 1).reshape(-1, width)
        if starts.all():
            self._chains = [self._chain() for _ in groups]
        seen = []
        for (feed, env), group in zip(self._chains, groups, strict=True):
            feed.show(take(observations, group), starts[group])
            seen.append(env.reset() if starts.all() else env.step_wait()[0])
        actions = self._policy.act(
            take(concatenate(seen), np.s_[:rows]), masks=masks, starts=starts
        )
        for (_, env), group in zip(self._chains, groups, strict=True):
            env.step_async(actions[group])
        return np.concatenate([feed.actions for feed, _ in self._chains])[:rows]

    def values(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> Any:
        (feed, env), seen = self._chain(), []
        for row, start in enumerate(starts):
            feed.show(
                take(observations, np.full(feed.num_envs, row)), np.full(feed.num_envs, start)
            )
            seen.append(
                copy.deepcopy(take(env.reset() if start else env.step_wait()[0], np.s_[:1]))
            )
        return self._policy.values(concatenate(seen), masks=masks, starts=starts)  # type: ignore[attr-defined]

    @property
    def sampling(self) -> Callable[[np.random.Generator], Policy]:
        """An AttributeError if the policy has no `sampling`."""
        method = self._policy.sampling  # type: ignore[attr-defined]
        return lambda rng: WrappedPolicy(method(rng), self._blueprints, self._base)

    def _chain(self) -> tuple[_Feed, VecEnv]:
        feed = _Feed(*self._base)
        return feed, wrapped(feed, copy.deepcopy(self._blueprints))

"""The `VecEnvWrapper`s that a model trains through, so that it is evaluated through them too."""

import copy
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space
from stable_baselines3.common import vec_env
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecNormalize

from ecorl_ma.core.student import Policy
from ecorl_ma.support.batches import concatenate, take

Blueprint = tuple[type[VecEnvWrapper], dict[str, Any]]
"""A wrapper's class and attributes. Unlike the wrapper itself, this can be copied and pickled."""

_WATCHERS = (vec_env.VecMonitor, vec_env.VecCheckNan, vec_env.VecVideoRecorder)


def wrappers_of(env: VecEnv | None) -> list[VecEnvWrapper]:
    """The wrappers around `env`, the innermost first."""
    return [*wrappers_of(env.venv), env] if isinstance(env, VecEnvWrapper) else []


def changing_wrappers(env: VecEnv | None) -> list[VecEnvWrapper]:
    """The wrappers that may change observations or actions, unless `GreedyPolicy` covers them."""
    wrappers = [wrapper for wrapper in wrappers_of(env) if type(wrapper) not in _WATCHERS]
    kinds = [
        type(wrapper) for wrapper in wrappers if type(wrapper) is not vec_env.VecTransposeImage
    ]
    return [] if kinds in ([], [VecNormalize]) else wrappers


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
    """A dummy environment under the wrappers. It returns `shown`, and records the actions."""

    render_mode = None
    shown: Any
    actions: np.ndarray

    def __init__(self, rows: int, observation_space: Space, action_space: Space) -> None:
        self.num_envs = rows
        super().__init__(rows, observation_space, action_space)

    def reset(self) -> Any:
        return self.shown

    def step_async(self, actions: np.ndarray) -> None:
        self.actions = actions

    def step_wait(self) -> Any:
        rows = self.num_envs
        return (
            self.shown,
            np.zeros(rows, np.float32),
            np.zeros(rows, bool),
            [{} for _ in range(rows)],
        )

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

    def act(self, observations: Any, *, masks: np.ndarray | None, starts: np.ndarray) -> np.ndarray:
        rows, width = len(starts), self._base[0]
        # The last copy's spare rows repeat the last observation.
        groups = np.minimum(np.arange(-(-rows // width) * width), rows - 1).reshape(-1, width)
        if starts.all():
            self._chains = [self._chain() for _ in groups]
        seen = []
        for (feed, env), group in zip(self._chains, groups, strict=True):
            feed.shown = take(observations, group)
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
            feed.shown = take(observations, np.full(feed.num_envs, row))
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

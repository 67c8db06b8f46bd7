"""Gymnasium's normalising wrappers, whose running statistics belong to the student."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import ActionWrapper, Env, ObservationWrapper, RewardWrapper, Wrapper
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from ecorl_ma.support.errors import InputError
from ecorl_ma.worlds.gym.attributes import layers

PREFIX = "normalize_observation."
"""Starts the names of the statistics among a student's stored weights."""


class Statistics:
    """One set for all copies of an env: training updates it, and validation only reads it."""

    def __init__(self, env: Any = None) -> None:
        found = () if env is None else _updating(env)
        self._running = {name: getattr(*place) for name, place in found}

    def share(self, env: Any, training: bool) -> None:
        for name, (wrapper, attribute) in _updating(env):
            setattr(wrapper, attribute, self._running.setdefault(name, getattr(wrapper, attribute)))
            wrapper.update_running_mean = training

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: np.array(getattr(*place)) for name, place in self._fields()}

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        if any(name.startswith(PREFIX) for name in arrays.keys() - dict(self._fields())):
            raise InputError(
                "the student was trained with a NormalizeObservation wrapper that the env lacks"
            )
        for name, (running, field) in self._fields():
            if name in arrays:
                setattr(running, field, np.array(arrays[name])[()])

    def _fields(self) -> Iterator[tuple[str, tuple[Any, str]]]:
        for name, running in self._running.items():
            for field in ("mean", "var", "count") if name.startswith(PREFIX) else ():
                yield f"{name}.{field}", (running, field)


def _updating(env: Any) -> Iterator[tuple[str, tuple[Any, str]]]:
    """By name, the wrapper and the attribute of each statistic that the user has not frozen."""
    kinds = [(NormalizeObservation, PREFIX, "obs_rms"), (NormalizeReward, "reward.", "return_rms")]
    for kind, prefix, attribute in kinds:
        wrappers: list[Any] = [layer for layer in layers(env) if isinstance(layer, kind)]
        for number, wrapper in enumerate(wrappers):
            if wrapper.update_running_mean:
                yield f"{prefix}{number}", (wrapper, attribute)


class LastNormalizer(NamedTuple):
    """A `NormalizeObservation` that a policy can do for itself, since nothing else follows it."""

    epsilon: float
    dtype: np.dtype
    """That of the observations that go into it."""

    @classmethod
    def of(cls, env: Any) -> "LastNormalizer | None":
        """None unless `env` has just one, and the wrappers around it surely change nothing."""
        stack = layers(env)
        found = [layer for layer in stack if isinstance(layer, NormalizeObservation)]
        if len(found) != 1 or type(own := found[0]) is not NormalizeObservation:
            return None
        for outer in stack[stack.index(own) + 1 :]:
            known = type(outer).__module__.startswith("gymnasium.")
            known |= isinstance(outer, ActionWrapper | RewardWrapper)
            changes = outer.observation_space is not own.observation_space
            if changes or not known or isinstance(outer, ObservationWrapper):
                return None
        return cls(own.epsilon, np.dtype(own.env.observation_space.dtype))


class RawReward(Wrapper):
    """Sums the rewards that go into `NormalizeReward`, so that scores keep the env's units."""

    total = 0.0

    @classmethod
    def inside(cls, env: Env) -> "RawReward | None":
        for layer in layers(env):
            if isinstance(layer, NormalizeReward):
                layer.env = cls(layer.env)
                return layer.env
        return None

    def step(self, action: Any) -> Any:
        result = self.env.step(action)
        self.total += float(result[1])
        return result

    def take(self) -> float:
        total, self.total = self.total, 0.0
        return total

"""Gymnasium's normalising wrappers, whose running statistics belong to the student."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium import Env, Wrapper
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

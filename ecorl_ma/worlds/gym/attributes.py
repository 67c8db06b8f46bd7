"""Reaching through an env's wrappers to the attributes that knobs set."""

import inspect
import re
from collections.abc import Mapping
from typing import Any

from gymnasium.wrappers import TimeLimit

from ecorl_ma.support.errors import InputError, unknown


def layers(env: Any) -> list[Any]:
    """The bare env, then its wrappers from the inside out. PettingZoo's may have either link."""
    if env.unwrapped is env:
        return [env]
    inner = vars(env).get("env", vars(env).get("aec_env", env.unwrapped))
    return [*layers(inner), env]


def time_limits(env: Any) -> list[TimeLimit]:
    return [layer for layer in layers(env) if isinstance(layer, TimeLimit)]


def time_limit(env: Any) -> int | None:
    """That of a `TimeLimit`, else the one that MiniGrid or PettingZoo counts by itself."""
    own = (getattr(env.unwrapped, name, None) for name in ("max_steps", "max_cycles"))
    limits = [limit._max_episode_steps for limit in time_limits(env)]
    return min(limits or [steps for steps in own if type(steps) is int and steps > 0], default=None)


class Attribute:
    """The place in `env` that a path such as `model.opt.gravity[2]` names.

    Its first name is looked for in the bare env, and then in each wrapper.
    """

    def __init__(self, env: Any, path: str) -> None:
        first, *rest = re.findall(r"[^.\[\]]+", path)
        stack = layers(env)
        self.owner: Any = next((layer for layer in stack if hasattr(layer, first)), None)
        self._key: Any = first
        if self.owner is None:
            raise unknown("attribute", first, _settable(*stack))
        for key in rest:
            self.owner = owner = self.value
            self._key = int(key) if key.isdecimal() else key
            if isinstance(owner, Mapping):
                if self._key not in owner:
                    raise unknown("key", self._key, map(str, owner))
            elif key.isdecimal():
                if not (hasattr(owner, "__len__") and self._key < len(owner)):
                    raise InputError(f"the {type(owner).__name__} in {path} has no item {key}")
            elif not hasattr(owner, key):
                raise unknown("attribute", key, _settable(owner))
        if inspect.isroutine(self.value):
            raise InputError(f"{path} is a method: call it in apply(env, shaping)")

    @property
    def _is_item(self) -> bool:
        return isinstance(self.owner, Mapping) or isinstance(self._key, int)

    @property
    def value(self) -> Any:
        return self.owner[self._key] if self._is_item else getattr(self.owner, self._key)

    def set(self, value: Any) -> None:
        if self._is_item:
            self.owner[self._key] = value
        else:
            setattr(self.owner, self._key, value)


def _settable(*owners: Any) -> list[str]:
    names = {
        name
        for owner in owners
        for name in dir(owner)
        if not (name.startswith("__") or inspect.isfunction(getattr(type(owner), name, None)))
    }
    return sorted(names)

"""What a user has declared about an env: how to make it, set its knobs and tell a success."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from ecorl_ma.core.knobs import Knob, Shaping
from ecorl_ma.support.errors import TaskError, describe, raise_if_stopped
from ecorl_ma.worlds.gym.attributes import Attribute
from ecorl_ma.worlds.gym.statistics import Statistics

Apply = Callable[[Any, Shaping], dict[str, Any] | None]
Success = str | float | Callable[..., bool]
"""A key of the info, a return to exceed, or a function of a step's five results."""


@dataclass(frozen=True)
class Rules:
    name: str
    make: Callable[..., Any]
    knobs: Mapping[str, Knob]
    apply: Apply | None
    statistics: Statistics
    success: Success = math.inf
    horizon: int = 1
    keeps_limit_up_to: float = 0
    """In episodes of up to this many steps the env's `TimeLimit` stays. Longer ones replace it."""
    endless: bool = False

    def call(self, what: str, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call the user's code, and name the env and `what` was called if it fails."""
        try:
            return function(*arguments)
        except BaseException as error:
            raise_if_stopped(error)
            cause = describe(error)
            floats = any(not (knob.integer or knob.choices) for knob in self.knobs.values())
            if floats and isinstance(error, TypeError) and "'float'" in cause:
                cause += ". A knob gives floats unless it has integer = true"
            raise TaskError(f"in {self.name}'s {what}: {cause}") from error

    def is_too_short(self, steps: int) -> bool:
        """Whether an episode that is cut after `steps` would beat a negative return for nothing."""
        return steps < self.horizon and isinstance(self.success, Real) and self.success < 0

    def arguments(self, shaping: Shaping) -> dict[str, Any]:
        """The keywords of the env's constructor that the knobs set."""
        return {k.argument: shaping[name] for name, k in self.knobs.items() if k.argument}

    def new_env(self, arguments: Mapping[str, Any]) -> Any:
        return self.call("constructor", lambda: self.make(**arguments))

    def set_knobs(self, env: Any, shaping: Shaping) -> dict[str, Any] | None:
        """Set the env's attributes and call `apply`. Returns the options for the next reset."""
        for name, knob in self.knobs.items():
            for path in knob.sets:
                self.call(path, Attribute(env, path).set, shaping[name])
        options = self.call("apply()", self.apply, env, dict(shaping)) if self.apply else None
        if not (options is None or isinstance(options, dict)):
            raise TaskError(f"apply() returned {options!r}, not None or a dict of reset options")
        return options

    def check_knobs_held(self, env: Any, shaping: Shaping) -> None:
        """After a reset, which may have overwritten an attribute that a knob set."""
        for name, knob in self.knobs.items():
            for path in knob.sets:
                asked, found = shaping[name], Attribute(env, path).value
                if isinstance(found, Real | str) and not _same(asked, found):
                    raise TaskError(
                        f"the knob {name} set {self.name}'s {path} to {asked}, but after reset() "
                        f"it is {found}: set what it is made from, or use argument or apply"
                    )


def _same(asked: Any, found: Any) -> bool:
    if isinstance(asked, str) or isinstance(found, str):
        return asked == found
    return math.isclose(asked, found, rel_tol=1e-6)  # the env may keep it as a float32


class Judge:
    """Tells which steps of one episode, or one life, solve the task."""

    def __init__(self, success: Success) -> None:
        self._success = success
        self._return = 0.0
        self._flags: dict[Any, bool] = {}

    def __call__(self, result: tuple, infos: Mapping, reward: float, last: bool) -> bool:
        """`infos` has each agent's, and `last` says that a return is complete."""
        success = self._success
        if callable(success):
            return bool(success(*result))
        if isinstance(success, str):
            for agent, info in infos.items():
                if success in info or agent in self._flags:
                    self._flags[agent] = bool(info.get(success))
            return bool(self._flags) and all(self._flags.values())
        total = self._return + reward
        self._return = 0.0 if last else total
        return last and total > success

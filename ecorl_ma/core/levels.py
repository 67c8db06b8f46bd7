"""Levels, which are playable instances of a task, and episodes, which are plays of them."""

import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ecorl_ma.support.errors import EcorlError, InputError


class _FrozenShaping(dict[str, Any]):
    """An immutable, hashable dict. It subclasses dict so that `json` accepts it."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a level's shaping cannot change: make a new Level")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return _FrozenShaping, (dict(self),)


@dataclass(frozen=True)
class Level:
    """One playable instance of a task. The same level and actions give the same episode.

    A level is hashable, and can be stored as JSON: `Level(**json.loads(json.dumps(asdict(level))))`
    equals `level`.

    Args:
        seed: Seeds all randomness in the episode; from 0 to 2**32 - 1. It is None only in episodes
            reported to a teacher without `next_level`; those cannot be replayed.
        shaping: Values for some knobs. A knob that is left out has the task's default.
        layout: For a task with layouts, such as a maze's walls: a string, or nested sequences of
            numbers and strings.
    """

    seed: int | None
    shaping: Mapping[str, Any] = field(default_factory=dict)
    layout: Any = None

    def __post_init__(self) -> None:
        seed, shaping = self.seed, self.shaping
        if not (seed is None or (isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**32)):
            raise InputError(f"a level's seed is a whole number from 0 to 2**32 - 1, not {seed!r}")
        if not isinstance(shaping, Mapping):
            raise InputError(f"a level's shaping is a dict of knobs' values, not {shaping!r}")
        object.__setattr__(self, "seed", _plain(seed))
        object.__setattr__(
            self, "shaping", _FrozenShaping({k: _plain(shaping[k]) for k in shaping})
        )
        object.__setattr__(self, "layout", _plain(self.layout))


def _plain(value: Any) -> Any:
    """Convert NumPy numbers to Python's and sequences to tuples, for hashing and JSON."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple(map(_plain, value))
    if not isinstance(value, str | int | float | None):
        raise InputError(f"a level holds numbers, strings and sequences of them, not {value!r}")
    return value


class Estimates(NamedTuple):
    """The student's `values` of an episode's observations, and the `discount` that they are for."""

    values: np.ndarray
    discount: float | None = None


class MissingValues(EcorlError):
    """A teacher read an episode's values, and the student's policy has none."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Episode:
    """One play of a level, in training or in a probe.

    Args:
        level: The level that was played.
        rewards: The reward that the student got at each step.
        solved: Whether any step solved the task.
        terminated: Whether it ended in a terminal state, rather than at the time limit.
        info: The env's own `info` at the last step. It is empty on the built-in tasks.
        estimate: A function that computes the student's value estimates, including that of the
            final observation. Read them through `values` and `last_value`.
    """

    level: Level
    rewards: np.ndarray
    solved: bool
    terminated: bool
    info: Mapping[str, Any] = field(default_factory=dict)
    estimate: Callable[[], Estimates] | None = field(default=None, repr=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({"info": {}} | state)  # a saved curriculum of format 1 has no info

    @property
    def steps(self) -> int:
        """The episode's length."""
        return len(self.rewards)

    @cached_property
    def reward(self) -> float:
        """The undiscounted return: the sum of `rewards`."""
        return float(self.rewards.sum())

    @property
    def values(self) -> np.ndarray:
        """The student's value estimate before each step, computed when first read."""
        return self._estimates().values[:-1]

    @property
    def last_value(self) -> float:
        """The value of the final observation, to bootstrap from; 0 if the episode terminated."""
        return 0.0 if self.terminated else float(self._estimates().values[-1])

    @property
    def discount(self) -> float | None:
        """The discount that `values` are for; None if the student's policy does not say."""
        return self._estimates().discount

    def _estimates(self) -> Estimates:
        if self.estimate is None:
            raise EcorlError("this episode has no values: give the teacher needs_values = True")
        return self.estimate()

"""Knobs are the parameters of a task that a teacher may set. A shaping gives them values."""

import math
import numbers
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import model_serializer

from ecorl_ma.support.errors import InputError, unknown

Shaping = dict[str, Any]
"""A dict from knob names to values. A knob that is left out returns to the task's default."""

MAX_SETTINGS = 10**6
_PATH = re.compile(r"\w+(\.\w+|\[\w+\])*")


@dataclass(frozen=True)
class Knob:
    """A parameter of a task that a teacher may set: a number, or a choice among names.

    A shaping always gives a choice by its name. Where a number is needed, as in the teacher's
    action, a choice is its index in `choices`: `low` is then 0, and `high` the last index.

    Args:
        name: Letters, digits and _.
        low: The least valid value.
        high: The greatest valid value.
        default: The value that applies whenever a shaping leaves the knob out. With `choices`, it
            defaults to the first choice, or to the last if they are `ordered`.
        increment: How far a curriculum moves the knob at a time; by default a tenth of the range.
        easy: The end at which the task is easiest, "low" or "high", if that is known.
        integer: Whether it takes whole numbers only.
        description: A sentence on what it does, which `ecorl teach` shows.
        choices: The names that it takes, in place of a range.
        ordered: Whether `choices` run from the easiest to the hardest.
        sets: In a `GymTask` or `ParallelTask`, the attributes of the env that get its value: a path
            such as "model.opt.gravity[2]", or several. By default its name.
        argument: A keyword of the env's constructor that gets its value. The env is then made anew
            whenever the value changes.
    """

    name: str
    low: float = math.nan
    high: float = math.nan
    default: Any = None
    increment: float | None = None
    easy: Literal["low", "high"] | None = None
    integer: bool = False
    description: str = field(default="", kw_only=True, compare=False, repr=False)
    choices: Sequence[str] = field(default=(), kw_only=True)
    ordered: bool = field(default=False, kw_only=True)
    sets: str | Sequence[str] = field(default=(), kw_only=True, compare=False, repr=False)
    argument: str | None = field(default=None, kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and self.name.isidentifier()):
            raise InputError(f"a knob's name has only letters, digits and _, not {self.name!r}")
        for name in ("integer", "ordered"):
            if getattr(self, name) not in (True, False):
                raise InputError(f"knob {self.name} needs true or false as {name}")
        self._check_targets()
        if self.choices != () or self.ordered:
            self._number_the_choices()
        elif not all(isinstance(n, numbers.Real) for n in (self.low, self.high, self.default)):
            raise InputError(
                f"knob {self.name} needs numbers for low, high and default, or choices"
            )
        default = self.number(self.default)
        if not -math.inf < self.low <= default <= self.high < math.inf:
            raise InputError(
                f"knob {self.name} needs finite low <= default <= high, "
                f"not {self.low}, {self.default}, {self.high}"
            )
        if self.integer and any(value % 1 for value in (self.low, self.high, default)):
            raise InputError(
                f"knob {self.name} is an integer, so its low, high and default must be too"
            )
        step = 1 if self.increment is None else self.increment
        if not (isinstance(step, numbers.Real) and 0 < step < math.inf):
            raise InputError(f"knob {self.name} needs an increment above 0, not {step!r}")
        if not isinstance(self.description, str):
            raise InputError(f"knob {self.name} needs text as its description")
        if self.easy not in ("low", "high", None):
            raise unknown(f"easy end of knob {self.name}", self.easy, ["low", "high"])

    def _check_targets(self) -> None:
        paths = tuple(self.sets) if isinstance(self.sets, list | tuple) else (self.sets,)
        for path in paths:
            if not (isinstance(path, str) and _PATH.fullmatch(path)):
                raise InputError(
                    f"knob {self.name} cannot set {path!r}: sets is a path such as "
                    '"world.size", or a list such as ["width", "height"]'
                )
        vars(self)["sets"] = paths
        if not (self.argument is None or (type(self.argument) is str and self.argument)):
            raise InputError(f"knob {self.name} needs one keyword as its argument")

    def _number_the_choices(self) -> None:
        names = tuple(self.choices) if isinstance(self.choices, list | tuple) else ()
        if not (names and all(isinstance(n, str) and n.isprintable() and _key(n) for n in names)):
            raise InputError(
                f"knob {self.name} needs a list of names as its choices, not {self.choices!r}"
            )
        if len(set(map(_key, names))) < len(names):
            raise InputError(f"knob {self.name} has two choices of the same name: {names}")
        implied = {
            "low": 0,
            "high": len(names) - 1,
            "increment": 1,
            "easy": "low" if self.ordered else None,
            "integer": True,
        }
        for name, value in implied.items():
            if getattr(self, name) not in (getattr(Knob, name), value):
                raise InputError(
                    f"knob {self.name} has choices, so leave out {name}; "
                    "with ordered=True they run from the easiest to the hardest"
                )
        vars(self).update(implied, choices=names)
        usual = names[-1 if self.ordered else 0]
        vars(self)["default"] = usual if self.default is None else self.check(self.default)

    @model_serializer(mode="wrap")
    def _stored(self, serialize: Callable[["Knob"], dict[str, Any]]) -> dict[str, Any]:
        """Leave out how it reaches an env, and a numeric knob's fields about choices."""
        record = serialize(self)
        del record["sets"], record["argument"]
        if not self.choices:
            del record["choices"], record["ordered"]
            record["default"] = float(self.default)
        return record

    @property
    def unordered(self) -> bool:
        """Whether it has choices that are not ordered from easy to hard."""
        return bool(self.choices) and not self.ordered

    def number(self, value: Any) -> float:
        """Convert a value to a number: a choice's index, or else the value itself.

        Args:
            value: A valid value of this knob.
        """
        return self.choices.index(self.check(value)) if self.choices else value

    def nearest(self, value: float) -> Any:
        """The valid value that is closest to a number, after clipping and any rounding.

        Args:
            value: Any number. With choices it is an index, and the result is that choice's name.
        """
        clipped = min(max(float(value), self.low), self.high)
        number: Any = math.floor(clipped + 0.5) if self.integer else clipped
        return self.choices[number] if self.choices else number

    def check(self, value: object) -> Any:
        """Validate a value, and return it as the world will use it.

        Args:
            value: A number, or the name of a choice.

        Raises:
            InputError: If it is out of range, or names no choice.
        """
        if self.choices:
            return self._choice(value)
        if not isinstance(value, numbers.Real):
            raise InputError(f"{self.name}={value!r} is not a number")
        if math.isnan(value):
            raise InputError(f"{self.name}={value} is not a number")
        number = float(value)
        if not self.low <= number <= self.high:
            raise InputError(
                f"{self.name}={number:g} is outside {self.low:g} to {self.high:g}; "
                f"the nearest valid value is {self.nearest(number):g}"
            )
        return self.nearest(number)

    def _choice(self, value: object) -> str:
        if isinstance(value, str) and value in self.choices:
            return str(value)
        # A number is never an index here: an option such as size=4 means the choice named "4".
        named = [name for name in self.choices if _spells(value, name)]
        if len(named) != 1:
            raise unknown(self.name, value, self.choices)
        return named[0]

    @property
    def stride(self) -> float:
        """`increment`, or a tenth of the range where the task states none."""
        tenth = (self.high - self.low) / 10
        return self.increment or (max(1, math.floor(tenth)) if self.integer else tenth)

    def extremes(self) -> list[Any]:
        """All the choices, or both ends of the range."""
        return list(self.choices or dict.fromkeys(map(self.nearest, (self.low, self.high))))

    def settings(self) -> list[Any]:
        """All the choices, or the values one `stride` apart from the easy end (else from `low`)."""
        if self.choices:
            return list(self.choices)
        span = self.high - self.low
        count = math.ceil(span / self.stride - 1e-9) if span else 0
        if count > MAX_SETTINGS:
            raise InputError(
                f"knob {self.name} has over {MAX_SETTINGS:,} settings: raise its increment"
            )
        start, sign = (self.high, -1) if self.easy == "high" else (self.low, 1)
        inner = [self.nearest(round(start + sign * self.stride * i, 12)) for i in range(count)]
        return [*inner, self.low if self.easy == "high" else self.high]


def _key(name: str) -> str:
    """A choice's name without the case, spacing and apostrophe that a spreadsheet may change."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().lstrip("' ").split())


def _spells(value: object, name: str) -> bool:
    if isinstance(value, str):
        return _key(value) == _key(name)
    with suppress(ValueError):
        return isinstance(value, numbers.Real) and float(name) == value
    return False


def with_defaults(shaping: Mapping[str, Any], knobs: Mapping[str, Knob]) -> Shaping:
    """A valid value for every knob: the nearest to that in `shaping`, or else its default."""
    return {
        name: knob.nearest(knob.number(shaping.get(name, knob.default)))
        for name, knob in knobs.items()
    }


def check_ordered(knobs: Iterable[Knob]) -> None:
    """Raise `InputError` if a knob has unordered choices.

    A teacher that moves from easy to hard calls this in its `check`.

    Args:
        knobs: The knobs that the teacher controls.
    """
    for knob in knobs:
        if knob.unordered:
            raise InputError(
                f"it needs an order, and the choices of {knob.name} have none: list them easiest "
                "first with ordered=True, or name the other knobs with knobs=…"
            )


def check_shaping(shaping: object, knobs: Mapping[str, Knob]) -> Shaping:
    """Validate a shaping, and return it with the values of integer knobs rounded.

    Args:
        shaping: A dict from knob names to values.
        knobs: The task's knobs, by name.

    Raises:
        InputError: If a knob is unknown or a value is invalid.
    """
    if not isinstance(shaping, Mapping):
        raise InputError(f"a shaping is a dict from knob names to values, not {shaping!r}")
    for name in shaping:
        if name not in knobs:
            raise unknown("knob", name, knobs)
    return {name: knobs[name].check(value) for name, value in shaping.items()}


def chosen_knobs(available: Mapping[str, Knob], names: Sequence[str]) -> list[Knob]:
    """The knobs that a teacher should control, given its `knobs` option.

    Args:
        available: The task's knobs, by name.
        names: The names that the user gave. If there are none, the result is `spawn_distance` and
            any `head_start`, or all the knobs if the task has no `spawn_distance`.

    Raises:
        InputError: If a name is not one of the task's knobs.
    """
    usual = list(available)
    if "spawn_distance" in available:
        usual = [name for name in ("head_start", "spawn_distance") if name in available]
    for name in names:
        if name not in available:
            raise unknown("knob", name, available)
    return [available[name] for name in names or usual]

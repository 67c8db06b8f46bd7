"""The conditions that end the rows of a schedule, and the training episodes that they judge."""

import numbers
import operator
import re
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np

from ecorl_ma import Episode
from ecorl_ma.options import Row, unknown

_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_CONDITION = re.compile(r"(?P<measure>[^<>=]+?) ?(?P<sign>[<>]=?) ?(?P<bound>[^<>=]+)")
_MOST_EPISODES = 100_000
_ENDED_PER_UNDER_WAY = 3


@dataclass(frozen=True)
class Condition:
    """Compares the mean of `measure` over some episodes with `bound`."""

    row: Row
    measure: str
    sign: str
    bound: float

    @classmethod
    def read(cls, row: Row) -> "Condition":
        text = row.cells["until"]
        if not (parts := _CONDITION.fullmatch(text.replace("≥", ">=").replace("≤", "<="))):
            raise row.error(
                f"until {text[:40]!r} is not a condition such as success >= 0.8, return > 5 or "
                "info.KEY < 2"
            )
        kind, dot, key = parts["measure"].partition(".")
        measure = kind.lower() + dot + key
        if measure not in ("success", "return") and not (kind.lower() == "info" and key):
            raise row.error(unknown("measure", parts["measure"], ["success", "return", "info.KEY"]))
        bound = replace(row, cells={"until": parts["bound"]}).number("until")
        condition = cls(row, measure, parts["sign"], bound)
        if measure == "success" and condition.holds(0) == condition.holds(1):
            raise row.error(f"success is a share from 0 to 1, so {text!r} decides nothing")
        return condition

    def holds(self, mean: float) -> bool:
        return _SIGNS[self.sign](round(mean, 12), self.bound)

    def value(self, episode: Episode) -> float:
        if self.measure in ("success", "return"):
            return episode.solved if self.measure == "success" else episode.reward
        return self.in_info(episode.info)

    def in_info(self, info: Mapping[str, Any]) -> float:
        values, key = _flat(info), self.measure.removeprefix("info.")
        if key not in values:
            raise self.row.error(unknown("key of the env's last info", key, values))
        value = np.asarray(values[key]).item() if np.size(values[key]) == 1 else values[key]
        if not isinstance(value, numbers.Real) or value != value:
            raise self.row.error(f"{self.measure} is {str(value)[:40]!r}, which is not a number")
        return float(value)

    def __str__(self) -> str:
        return f"{self.measure} {self.sign} {self.bound:g}"


def _flat(info: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """With the keys of an inner dict as `outer.inner`."""
    values: dict[str, Any] = {}
    for key, value in info.items():
        inner = isinstance(value, Mapping)
        values |= _flat(value, f"{prefix}{key}.") if inner else {f"{prefix}{key}": value}
    return values


class Recent:
    """The value and the length of each episode of one row."""

    def __init__(self) -> None:
        self._episodes: deque[tuple[float, int]] = deque(maxlen=_MOST_EPISODES)

    def add(self, value: float, steps: int) -> None:
        self._episodes.append((value, steps))

    def mean(self, count: int, under_way: int) -> float | None:
        """The mean of the latest `count` episodes or more; None if there are too few.

        Among several worlds the quick successes end first, while the failures are still under way.
        So the episodes must also have three times the `under_way` steps of the unfinished ones.
        """
        values, covered = [], 0
        for value, steps in reversed(self._episodes):
            values.append(value)
            covered += steps
            if len(values) >= count and covered >= _ENDED_PER_UNDER_WAY * under_way:
                return fmean(values)
        return None

"""Timing calls that may be quicker than a reading of the clock."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")

_SECONDS_BETWEEN = 0.002
_MOST_SKIPPED = 199
_MOST_INFERRED = 0.02  # seconds, so that one slow call does not stand for many


class Stopwatch:
    """Estimates the processor time of many like calls. It times each slow one, and few quick ones.

    Attributes:
        seconds: The estimate so far.
    """

    def __init__(self) -> None:
        self.seconds = 0.0
        self._calls = self._to_skip = 0

    def skips(self) -> bool:
        """Whether to make the next call untimed. If not, make it through `timed`."""
        self._calls += 1
        return self._calls <= self._to_skip

    def timed(self, work: Callable[..., Result], *arguments: Any) -> Result:
        before, started = time.thread_time(), time.thread_time()
        result = work(*arguments)
        took = max(time.thread_time() - started - (started - before), 1e-9)  # less one reading
        self.seconds += took + min(took * (self._calls - 1), _MOST_INFERRED)
        self._calls, self._to_skip = 0, min(int(_SECONDS_BETWEEN / took), _MOST_SKIPPED)
        return result

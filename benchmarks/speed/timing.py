"""Timing contenders side by side, and the rows of the table."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple

Timer = Callable[[], float]
"""Does a stretch of work, and returns the seconds that one unit of it took."""


class Measurement(NamedTuple):
    measure: str
    detail: str
    result: str


def timer(
    work: Callable[[], object], units: int, clock: Callable[[], float] = time.process_time
) -> Timer:
    def seconds_each() -> float:
        started = clock()
        work()
        return (clock() - started) / units

    return seconds_each


def alternate(rounds: int, *timers: Timer) -> list[float]:
    """Each one's median. They take turns, so that a slow spell of the machine hits them all."""
    times = [[each() for each in timers] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def faster(measure: str, ours: float, theirs: float) -> Measurement:
    ratio = theirs / ours
    detail = f"{microseconds(ours)} against {microseconds(theirs)}"
    return Measurement(measure, detail, f"{ratio:.{0 if ratio > 100 else 1}f}×")


def microseconds(seconds: float) -> str:
    value = 1e6 * seconds
    return f"{value:,.0f} µs" if value >= 100 else f"{value:.3g} µs"

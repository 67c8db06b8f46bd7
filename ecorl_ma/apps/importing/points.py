"""Scores as a log gives them, and the arm and seed that a run's name stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from ecorl_ma.results.factors import SEPARATOR
from ecorl_ma.support.errors import InputError

Numbers = Literal["seeds", "arms"] | None
"""What the numbers are at the end of names such as `ppo_64`, if the user has said."""
RunName = tuple[str, ...]
"""The folders and the file that a run lies in, or its column's heading."""

GYM_ID = re.compile(r".+-v\d+")
# A number after `1e-` is an exponent.
_NUMBERED = re.compile(
    r"(?i)(?:(?P<name>.*?)[-_ ]+)??(?P<word>(?:seed|run)[-_= ]?)?(?<!\de-)(?P<seed>\d+)"
)
_CLEANRL = re.compile(r"(?P<env>.+?)__(?P<name>.+)__(?P<seed>\d+)__\d{10}")


class Point(NamedTuple):
    """One score. An arm or a seed that the log does not give follows from `run`."""

    step: int
    score: float
    place: str
    run: RunName
    arm: str | None = None
    seed: int | None = None


class _Reading(NamedTuple):
    arm: str
    seed: int
    sure: bool = True
    """Whether the number can only be a seed."""


def is_numbered(name: str) -> bool:
    return bool(_NUMBERED.fullmatch(name))


def identified(points: list[Point], top: str, numbers: Numbers) -> Iterator[tuple[str, int, Point]]:
    """Each point with its arm and seed. `top` names an arm whose runs have no other name."""
    unseeded = [point for point in points if point.seed is None]
    readings = {run: _read(run, top, numbers) for run in dict.fromkeys(p.run for p in unseeded)}
    if numbers is None:
        _check_numbers(readings.values())
    latest: dict[tuple[str, int], Point] = {}
    for point in points:
        if point.seed is not None:
            yield point.arm or SEPARATOR.join(point.run), point.seed, point
            continue
        arm, seed = point.arm or readings[point.run].arm, readings[point.run].seed
        before, latest[arm, seed] = latest.get((arm, seed), point), point
        if before.run != point.run:
            raise InputError(
                f"{before.place} and {point.place} are both seed {seed} of {arm!r}: rename one"
            )
        if point.step < before.step:
            raise InputError(
                f"{point.place}: the steps go back from {before.step:,} to {point.step:,}. A run's "
                "steps must rise; if these are several runs, name their seed column"
            )
        yield arm, seed, point


def _read(run: RunName, top: str, numbers: Numbers) -> _Reading:
    """The last part that ends in a number gives the seed, and what precedes that the arm."""
    for depth in reversed(range(len(run))):
        if found := _CLEANRL.fullmatch(run[depth]):
            arm = SEPARATOR.join([*run[:depth], found["env"], found["name"]])
            return _Reading(arm, int(found["seed"]))
        if found := _NUMBERED.fullmatch(run[depth]):
            name = found["name"]
            sure = bool(not name or found["word"] or GYM_ID.fullmatch(name))
            if sure or numbers != "arms":
                arm = SEPARATOR.join(filter(None, [*run[:depth], name]))
                return _Reading(arm or top, int(found["seed"]), sure)
    return _Reading(SEPARATOR.join(run) or top, 0)


def _check_numbers(readings: Iterable[_Reading]) -> None:
    """Seeds are counted, with few gaps. Other numbers may be settings, such as a batch size."""
    unsure = defaultdict(set)
    for arm, seed, sure in readings:
        if not sure:
            unsure[arm].add(seed)
    for arm, seeds in unsure.items():
        if max(seeds) - min(seeds) + 1 > 1.5 * len(seeds):
            raise InputError(
                f"the runs of {arm!r} are numbered {', '.join(map(str, sorted(seeds)[:6]))}, which "
                "may be seeds or settings: pass --numbers seeds or --numbers arms"
            )

"""A run's steps, worlds, lessons and validations, which must fit into one another.

A number that the user gave is kept, and the defaults are rounded to fit it.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ecorl_ma.core.task import Task
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.support.errors import InputError
from ecorl_ma.training.evaluation import usual_validation, whole_lessons
from ecorl_ma.training.game import Game


class Timetable(NamedTuple):
    steps: int
    lessons: list[int]
    """The steps in a lesson, for each length that is to be tried."""
    eval_every: int
    validation: Mapping[str, Any]
    """The fields of `Validation` that replace each task's own."""


class Training(NamedTuple):
    """Who trains in which game, and on how many worlds."""

    game: Game
    student: Plugin
    worlds: int


def with_usual(
    game: Game, episodic: bool | None, student: object, worlds: int | None, *steps: int | None
) -> Training:
    """The task's or the student's default for each that is None. The worlds share all `steps`."""
    task = game.task
    plugin = resolve("student", task.defaults.student if student is None else student)
    if episodic is None:
        game = replace(game, episodic=task.usually_episodic)
    return Training(game, plugin, worlds or usual_worlds(plugin, task, *steps))


def usual_worlds(student: Plugin, task: Task, *given: int | None) -> int:
    """The student's `default_worlds`, or the most below it that share all `given` steps evenly."""
    factory, steps = student.factory(), math.gcd(*filter(None, given))
    agents = len(task.agent_spaces or [None]) if getattr(factory, "per_agent", False) else 1
    choices = range(getattr(factory, "default_worlds", 1) * agents, 0, -agents)
    return next((worlds for worlds in choices if steps % worlds == 0), agents)


def timetable(
    tasks: Sequence[Task],
    worlds: Sequence[int],
    steps: int | None,
    lessons: Sequence[int] | None,
    eval_every: int | None,
    validation: Mapping[str, Any],
) -> Timetable:
    """One for runs on all these tasks and numbers of worlds. For None, the longest default."""
    together = math.lcm(*worlds)
    steps = steps or rounded_up(max(task.defaults.steps for task in tasks), together)
    if lessons is None:
        usual = rounded_up(max(task.defaults.lesson_steps for task in tasks), together)
        lessons = [_nearest_part(eval_every, usual, together) if eval_every else usual]
    lessons = [lesson_for_worlds(lesson, steps, together) for lesson in lessons]
    if eval_every is None:
        validation, eval_every = usual_validation(tasks, validation, steps, lessons)
    return Timetable(steps, lessons, eval_every, validation)


def lesson_for_worlds(lesson_steps: int, steps: int, worlds: int) -> int:
    """`lesson_steps`, rounded up so that the worlds share it evenly, as they must share `steps`."""
    if steps % worlds:
        raise InputError(
            f"steps={steps} must be a multiple of worlds={worlds}; "
            f"the nearest is {whole_lessons(steps, [worlds])}"
        )
    return rounded_up(lesson_steps, worlds)


def rounded_up(steps: int, unit: int) -> int:
    return steps + -steps % unit


def _nearest_part(whole: int, usual: int, worlds: int) -> int:
    """The lesson nearest to `usual` that divides `whole`, if the worlds can share one."""
    parts = (whole // count for count in range(1, min(whole, 10**5) + 1) if whole % count == 0)
    shared = [usual] if whole % usual == 0 else [part for part in parts if part % worlds == 0]
    return min(shared, key=lambda part: max(part / usual, usual / part), default=usual)

"""What a study is to run: its arms, seeds and budget."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecorl_ma.core.task import Task, Validation, validation_fields
from ecorl_ma.results.groups import FACTORS, SEPARATOR, level_label
from ecorl_ma.study.starting import Start, find_start
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.training.evaluation import check_eval_every, usual_validation
from ecorl_ma.training.game import Game
from ecorl_ma.training.plugins import Plugin, resolve
from ecorl_ma.training.plugins.plugin import Kind
from ecorl_ma.training.run import Worlds, lesson_for_worlds
from ecorl_ma.training.suites import Source, named_suites
from ecorl_ma.training.task_check import built_task

USUAL_TASK = "tool-making:resources=1,dynamics=0.05"
USUAL_TEACHERS = ("none", "linear", "mastery", "auto")
MAX_ARMS = 2_000
MAX_RUNS = 20_000
MAX_BATCHES = 10
MAX_STEPS = 10**9
MAX_LESSONS = 10**7
MAX_VALIDATIONS = 10**6

Seed = Annotated[int, Field(ge=0, le=2**32 - 1)]


class _Default(str):
    """A default that can be told from the same text given on purpose."""


USUAL_STUDENT = _Default("double-dqn")


@dataclass(frozen=True)
class Arm:
    """Runs that differ only in seed."""

    name: str
    task: Plugin
    teacher: Plugin
    student: Plugin
    episodic: bool = False
    reward: str = "sparse"
    lesson_steps: int = 500
    suites: Mapping[str, Source] = field(default_factory=dict, hash=False)
    worlds: int = 1
    start: Start | None = field(default=None, compare=False)

    def game(self) -> Game:
        return Game(
            self.task.build(),
            episodic=self.episodic,
            reward=self.reward,
            lesson_steps=self.lesson_steps,
        )


@dataclass(frozen=True)
class Study:
    arms: Sequence[Arm]
    seeds: Sequence[int]
    steps: int
    eval_every: int
    validation: Mapping[str, Any] = field(default_factory=dict)
    """Fields of `Validation` that replace each task's own."""
    factor: str | None = None
    baseline: str | None = None
    first_batch: int | None = None
    """If set, this many seeds run first, and the rest only for arms still undecided."""

    def __post_init__(self) -> None:
        if not self.arms:
            raise InputError("a study needs at least one task, teacher and student")
        check_seeds(self.seeds, len(self.arms))
        lessons = [arm.lesson_steps for arm in self.arms]
        check_eval_every(self.eval_every, lessons)
        if self.steps > min(lessons) * MAX_LESSONS:
            raise InputError(f"a run is limited to {MAX_LESSONS:,} lessons: raise lesson_steps")
        if self.steps > self.eval_every * MAX_VALIDATIONS:
            raise InputError(
                f"a run is limited to {MAX_VALIDATIONS:,} validations: raise eval_every"
            )

    @property
    def batches(self) -> list[list[int]]:
        """The seeds that are added before each analysis; none if the number of seeds is fixed."""
        if self.first_batch is None:
            return []
        first, rest = list(self.seeds[: self.first_batch]), list(self.seeds[self.first_batch :])
        # Each analysis spends some of the error rate, so a long study gets larger batches.
        size = max(len(first), math.ceil(len(rest) / (MAX_BATCHES - 1)))
        return [first, *(rest[start : start + size] for start in range(0, len(rest), size))]

    def validation_of(self, task: Task) -> Validation:
        return task.validation_with(self.validation)


def declare(
    task: object,
    teachers: object,
    student: object = USUAL_STUDENT,
    *,
    seeds: int | str | Sequence[int] = 5,
    first_seed: int | str = 0,
    steps: int | str = 300_000,
    eval_every: int | str | None = None,
    episodic: bool | Sequence[bool] = False,
    reward: str | Sequence[str] = "sparse",
    lesson_steps: int | str | Sequence[int | str] = 500,
    validation: Validation | Mapping[str, Any] | str | None = None,
    suites: Any = (),
    worlds: int | str = 1,
    max_seeds: int | str | None = None,
    factor: str | None = None,
    baseline: str | None = None,
    start_from: object = None,
    start_arm: str | None = None,
    **task_options: Any,
) -> Study:
    """A study with an arm for each combination of the lists. A dict names its items."""
    budget = check_value("steps", steps, Annotated[int, Field(ge=1, le=MAX_STEPS)])
    copies = check_value("worlds", worlds, Worlds)
    lessons = [
        lesson_for_worlds(check_value("lesson_steps", value, Count), budget, copies)
        for value in as_list(lesson_steps)
    ]
    endings = [check_value("episodic", value, bool) for value in as_list(episodic)]
    start = find_start(start_from, _name("start_arm", start_arm))
    stored = start and student is USUAL_STUDENT
    students = [start.student()] if start and stored else plugins_of("student", student)
    axes: dict[str, list[Any]] = {
        "task": plugins_of("task", task, task_options),
        "episodic": endings,
        "reward": as_list(reward),
        "lesson_steps": lessons,
        "student": [start.labelled(each) for each in students] if start else students,
        "teacher": plugins_of("teacher", teachers),
    }
    check_arm_count(math.prod(map(len, axes.values())))
    named_by = [
        axis for axis, items in axes.items() if len(items) > 1 or (start and axis == "student")
    ]
    if "teacher" not in named_by:
        named_by.append("teacher")
    arms, scored_on = [], named_suites(suites)
    for choice in itertools.product(*axes.values()):
        chosen = dict(zip(axes, choice, strict=True))
        name = SEPARATOR.join(level_label(axis, chosen[axis]) for axis in named_by)
        arms.append(Arm(name, **chosen, suites=scored_on, worlds=copies, start=start))
    first_seeds = _seeds(seeds, first_seed)
    every = check_value("eval_every", eval_every, Count | None)
    asked = validation_fields(validation)
    if not every:
        asked, every = usual_validation(list(map(built_task, axes["task"])), asked, budget, lessons)
    return Study(
        arms=_told_apart(arms),
        seeds=first_seeds if max_seeds is None else _up_to(first_seeds, max_seeds),
        steps=budget,
        eval_every=every,
        validation=asked,
        factor=checked_factor(factor),
        baseline=_name("baseline", baseline),
        first_batch=None if max_seeds is None else len(first_seeds),
    )


def _name(option: str, value: str | None) -> str | None:
    """Unlike in a plug-in's option, the text "None" is a name here."""
    return None if value is None else check_value(option, value, str)


def checked_factor(factor: str | None) -> str | None:
    """The factor's name, which may be spelled as its flag is."""
    if factor is None:
        return None
    if (name := check_value("factor", factor, str).replace("-", "_")) not in FACTORS:
        raise unknown("factor", factor, FACTORS)
    return name


def check_arm_count(arms: int) -> None:
    if arms > MAX_ARMS:
        raise InputError(f"{arms:,} arms are over the limit of {MAX_ARMS:,}")


def check_seeds(seeds: Sequence[int], arms: int) -> None:
    check_arm_count(arms)
    if len(seeds) * arms > MAX_RUNS:
        raise InputError(f"{arms} arms × {len(seeds)} seeds is over the limit of {MAX_RUNS:,} runs")
    if not seeds or len(set(seeds)) < len(seeds):
        raise InputError("a study needs at least one seed, and no seed twice")
    if min(seeds) < FIRST_TUNING_SEED <= max(seeds):
        raise InputError(
            f"seeds from {FIRST_TUNING_SEED} up are for tuning and have their own validation "
            "levels, "
            "so they cannot share a study with lower ones"
        )


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def plugins_of(
    kind: Kind, sources: object, options: Mapping[str, Any] | None = None
) -> list[Plugin]:
    if isinstance(sources, Mapping):
        return [
            dataclasses.replace(resolve(kind, source, options), label=str(name))
            for name, source in sources.items()
        ]
    return [resolve(kind, source, options) for source in as_list(sources)]


def _told_apart(arms: list[Arm]) -> list[Arm]:
    """Two objects of one class have the same label, so later ones get a number."""
    renamed: dict[str, Arm] = {}
    for arm in arms:
        name, number = arm.name, 1
        while name in renamed:
            number += 1
            name = f"{arm.name} #{number}"
        renamed[name] = dataclasses.replace(arm, name=name)
    return list(renamed.values())


def _seeds(seeds: int | str | Sequence[int], first_seed: int | str) -> Sequence[int]:
    first = check_value("first_seed", first_seed, Seed)
    if isinstance(seeds, Sequence | np.ndarray) and not isinstance(seeds, str):
        if len(seeds) > MAX_RUNS:
            raise InputError(f"{len(seeds):,} seeds are over the limit of {MAX_RUNS:,} runs")
        if first:
            raise InputError("first_seed goes with a number of seeds, not with a list of them")
        return check_value("seeds", list(seeds), list[Seed])
    count = check_value("seeds", seeds, Annotated[int, Field(ge=1, le=MAX_RUNS)])
    return range(first, first + count)


def _up_to(seeds: Sequence[int], max_seeds: int | str) -> list[int]:
    """`seeds`, and the numbers that follow the highest of them."""
    most = check_value("max_seeds", max_seeds, Annotated[int, Field(ge=1, le=MAX_RUNS)])
    if most < len(seeds):
        raise InputError(
            f"max_seeds={most} is below seeds={len(seeds)}, which is the size of the first batch"
        )
    after = max(seeds, default=0) + 1
    more = range(after, after + most - len(seeds))
    return check_value("seeds", [*seeds, *more], list[Seed]) if seeds else []

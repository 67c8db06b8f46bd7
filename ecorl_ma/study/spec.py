"""What a study is to run: its arms, seeds and budget."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from ecorl_ma.core.task import Task, Validation, validation_fields
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.registry.plugin import Kind
from ecorl_ma.results.factors import SEPARATOR, label, unused
from ecorl_ma.results.groups import FACTORS
from ecorl_ma.results.records import StudyRecord
from ecorl_ma.results.stored import read_study_record
from ecorl_ma.study.options import USUAL_STUDENT, Options, options_from
from ecorl_ma.study.starting import Start, find_start
from ecorl_ma.support.errors import EcorlError, InputError, unknown
from ecorl_ma.support.files import user_path
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.training.evaluation import check_eval_every, usual_validation
from ecorl_ma.training.game import Game
from ecorl_ma.training.run import Worlds, lesson_for_worlds
from ecorl_ma.training.suites import Source, named_suites
from ecorl_ma.training.task_check import built_task

MAX_ARMS = 2_000
MAX_RUNS = 20_000
MAX_BATCHES = 10
MAX_STEPS = 10**9
MAX_LESSONS = 10**7
MAX_VALIDATIONS = 10**6

Seed = Annotated[int, Field(ge=0, le=2**32 - 1)]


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
    fixed_name: bool = True
    """Whether it keeps this name in a study. If not, the name is made from what varies there."""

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
        check_size(len(self.arms), len(self.arms) * len(self.seeds))
        if not self.seeds or len(set(self.seeds)) < len(self.seeds):
            raise InputError("a study needs at least one seed, and no seed twice")
        check_tuning_apart(self.seeds)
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
        """The seeds that are added before each analysis."""
        if self.first_batch is None:
            return [list(self.seeds)]
        first, rest = list(self.seeds[: self.first_batch]), list(self.seeds[self.first_batch :])
        # Each analysis spends some of the error rate, so a long study gets larger batches.
        size = max(len(first), math.ceil(len(rest) / (MAX_BATCHES - 1)))
        return [first, *(rest[start : start + size] for start in range(0, len(rest), size))]

    @property
    def plan(self) -> list[int]:
        """The number of seeds at each analysis, if there may be several."""
        return list(itertools.accumulate(map(len, self.batches))) if self.batches[1:] else []

    def validation_of(self, task: Task) -> Validation:
        return task.validation_with(self.validation)


def declare(task: object, teacher: object, student: object = None, **keywords: Any) -> Study:
    """The study of a call to `compare` with these arguments."""
    return study_of(options_from({"task": task, "teacher": teacher, "student": student} | keywords))


def study_of(options: Options) -> Study:
    """A study with an arm for each combination of the lists. A dict names its items."""
    steps = check_value("steps", options.steps, Annotated[int, Field(ge=1, le=MAX_STEPS)])
    worlds = check_value("worlds", options.worlds, Worlds)
    lessons = [
        lesson_for_worlds(check_value("lesson_steps", value, Count), steps, worlds)
        for value in as_list(options.lesson_steps)
    ]
    start = find_start(options.start_from, _name("start_arm", options.start_arm))
    factors: dict[str, list[Any]] = {
        "task": plugins_of("task", options.task, options.task_options),
        "episodic": [check_value("episodic", value, bool) for value in as_list(options.episodic)],
        "reward": as_list(options.reward),
        "lesson_steps": lessons,
        "student": _students(options.student, start),
        "teacher": plugins_of("teacher", options.teacher),
    }
    check_size(math.prod(map(len, factors.values())))
    always = ("teacher", "student") if start else ("teacher",)
    named_by = [factor for factor, values in factors.items() if values[1:] or factor in always]
    arms: dict[str, Arm] = {}
    suites = named_suites(options.suite)
    for values in itertools.product(*factors.values()):
        own = dict(zip(factors, values, strict=True))
        name = unused(SEPARATOR.join(label(factor, own[factor]) for factor in named_by), arms)
        arms[name] = Arm(name, **own, suites=suites, worlds=worlds, start=start, fixed_name=False)
    seeds, most = _seeds(options.seeds, options.first_seed), options.max_seeds
    every = check_value("eval_every", options.eval_every, Count | None)
    validation = validation_fields(options.validation)
    if not every:
        tasks = list(map(built_task, factors["task"]))
        changes, every = usual_validation(tasks, validation, steps, lessons)
        slow = all(task.fewest_validation_tasks for task in tasks)
        if slow and options.out and (stored := _continued(options.out, steps)):
            changes = {"tasks": stored.trained[0].validation.tasks} | validation
            every = stored.eval_every
        validation = changes
    return Study(
        arms=list(arms.values()),
        seeds=seeds if most is None else _up_to(seeds, most),
        steps=steps,
        eval_every=every,
        validation=validation,
        factor=checked_factor(options.factor),
        baseline=_name("baseline", options.baseline),
        first_batch=None if most is None else len(seeds),
    )


def _continued(out: Any, steps: int) -> StudyRecord | None:
    """The study in `out` if its steps are being raised, or have been. It keeps its validation."""
    with suppress(EcorlError):
        stored = read_study_record(user_path(out))
        if stored.trained and (steps > stored.steps or stored.earlier_steps):
            return stored
    return None


def _students(given: object, start: Start | None) -> list[Plugin]:
    if not start:
        return plugins_of("student", USUAL_STUDENT if given is None else given)
    students = [start.student()] if given is None else plugins_of("student", given)
    return [start.labelled(student) for student in students]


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


def check_size(arms: int, runs: int = 0) -> None:
    if arms > MAX_ARMS:
        raise InputError(f"{arms:,} arms are over the limit of {MAX_ARMS:,}")
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} runs of {arms:,} arms are over the limit of {MAX_RUNS:,} runs")


def check_tuning_apart(seeds: Sequence[int]) -> None:
    if seeds and min(seeds) < FIRST_TUNING_SEED <= max(seeds):
        raise InputError(
            f"seeds from {FIRST_TUNING_SEED} up are for tuning and have their own validation "
            "levels, so they cannot share a study with lower ones"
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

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
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.registry.plugin import Kind
from ecorl_ma.results.factors import SEPARATOR, label, unused
from ecorl_ma.results.groups import FACTORS
from ecorl_ma.study.defaults import Begun, can_teach, usual_seeds
from ecorl_ma.study.options import USUAL_TEACHERS, Options, options_from
from ecorl_ma.study.starting import Start, find_start
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.options import Count, check_value
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.training.evaluation import check_eval_every
from ecorl_ma.training.game import Game, Worlds
from ecorl_ma.training.suites import Source, named_suites
from ecorl_ma.training.task_check import built_task
from ecorl_ma.training.timetable import timetable, usual_worlds

MAX_ARMS = 2_000
MAX_RUNS = 20_000
MAX_BATCHES = 10
MAX_STEPS = 10**9
MAX_LESSONS = 10**7
MAX_VALIDATIONS = 10**6

Seed = Annotated[int, Field(ge=0, le=2**32 - 1)]
Steps = Annotated[int, Field(ge=1, le=MAX_STEPS)]
_DEFAULTED = ("student", "worlds", "episodic", "steps", "lesson_steps", "seeds")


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
    defaulted: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """What it took for the options that its command left out."""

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
    begun = Begun(options.out)
    start = find_start(options.start_from, _name("start_arm", options.start_arm))
    factors = _factors(options, begun, start)
    check_size(size := math.prod(map(len, factors.values())))
    if not size:
        raise InputError("a study needs at least one task, teacher and student")
    tasks = {id(plugin): built_task(plugin) for plugin in factors["task"]}

    steps = check_value("steps", options.steps, Steps | None) or begun.steps
    every = check_value("eval_every", options.eval_every, Count | None)
    by_name = {plugin.name: tasks[id(plugin)] for plugin in factors["task"]}
    validation = begun.validation(by_name, options.validation, every)
    validation |= validation_fields(options.validation)
    every = every or begun.eval_every
    lessons = factors["lesson_steps"] if all(factors["lesson_steps"]) else None
    given_worlds = check_value("worlds", options.worlds, Worlds | None)

    students, worlds = {}, {}
    for task, given in itertools.product(factors["task"], factors["student"]):
        built, pair = tasks[id(task)], (id(task), id(given))
        own = begun.took("student", built.defaults.student, task=task)
        student = students[pair] = given or resolve("student", own)
        usual = usual_worlds(student, built, steps, every, *lessons or ())
        worlds[pair] = given_worlds or begun.took("worlds", usual, task=task, student=student)
    times = timetable([*tasks.values()], [*worlds.values()], steps, lessons, every, validation)
    factors["lesson_steps"] = times.lessons
    if options.teacher is None:
        able = (t for t in factors["teacher"] if can_teach(t, [*tasks.values()], times.steps))
        factors["teacher"] = list(able)

    factor, most = checked_factor(options.factor), _max_seeds(options.max_seeds)
    count = options.seeds
    if count is None:
        sizes = {name: len(values) for name, values in factors.items()}
        count = min(begun.took("seeds") or usual_seeds(sizes, factor), most or MAX_RUNS)
    seeds = _seeds(count, options.first_seed)

    always = ("teacher", "student") if start else ("teacher",)
    named_by = [name for name, values in factors.items() if values[1:] or name in always]
    arms: dict[str, Arm] = {}
    suites = named_suites(options.suite)
    for values in itertools.product(*factors.values()):
        own = dict(zip(factors, values, strict=True))
        task, pair = own["task"], (id(own["task"]), id(own["student"]))
        own |= {"student": students[pair], "worlds": worlds[pair]}
        if own["episodic"] is None:
            own["episodic"] = begun.took("episodic", tasks[id(task)].usually_episodic, task=task)
        taken = own | {"student": students[pair].label, "steps": times.steps, "seeds": count}
        defaulted = {name: taken[name] for name in _DEFAULTED if getattr(options, name) is None}
        if start or students[pair].file:  # no name stands for it
            defaulted.pop("student", None)
        if kept := begun.took("task_options", task=task):
            defaulted["task_options"] = kept
        name = unused(SEPARATOR.join(label(each, own[each]) for each in named_by), arms)
        arms[name] = Arm(
            name, **own, suites=suites, start=start, fixed_name=False, defaulted=defaulted
        )
    return Study(
        arms=list(arms.values()),
        seeds=seeds if most is None else _up_to(seeds, most),
        steps=times.steps,
        eval_every=times.eval_every,
        validation=times.validation,
        factor=factor,
        baseline=_name("baseline", options.baseline),
        first_batch=None if most is None else len(seeds),
    )


def _factors(options: Options, begun: Begun, start: Start | None) -> dict[str, list[Any]]:
    """The values of each, in the order of an arm's name. None stands for the default."""
    teachers = USUAL_TEACHERS if options.teacher is None else options.teacher
    lessons = begun.took("lesson_steps") if options.lesson_steps is None else options.lesson_steps
    return {
        "task": list(map(begun.task, plugins_of("task", options.task, options.task_options))),
        "episodic": _each_checked("episodic", options.episodic, bool),
        "reward": as_list(options.reward),
        "lesson_steps": _each_checked("lesson_steps", lessons, Count),
        "student": _students(options.student, start),
        "teacher": plugins_of("teacher", teachers),
    }


def _each_checked(option: str, given: Any, kind: Any) -> list[Any]:
    return [None] if given is None else [check_value(option, each, kind) for each in as_list(given)]


def _students(given: object, start: Start | None) -> list[Any]:
    if not start:
        return [None] if given is None else plugins_of("student", given)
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


def _max_seeds(given: object) -> int | None:
    return check_value("max_seeds", given, Annotated[int, Field(ge=1, le=MAX_RUNS)] | None)


def _up_to(seeds: Sequence[int], most: int) -> list[int]:
    """`seeds`, and the numbers that follow the highest of them."""
    if most < len(seeds):
        raise InputError(
            f"max_seeds={most} is below seeds={len(seeds)}, which is the size of the first batch"
        )
    after = max(seeds, default=0) + 1
    more = range(after, after + most - len(seeds))
    return check_value("seeds", [*seeds, *more], list[Seed]) if seeds else []

"""Parsing test suites, scoring a policy on one, and holding their levels out from teachers."""

import dataclasses
import json
import math
import os
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ecorl_ma.core.knobs import check_shaping, with_defaults
from ecorl_ma.core.levels import Level
from ecorl_ma.core.student import Policy
from ecorl_ma.core.suites import VALIDATION, Suite, Variant
from ecorl_ma.core.task import Task, Validation, check_level
from ecorl_ma.core.world import Trials
from ecorl_ma.support.checksums import checksum
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import InputFile
from ecorl_ma.support.isolation import OwnGenerators
from ecorl_ma.support.options import KnobValue, check_value, parse_options
from ecorl_ma.support.seeding import in_32_bits, split_seed, validation_task_seeds
from ecorl_ma.training.evaluation import play

MAX_PLAYS = 10**6

Source = str | InputFile | Suite
"""A suite before the task is known: the name of one of the task's own, a file, or a user's."""


def named_suites(given: Any) -> dict[str, Source]:
    """Suites by name, from a spelling, a list of spellings, or a dict from names to suites.

    A spelling is `NAME`, `NAME:knob=value,…` or a file. In a dict, a suite is a spelling, a `Suite`
    or a list of its members. Validation is left out, since every run is scored on it.
    """
    if isinstance(given, Mapping):
        pairs = [(name, _source(each)[1]) for name, each in given.items()]
    else:
        listed = given if isinstance(given, list | tuple) else [] if given is None else [given]
        pairs = [_source(each) for each in listed]
    suites: dict[str, Source] = {}
    for name, source in pairs:
        if not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError("each suite needs a name, as in suites={'far': [...]}")
        if name == VALIDATION and source != VALIDATION:
            raise InputError("the name 'validation' is taken: call your suite something else")
        if suites.setdefault(name, source) != source:
            raise InputError(f"two different suites are called {name!r}")
    return {name: source for name, source in suites.items() if source != VALIDATION}


def _source(given: Any) -> tuple[str | None, Source]:
    if isinstance(given, Suite):
        return None, given
    if isinstance(given, str) and "=" in given.partition(":")[2]:
        name, _, options = given.partition(":")
        values = parse_options(options).items()
        return name.strip(), Suite([{k: check_value(k, v, KnobValue) for k, v in values}])
    if isinstance(given, str) and "=" in given and not Path(given).suffix[1:].isalpha():
        raise InputError(f"the suite {given} needs a name, as in mine:{given}")
    if isinstance(given, str) and not (Path(given).suffix or os.sep in given):
        return given, given
    if isinstance(given, str | os.PathLike | InputFile):
        file = InputFile.read(given)
        return file.path.stem, _json_suite(file) if file.path.suffix.lower() == ".json" else file
    if isinstance(given, Level | Mapping):
        raise InputError("suites is a dict from names to lists, as in suites={'far': [...]}")
    return None, _listed(given)


@dataclasses.dataclass(frozen=True)
class _Tables(Suite):
    """Members as a file gives them. Only the task's knobs tell its levels from its shapings."""

    file: str = dataclasses.field(default="", compare=False)

    def read(self, knobs: Container[str]) -> Suite:
        try:
            return Suite([_member(each, knobs) for each in self.members])
        except InputError as error:
            raise InputError(f"{self.file}: {error}".removeprefix(": ")) from error


def _listed(members: Any, file: str = "") -> Suite:
    if not isinstance(members, list):
        return Suite(members)
    if all(isinstance(each, Mapping) for each in members):
        return _Tables(members, file=file)
    return Suite([_member(each, ()) for each in members])


def _json_suite(file: InputFile) -> Suite:
    members = file.json()
    try:
        return _listed(members, str(file))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error


def _member(given: Any, knobs: Container[str]) -> Any:
    """A table with a seed or a layout is a level, unless those are knobs. Others are shapings."""
    marks = given.keys() & {"seed", "layout"} if isinstance(given, Mapping) else ()
    if all(mark in knobs for mark in marks) and not (marks and "shaping" in given):
        return given
    for key in given.keys() - {"seed", "shaping", "layout"}:
        raise InputError(f"a level has a seed, a shaping and a layout: put {key} in its shaping")
    return Level(**{"seed": 0, **given})


def suites_for(task: Task, given: Any) -> dict[str, Suite]:
    """The suites that `given` stands for on `task`, with their members checked."""
    return {name: _suite_for(task, name, source) for name, source in named_suites(given).items()}


def check_levels_left(task: Task, suites: Iterable[Suite]) -> None:
    """Refuse suites that hold every level of the task, such as the file that it trains on."""
    levels = [level for suite in suites for level in suite.levels] if task.has_layouts else []
    held = {_keys_of(task, level)[0] for level in levels}
    if held and all(held.intersection(_keys_of(task, Level(seed))) for seed in range(1000)):
        raise InputError("every level of the task is in a suite, so none is left to train on")


def digest_of(source: Source) -> str:
    """Tells a suite from another of the same name."""
    if isinstance(source, _Tables):
        tables, source = source, Suite(source.members)
        with suppress(InputError):
            source = tables.read(knobs=())
    if isinstance(source, Suite):
        return checksum(
            json.dumps(dataclasses.asdict(source), sort_keys=True, default=float).encode()
        )[:16]
    if isinstance(source, str):
        return source
    return InputFile(source.path, source.data.replace(b"\r\n", b"\n")).digest()


def _suite_for(task: Task, name: str, source: Source) -> Suite:
    if isinstance(source, str):
        own = task.suites()
        if source not in own:
            raise unknown("suite", source, [VALIDATION, *own])
        return own[source]
    try:
        suite = source if isinstance(source, Suite) else Suite(task.read_levels(source))
        if isinstance(suite, _Tables):
            suite = suite.read(task.knobs)
        if suite.repeats * (len(suite.levels) or task.validation.tasks) > MAX_PLAYS:
            raise InputError(f"its levels × repeats are over the limit of {MAX_PLAYS:,}")
        for member in suite.members:
            if suite.levels:
                check_level(task, member)
            else:
                check_shaping(member, task.knobs)
    except InputError as error:
        raise InputError(f"suite {name}: {error}") from error
    return suite


def score_suite(
    task: Task, policy: Policy, suite: Suite, validation: Validation, run_seed: int
) -> float:
    """The mean score of `policy` on `suite`. Every call draws the same random numbers."""
    if isinstance(suite, Variant):
        task = suite.task
        validation = dataclasses.replace(validation, steps=task.validation.steps)
    own_seed = split_seed(run_seed).validation
    rng = np.random.default_rng(own_seed)

    def played(trials: Trials) -> Trials:
        steps, epsilon = validation.steps, validation.epsilon
        for _ in play(trials, policy, task.action_space, steps, epsilon, rng, validation.sample):
            pass
        return trials

    def by_level(levels: Sequence[Level]) -> np.ndarray:
        rows = [level for level in levels for _ in range(suite.repeats)]
        trials = played(task.level_trials(rows, task.rewards[0]))
        scores = trials.successes() if task.scores_success else trials.scores()
        return scores.reshape(len(levels), -1).mean(axis=1)

    with OwnGenerators(own_seed):  # or an env that draws on the global ones would disturb training
        if not (levels := suite.levels):
            seeds = np.repeat(validation_task_seeds(run_seed, validation.tasks), suite.repeats)
            shapings = [check_shaping(shaping, task.knobs) for shaping in suite.members]
            scores = [played(task.trials(seeds, s, validation.steps)).scores() for s in shapings]
            return float(np.mean(scores))
        if suite.worst:
            count = math.ceil(round(suite.worst * len(levels), 9))
            levels = [levels[i] for i in np.argsort(by_level(levels), kind="stable")[:count]]
        return float(by_level(levels).mean())


def _keys_of(task: Task, level: Level) -> list[Hashable]:
    """A suite holds out the first, and with it every level that has it among its own."""
    if task.has_layouts:  # a layout is held out under any seed and shaping
        return [(form,) for form in task.forms_of(task.layout_of(level))]
    return [(level.seed, *with_defaults(level.shaping, task.knobs).values())]


class HeldOut:
    """The levels that no teacher may use: those of validation, the task's `suites()` and `suites`.

    The task's suites are held out even if they are not scored, so scoring them changes no training.
    """

    def __init__(
        self, task: Task, validation: Validation, run_seed: int, suites: Iterable[Suite] = ()
    ) -> None:
        self._task, self._suites = task, list(suites)
        self._seeds = validation_task_seeds(run_seed, validation.tasks)

    def __contains__(self, level: Any) -> bool:
        return level.seed in self._keys or not self._keys.isdisjoint(_keys_of(self._task, level))

    @cached_property
    def _keys(self) -> set[Hashable]:
        task, suites = self._task, [*self._suites, *self._task.suites().values()]
        keys = {_keys_of(task, level)[0] for suite in suites for level in suite.levels}
        if task.has_layouts:
            keys |= {(layout,) for layout in task.trials(self._seeds, {}, 1).layouts}
        return keys | {in_32_bits(seed) for seed in self._seeds.tolist()}

"""What a search has found, and the study that would confirm it."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ecorl_ma.apps.tune.search import Candidate, Search
from ecorl_ma.apps.tune.space import spelled
from ecorl_ma.registry import Plugin, resolve
from ecorl_ma.study.options import DEFAULTS, Options
from ecorl_ma.study.spec import Study, as_list
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.text import count, printable

CONFIRMING_SEEDS = 10
_MOST_SHOWN = 8


class Trial(NamedTuple):
    """One run of a search, and the candidate that led after it."""

    candidate: str
    seed: int
    score: float
    error: str | None
    best: str | None


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`. Printing it shows the leading candidates and `command`.

    Attributes:
        best: The winner's spelling, such as "linear:every=8000".
        options: Its options, with those that were fixed.
        history: A row for each run, numbered from 1, with its `candidate`, `seed`, `score` and any
            `error`. `history.best[n]` is the winner among the first n runs.
        command: The `ecorl compare` that tests the winner on fresh seeds. It is None if the search
            was given Python objects, which no command can name.
        directory: The study that holds the runs.
    """

    best: str
    options: dict[str, Any]
    history: pd.DataFrame
    command: str | None
    directory: Path
    _summary: str = ""

    def __repr__(self) -> str:
        return f"<Tuning: {self.best}, the best after {count(len(self.history), 'run')}>"

    def __str__(self) -> str:
        return self._summary


def tuning_of(
    search: Search,
    trials: Sequence[Trial],
    directory: Path,
    study: Study,
    options: Options,
    measure: str,
) -> Tuning:
    errors = [trial.error for trial in trials if trial.error]
    if not (best := search.best()):
        raise EcorlError(f"every candidate in {directory} failed; the first: {errors[0]}")
    command = _command(search.candidates[0].plugin, best.plugin, study, options)
    lines = [
        f"{count(len(trials), 'run')} of {count(len(search.candidates), 'candidate')}, "
        f"in {directory}",
        *_table(search, measure),
        "",
        *(f"{len(errors)} of the runs failed; the first: {error}" for error in errors[:1]),
        *["Every run scored the same, so the search found nothing: try more steps."]
        * (len({trial.score for trial in trials if not trial.error}) == 1),
        f"best: {printable(best.plugin.label)}",
        "These scores chose it, so they flatter it. Confirm it on fresh seeds"
        + (f":\n{command}" if command else ", with compare."),
    ]
    history = pd.DataFrame(trials, index=pd.RangeIndex(1, len(trials) + 1, name="run"))
    own = dict(best.plugin.options)
    return Tuning(best.plugin.label, own, history, command, directory, "\n".join(lines))


def _table(search: Search, measure: str) -> list[str]:
    """The candidates that had several seeds, and the one that the search began with."""

    def row(each: Candidate) -> str:
        return f"{each.mean:9.4g}  {len(each.scores):5}  {printable(each.plugin.label)}"

    ranked, first = search.ranked(), search.candidates[0]
    finalists = [each for each in ranked if each.scores[1:]][:_MOST_SHOWN]
    shown = dict.fromkeys([*finalists, *[first] * (first in ranked)])
    return [f"{measure:>9}  seeds  candidate", *map(row, shown)]


def _command(untuned: Plugin, best: Plugin, study: Study, options: Options) -> str | None:
    """It compares the winner with the plug-in as it was given; or if that won, with no teacher."""
    (arm,) = study.arms
    plugins = {"task": [arm.task], "student": [arm.student], "teacher": [arm.teacher]}
    if best is not untuned:
        plugins[best.kind].append(best)
    elif best.kind == "teacher":
        plugins["teacher"].insert(0, resolve("teacher", "none"))
    suites = as_list(options.suite or [])
    named = all(_has_spelling(plugin) for each in plugins.values() for plugin in each)
    if not (named and all(isinstance(suite, str | Path) for suite in suites)):
        return None
    validation = ",".join(f"{name}={spelled(value)}" for name, value in study.validation.items())
    flags: dict[str, list[Any]] = {
        **{kind: [plugin.label for plugin in each] for kind, each in plugins.items()},
        "seeds": [CONFIRMING_SEEDS],
        "steps": [study.steps],
        "worlds": [arm.worlds],
        "lesson-steps": [arm.lesson_steps],
        "eval-every": [study.eval_every],
        "reward": [arm.reward] * (arm.reward != DEFAULTS["reward"]),
        "validation": [validation] * bool(validation),
        "suite": suites,
    }
    words = [word for name, values in flags.items() for v in values for word in (f"--{name}", v)]
    condition = "--episodic" if arm.episodic else "--one-life"
    return shlex.join(["ecorl", "compare", *map(str, words), condition])


def _has_spelling(plugin: Plugin) -> bool:
    with suppress(InputError):
        return resolve(plugin.kind, plugin.label) == plugin
    return False

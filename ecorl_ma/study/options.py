"""A study's options, from which come the flags, the keys of a study file and `compare`."""

# ruff: noqa: RUF009
# `_option` and `_switch` make fields, not shared default values.

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Field

from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import check_value

if TYPE_CHECKING:
    from rich.console import Console

USUAL_TASK = "tool-making:resources=1,dynamics=0.05"
USUAL_TEACHERS = ("none", "uniform", "linear", "auto")
USUAL_SEEDS = 10
MAX_WORKERS = 1024
PLURALS = {"teachers": "teacher", "suites": "suite"}
"""Other names that a keyword or a study file's key may have."""
_OF_THE_TASK = "the task's"


class About(NamedTuple):
    """How an option is described and typed."""

    help: str
    metavar: str = "TEXT"
    """What its flag takes. A switch takes nothing, and a DIR in a study file starts from there."""
    several: bool = False
    """Whether its flag may be repeated, and its key may be a list."""
    opposite: str = ""
    """The flag that turns a switch off."""
    unset: str = ""
    """What is done by default, where the default value does not say it."""


def _option(default: Any, *about: Any, **more: Any) -> Any:
    return dataclasses.field(default=default, metadata={"about": About(*about, **more)})


def _switch(text: str, opposite: str = "", default: bool = False) -> Any:
    return _option(default, text, "", opposite=opposite)


@dataclass(frozen=True)
class Execution:
    """How a study is run. None of this changes a result."""

    workers: int | None = _option(
        None,
        "Runs to train in parallel. With 1, they run in this process, where a debugger works.",
        "N",
        unset="one for each core, as memory allows",
    )
    cluster: Any = _option(
        None,
        "The Dask scheduler to run on. From Python, also a client or a cluster.",
        "ADDRESS",
    )
    checkpoint_seconds: float = _option(30, "Seconds between a run's checkpoints.", "N")
    keep_checkpoints: bool = _switch(
        "Keep each run's final state, so that more steps later continue it."
    )
    mix_numerics: bool = _switch(
        "Add runs to a study even if it was made by a version that gives different numbers."
    )
    keep_runs: bool = _switch("Reuse stored runs even if your code has changed since they ran.")
    redo_damaged: bool = _switch("Set damaged runs aside, and run them again.")
    tensorboard: bool = _switch(
        "Also write TensorBoard logs, to OUT/tensorboard.", "--no-tensorboard"
    )
    wandb: str | None = _option(None, "Also log each run to this W&B project.", "PROJECT")
    on_validation: Callable[[str, int, int, float], object] | None = None
    """From Python, what is called with each validation's arm, seed, step and score."""
    console: "Console | None" = None
    """Where progress is shown."""

    def __post_init__(self) -> None:
        kinds: dict[str, Any] = {f.name: bool for f in dataclasses.fields(self) if f.type is bool}
        kinds["workers"] = Annotated[int, Field(ge=1, le=MAX_WORKERS)] | None
        kinds["checkpoint_seconds"] = Annotated[float, Field(ge=0)]
        kinds["wandb"] = Annotated[str, Field(min_length=1)] | None
        for name, kind in kinds.items():
            object.__setattr__(self, name, check_value(name, getattr(self, name), kind))


@dataclass(frozen=True, kw_only=True)
class Options(Execution):
    """What a study is to run, and where. `study_of` checks these values, which may be text."""

    task: Any = _option(
        USUAL_TASK, "The environment: NAME, NAME:key=value,… or a file.", several=True
    )
    teacher: Any = _option(
        None,
        "A teacher to compare. The first is the baseline.",
        several=True,
        unset=", ".join(USUAL_TEACHERS),
    )
    student: Any = _option(
        None,
        "The learning algorithm.",
        several=True,
        unset="the task's, or the one that is fine-tuned",
    )
    seeds: Any = _option(
        None,
        "Runs of each arm. In a file or Python, also a list of seeds.",
        "N",
        unset=f"{USUAL_SEEDS}, or more in a study of many arms",
    )
    max_seeds: Any = _option(
        None,
        "Keep adding batches of that many runs, up to N seeds, until each arm's mean score over "
        "training (auc) is significantly above or below the baseline's.",
        "N",
    )
    first_seed: Any = _option(
        0,
        "The first seed. Seeds from 1000 up are for tuning, and have their own validation levels.",
        "N",
    )
    steps: Any = _option(None, "Training steps in each run.", "N", unset=_OF_THE_TASK)
    eval_every: Any = _option(
        None,
        "Training steps between evaluations on the validation levels.",
        "N",
        unset=_OF_THE_TASK,
    )
    episodic: Any = _option(
        None,
        "Train in episodes, or in one life with no resets.",
        "",
        several=True,
        opposite="--one-life",
        unset=_OF_THE_TASK,
    )
    reward: Any = _option(
        "sparse",
        "Which of the task's rewards the student gets, such as sparse, subgoal or distance.",
        several=True,
    )
    lesson_steps: Any = _option(
        None, "Steps between the teacher's decisions.", "N", several=True, unset=_OF_THE_TASK
    )
    worlds: Any = _option(
        None,
        "Parallel environments in each run. They share one teacher, and the steps of all count.",
        "N",
        unset="the student's",
    )
    validation: Any = _option(
        None,
        "Override the evaluation's number of levels, step limit or share of random actions, as in "
        "tasks=100,steps=200,epsilon=0. From Python, also a dict or a Validation.",
    )
    suite: Any = _option(
        None,
        "Also evaluate on this set of test levels: NAME, NAME:knob=value,… or a file. From Python, "
        "also a dict from names to lists of levels or of shapings.",
        several=True,
    )
    factor: Any = _option(
        None,
        "What to compare: teacher, student, task, reward, episodic, lesson-steps or worlds.",
        unset="the first of these that varies",
    )
    baseline: Any = _option(
        None,
        "The teacher, or other value of the factor, that the rest are compared with.",
        "NAME",
        unset="the first",
    )
    start_from: Any = _option(
        None,
        "Fine-tune: start each run from the weights that this study stored for the same seed. From "
        "Python, also its Results, or one of its students for all runs.",
        "DIR",
    )
    start_arm: Any = _option(None, "Which arm to start from, if that study has several.", "NAME")
    out: Any = _option(None, "The folder for the results.", "DIR", unset="under ./studies")
    dry_run: bool = _switch("Check the options and list the arms. Nothing is trained or written.")
    progress: bool = _switch("Show progress.", "--no-progress", default=True)
    task_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """From Python, the keywords that are no option of the study."""


_FIELDS = sorted(dataclasses.fields(Options), key=lambda field: not field.kw_only)
OPTIONS: dict[str, About] = {f.name: f.metadata["about"] for f in _FIELDS if f.metadata}
DEFAULTS = {field.name: field.default for field in _FIELDS if field.metadata}


def in_the_singular(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given` with each option under its one name."""
    for plural, name in PLURALS.items():
        if plural in given and name in given:
            raise InputError(f"{name} is given twice, also as {plural}")
    return {PLURALS.get(name, name): value for name, value in given.items()}


def options_from(keywords: Mapping[str, Any]) -> Options:
    """The options of a call from Python, in which any other keyword is for the task."""
    given = in_the_singular(keywords)
    own = {name: given.pop(name) for name in (*OPTIONS, "on_validation") if name in given}
    return Options(**own, task_options=given)


def described(name: str) -> str:
    """An option's help, with its default."""
    about, default = OPTIONS[name], DEFAULTS[name]
    text = about.unset or ("" if default is None or not about.metavar else str(default))
    return about.help + f" [default: {text}]" * bool(text)

"""`ecorl_ma.compare`: running a study from Python."""

import dataclasses
import inspect
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.console import Console

from ecorl_ma.results.stored import StoredStudy
from ecorl_ma.study.estimate import estimate
from ecorl_ma.study.execute import dry_run, run_study
from ecorl_ma.study.options import DEFAULTS, Options, options_from
from ecorl_ma.study.spec import Study, study_of
from ecorl_ma.support.options import passes_on_task_options
from ecorl_ma.support.text import count, printable

if TYPE_CHECKING:
    from ecorl_ma.apps.results import Results


def _with_every_option(function: Any) -> Any:
    """Show the options in the signature, for `help`, completion and the advice on a misspelling."""
    signature = inspect.signature(function)
    *plugins, others = signature.parameters.values()
    own = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in DEFAULTS.items()
        if name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=[*plugins, *own, others])
    return function


@passes_on_task_options
@_with_every_option
def compare(
    task: object = None,
    teacher: object = None,
    student: object = None,
    *,
    on_validation: Callable[[str, int, int, float], object] | None = None,
    **options: Any,
) -> "Results":
    """Train `student` on `task` under each teacher, write the report, and return the results.

    Give a task, teacher or student as text such as "linear:every=20000", or as a class, a function
    or an object. An object is copied for each run.

    `task`, `teacher`, `student`, `episodic`, `reward` and `lesson_steps` may be lists, and each
    combination is one arm of the study. For the first three, a dict also names the items.
    Repeating an interrupted call resumes it.

    Args:
        task: The task, or several. By default "tool-making:resources=1,dynamics=0.05".
        teacher: The teachers to compare, which may also be given as `teachers`. By default "none",
            "uniform", "linear" and "auto".
        student: The student, or several. By default each task's own.
        on_validation: Called in this process with the arm, seed, step and score of each validation,
            while the runs train. If it raises an error, the study warns and goes on without it.
        **options: Any flag of `ecorl compare`, such as `seeds=10`, `max_seeds=30` or `out="first"`.
            The manual's page on studies lists them. Other keywords are options of the task.

    Returns:
        The study's results, with those of earlier calls in the same folder.
    """
    named = {"task": task, "teacher": teacher, "student": student, "on_validation": on_validation}
    given = options_from({name: x for name, x in named.items() if x is not None} | options)
    study, directory, planned = carry_out(given)

    # Slow to import, so not before the first step.
    from ecorl_ma.apps.results import Results
    from ecorl_ma.report.write import write_report
    from ecorl_ma.results.summary import Findings

    findings = Findings(planned) if planned else write_report(directory)
    results = Results(findings, [p for arm in study.arms for p in (arm.task, arm.student)])
    errors = results.runs.loc[results.runs["status"] == "failed", "error"]
    if len(errors):
        warnings.warn(f"{len(errors)} runs failed; the first: {errors.iloc[0]}", stacklevel=3)
    return results


class Outcome(NamedTuple):
    study: Study
    directory: Path
    planned: StoredStudy | None = None
    """After a dry run, what the folder would hold."""


def carry_out(options: Options) -> Outcome:
    """Run a study; or in a dry run, print its arms."""
    if options.progress:
        options = dataclasses.replace(options, console=Console(stderr=True))
    study = study_of(options)
    if not options.dry_run:
        return Outcome(study, run_study(study, options.out, options))
    opening, at_once = dry_run(study, options.out, options)
    names = {arm.folder: arm.name for arm in opening.study.record.arms}
    for folder in opening.wanted:
        print(printable(names[folder]))
    arms, seeds, at_most = len(study.arms), len(study.seeds), "up to " * bool(study.plan)
    print(
        f"{count(arms, 'arm')} × {at_most}{count(seeds, 'seed')}: "
        f"{at_most}{count(arms * seeds, 'run')} of {count(study.steps, 'step')}"
    )
    if runs := opening.unfinished():
        print(f"time: {estimate(study, runs, at_once)}", file=sys.stderr)
    return Outcome(study, opening.study.directory, opening.study)

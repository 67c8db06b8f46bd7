"""`ecorl_ma.tune`: a search's rounds, run as one study that grows."""

import dataclasses
import math
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from rich.console import Console

from ecorl_ma.apps.tune import ONLY_FOR_COMPARE, USUAL_RUNS
from ecorl_ma.apps.tune.result import Trial, Tuning, tuning_of
from ecorl_ma.apps.tune.search import Candidate, Search
from ecorl_ma.apps.tune.space import Space
from ecorl_ma.results.records import RunRecord
from ecorl_ma.results.statistics import auc_score, final_score
from ecorl_ma.results.stored import StoredRun, read_record, run_folder
from ecorl_ma.results.teaching import trained_within
from ecorl_ma.study.execute import Runner
from ecorl_ma.study.options import Options, in_the_singular, options_from
from ecorl_ma.study.spec import MAX_ARMS, Study, study_of
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.options import check_value, passes_on_task_options
from ecorl_ma.support.seeding import FIRST_TUNING_SEED

_MEASURES: dict[str, Callable[..., float]] = {"auc": auc_score, "final": final_score}


@passes_on_task_options
def tune(
    task: object = None,
    teacher: object = None,
    student: object = None,
    *,
    runs: int = USUAL_RUNS,
    ranges: Mapping[str, Any] | None = None,
    measure: Literal["auc", "final"] = "auc",
    **options: Any,
) -> Tuning:
    """Search a teacher's options on the tuning seeds; or with no teacher, the student's.

    Repeating an interrupted call resumes it. The number of workers does not change the result.

    Args:
        task: The task, given as for `compare`.
        teacher: A name with any options that are to stay fixed, a class or a function.
        student: Likewise. With `factor="student"` it is tuned under the teacher.
        runs: The most runs that the search may take, from 4 up.
        ranges: By option, `(low, high)` or a list of choices. They are added to those that the
            teacher or student brings, and replace any of the same option.
        measure: The score to raise. Probe steps count as if they came out of the training steps.
        **options: Those of `compare`, such as `steps=100_000`, `workers=1` or `out="paces"`, apart
            from the ones for the number of seeds, a baseline, fine-tuning and a dry run.

    Returns:
        The winner, and each run of the search. Unless `progress=False`, it is also printed.
    """
    runs = check_value("runs", runs, Annotated[int, Field(ge=4, le=MAX_ARMS)])
    measure = check_value("measure", measure, Literal["auc", "final"])
    ranges = check_value("ranges", ranges, dict[str, Any] | None) or {}
    plugins = {"task": task, "teacher": teacher, "student": student}
    given = _options({name: x for name, x in plugins.items() if x is not None} | options)
    study = study_of(given)
    kind = _tuned_kind(study)
    (arm,) = study.arms
    space = Space(getattr(arm, kind), arm.game().context(study.steps, 0, arm.worlds), ranges)
    search = Search(space, study.seeds[0])
    with closing(Runner(given.out, given)) as runner:
        runner.notice("ranges", "; ".join(f"{name} {each}" for name, each in space.ranges.items()))
        trials, directory = _run(search, runs, study, runner, _MEASURES[measure])
    tuning = tuning_of(search, trials, directory, study, given, measure)
    if given.progress:
        print(tuning)
    return tuning


def _options(keywords: Mapping[str, Any]) -> Options:
    for name in keywords.keys() & ONLY_FOR_COMPARE:
        raise InputError(f"{name} is an option of compare, and not of tune")
    fixed = {"teacher": "none", "first_seed": FIRST_TUNING_SEED, "seeds": 1}
    options = options_from(fixed | in_the_singular(keywords))
    return dataclasses.replace(options, console=Console(stderr=True) if options.progress else None)


def _tuned_kind(study: Study) -> str:
    if study.arms[1:]:
        raise InputError("a search takes one task, teacher and student, and no list of settings")
    if study.seeds[0] < FIRST_TUNING_SEED:
        raise InputError(
            f"first_seed={study.seeds[0]} is kept for reported results: tuning seeds begin at "
            f"{FIRST_TUNING_SEED}"
        )
    if study.factor not in (None, "teacher", "student"):
        raise InputError(f"factor={study.factor} cannot be tuned: choose teacher or student")
    return study.factor or ("student" if study.arms[0].teacher.name == "none" else "teacher")


def _run(
    search: Search, runs: int, study: Study, runner: Runner, measure: Callable[..., float]
) -> tuple[list[Trial], Path]:
    trials: list[Trial] = []
    for due in search.rounds(runs):
        seeds = {
            each: [study.seeds[0] + len(each.scores) + more for more in range(times)]
            for each, times in Counter(due).items()
        }
        opening = runner.open(_study_of(list(seeds), study), list(seeds.values()))
        stored = opening.study
        if not trials:
            # A failed run has been paid for, and later rounds rest on it. So it is tried again only
            # if nothing has worked yet, as before a package was installed.
            retry = all(run.record.error for run in stored.runs)
            runner.tell_time(max(runs - len(stored.runs) * (not retry), opening.unfinished()))
        failed = {(r.arm.folder, r.record.seed) for r in stored.runs if r.record.error}
        wanted = {
            folder: [seed for seed in own if retry or (folder, seed) not in failed]
            for folder, own in opening.wanted.items()
        }
        title = f"runs {len(trials) + 1} to {len(trials) + len(due)} of {runs}"
        runner.run(stored.record, wanted, title, clips=False)
        arms = {arm.folder: arm for arm in stored.record.trained}
        folders = dict(zip(seeds, wanted, strict=True))
        for candidate in due:
            arm, seed = arms[folders[candidate]], seeds[candidate].pop(0)
            folder = run_folder(stored.directory, arm, seed)
            run = StoredRun(arm, read_record(folder / "run.json", RunRecord), folder)
            candidate.scores.append(score := _score(run, measure))
            best = leader.plugin.label if (leader := search.best()) else None
            trials.append(Trial(candidate.plugin.label, seed, score, run.record.error, best))
    return trials, stored.directory


def _study_of(candidates: list[Candidate], study: Study) -> Study:
    (arm,) = study.arms
    arms = [
        dataclasses.replace(arm, name=plugin.label, fixed_name=True, **{plugin.kind: plugin})  # type: ignore[arg-type]
        for plugin in (each.plugin for each in candidates)
    ]
    return dataclasses.replace(study, arms=arms, factor=None)


def _score(run: StoredRun, measure: Callable[..., float]) -> float:
    if run.record.error:
        return math.nan
    curve = run.curve()
    steps, scores = curve["step"].to_numpy(), curve["score"].to_numpy()
    if run.record.probe_steps:
        scores = np.interp(trained_within(run.lessons(), steps), steps, scores)
    return measure(steps, scores)

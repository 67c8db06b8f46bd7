"""How long a study will take, measured on a short piece of a run."""

import math
import time
from contextlib import chdir
from statistics import fmean

from ecorl_ma.core.suites import VALIDATION
from ecorl_ma.study.spec import Arm, Study
from ecorl_ma.support.errors import EcorlError
from ecorl_ma.support.seeding import FIRST_TUNING_SEED
from ecorl_ma.support.text import count
from ecorl_ma.training.run import Run
from ecorl_ma.training.task_check import built_task

_MOST_TIMED_ARMS = 3
_TIMED_SECONDS, _TIMED_SHARE = 1.0, 0.05


def estimate(study: Study, runs: int, workers: int) -> str:
    """A sentence on the time that `runs` of the study's runs take, `workers` at a time."""
    unlike = list({(a.task.label, a.student.label, a.worlds): a for a in study.arms}.values())
    timed = unlike[:: math.ceil(len(unlike) / _MOST_TIMED_ARMS)]
    try:
        training, validation = map(fmean, zip(*(_seconds(study, a) for a in timed), strict=True))
    except EcorlError:  # the runs themselves will say why
        return "unknown, since a trial run failed"
    at_once, each = min(workers, runs), training + validation
    own = " and your own student's learning" * any(arm.student.digest for arm in timed)
    return (
        f"about {_duration(each * math.ceil(runs / at_once))} on {count(at_once, 'core')}, "
        f"without the teachers' probes{own}; a run trains for {_duration(training)} and "
        f"validates for {_duration(validation)}"
    )


def _seconds(study: Study, arm: Arm) -> tuple[float, float]:
    """One run's processor time in training and in validation.

    A random student stands in for the user's own, which may crash only the worker that runs it.
    """
    run = Run(
        arm.task,
        "none",
        "random" if arm.student.digest else arm.student,
        FIRST_TUNING_SEED,
        study.steps,
        arm.worlds,
        eval_every=0,
        validation=study.validation_of(built_task(arm.task)),
        suites=arm.suites,
        episodic=arm.episodic,
        reward=arm.reward,
        lesson_steps=arm.lesson_steps,
    )
    with chdir("."):
        if study.steps > arm.lesson_steps:
            run.train(arm.lesson_steps)  # which also loads the kernels
        first, started = run.step, time.process_time()
        while run.step == first or (
            run.step < _TIMED_SHARE * study.steps and time.process_time() - started < _TIMED_SECONDS
        ):
            run.train(arm.lesson_steps)
        training = (time.process_time() - started) * study.steps / (run.step - first)
        started = time.process_time()
        for suite in [VALIDATION, *run.suites]:
            run.evaluate(suite)
    points = 1 + math.ceil(study.steps / study.eval_every)
    return training, (time.process_time() - started) * points


def _duration(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 2 else f"{seconds:.1f} s"

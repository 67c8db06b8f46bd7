"""The run function, the same in this process, on a worker and on a cluster.

It touches no disk: checkpoints and results go back as events to the one process that writes.
"""

import math
import pickle
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import chdir, closing
from dataclasses import dataclass, field
from pathlib import Path

import cloudpickle

from ecorl_ma.registry.modules import Modules, newly_imported
from ecorl_ma.registry.reads import Reads, inputs, recording
from ecorl_ma.results.records import RunRecord
from ecorl_ma.study.run import RunSpec, files_of, record_of
from ecorl_ma.study.scoring import ScoringSpec
from ecorl_ma.support.errors import describe, raise_if_stopped
from ecorl_ma.support.isolation import one_thread
from ecorl_ma.training.logs import Point
from ecorl_ma.training.run import Run


@dataclass(frozen=True)
class Job:
    spec: RunSpec | ScoringSpec
    checkpoint: bytes | None
    checkpoint_seconds: float
    progress_seconds: float = 0.2
    send_points: bool = False
    modules: Modules = field(default_factory=dict)


@dataclass(frozen=True)
class Progress:
    step: int
    score: float


@dataclass(frozen=True)
class Points:
    """The validations and lessons that this attempt at the run has not yet sent."""

    points: list[Point]


@dataclass(frozen=True)
class Checkpoint:
    step: int
    state: bytes
    final: bool = False
    """Whether it is the one from which the finished run can be continued."""


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Read:
    """By path, the hash of each of the user's files that the run has read or imported so far."""

    files: dict[str, str]


@dataclass(frozen=True)
class Ended:
    record: RunRecord
    files: dict[str, bytes]


@dataclass(frozen=True)
class Died:
    """A worker has died. The process that watches the worker reports this."""

    cause: str


Event = Progress | Points | Checkpoint | Notice | Read | Ended | Died


def work(job: Job, send: Callable[[Event], None]) -> None:
    """Run `job` to its end. A plug-in's failure ends the run; a failure of `send` is raised."""
    home = Path.cwd()  # restored for `send` and the next job, in case a plug-in changes it
    reads: Reads = {}
    newly_imported()  # discard the imports from before this run
    with chdir(home), closing(_events(job)) as events:
        while True:
            with recording(reads):
                if not (event := next(events, None)):
                    return
            with chdir(home):
                if isinstance(event, Checkpoint | Ended) and isinstance(job.spec, RunSpec):
                    reads |= {str(file.path): file.digest() for file in newly_imported().values()}
                    if files := inputs(reads):
                        send(Read(files))
                send(event)
            del event  # a checkpoint is as large as the run


def _events(job: Job) -> Generator[Event, None, None]:
    spec = job.spec
    try:
        for plugin in spec.plugins:
            plugin.factory()  # imports users' files, and torch if they use it, to limit its threads
        with one_thread():
            if isinstance(spec, ScoringSpec):
                for step in spec.work():
                    yield Progress(*step) if isinstance(step, tuple) else Ended(step, {})
                return
            yield from _train(job, spec)
    except BaseException as error:
        raise_if_stopped(error)
        yield failure(spec.seed, describe(error))


def failure(seed: int, error: str) -> Ended:
    """The end of a run, for the exception that is being handled."""
    record = RunRecord(seed=seed, status="failed", error=error.encode(errors="replace").decode())
    return Ended(record, {"traceback.txt": traceback.format_exc().encode(errors="replace")})


def _train(job: Job, spec: RunSpec) -> Iterator[Event]:
    spec.check_libraries()
    run = None
    if job.checkpoint:
        try:
            run = pickle.loads(job.checkpoint)
        except Exception as error:
            raise_if_stopped(error)
            yield Notice(f"its checkpoint cannot be used ({describe(error)}), so it starts again")
    run = run or spec.start()
    unsent = _unsent_points(run)
    next_progress, next_checkpoint = 0.0, time.monotonic() + job.checkpoint_seconds
    to_keep = spec.keep_checkpoint
    while True:
        # Extend or save before a final partial lesson, which a longer run would not have had.
        at_end = run.steps - run.step < run.game.lesson_steps
        if at_end and run.steps < spec.steps:
            run.extend(min(steps for steps in (*spec.stages, spec.steps) if steps > run.steps))
            continue
        if at_end and to_keep:
            to_keep = False
            yield _saved(run, final=True)
        if run.finished:
            break
        now = time.monotonic()
        if now >= next_progress:
            yield Progress(run.step, run.curve[-1][1])
            if job.send_points:
                yield next(unsent)
            next_progress = now + job.progress_seconds
        if now >= next_checkpoint:
            yield (saved := _saved(run))
            wait = math.inf if isinstance(saved, Notice) else job.checkpoint_seconds
            next_checkpoint = time.monotonic() + wait
            del saved
        run.train(run.game.lesson_steps)
    if job.send_points:
        yield next(unsent)
    files = files_of(run, spec.clip)
    yield Ended(record_of(run), files)


def _saved(run: Run, final: bool = False) -> Checkpoint | Notice:
    try:
        return Checkpoint(run.step, cloudpickle.dumps(run), final)
    except Exception as error:
        raise_if_stopped(error)
        when = "given more steps" if final else "stopped"
        return Notice(f"it cannot be saved ({describe(error)}); if {when}, it starts again")


def _unsent_points(run: Run) -> Iterator[Points]:
    validations = offset = 0
    while True:
        points, offset = run.lessons.points_after(offset)
        for step, score, greedy in run.curve[validations:]:
            points.append((step, {"validation/score": score, "validation/greedy_score": greedy}))
        validations = len(run.curve)
        yield Points(points)

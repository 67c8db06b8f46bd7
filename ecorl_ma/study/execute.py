"""Running a declared study to its end, keeping whatever an earlier attempt finished."""

import dataclasses
import functools
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from operator import itemgetter
from pathlib import Path

from ecorl_ma.results.records import StudyRecord
from ecorl_ma.results.stored import read_study, run_folder
from ecorl_ma.study import store
from ecorl_ma.study.cluster import connected, run_on_cluster
from ecorl_ma.study.coordinator import Coordinator, Ticket
from ecorl_ma.study.estimate import estimate
from ecorl_ma.study.loggers import RunLog, loggers_of
from ecorl_ma.study.memory import workers_that_fit
from ecorl_ma.study.merging import merge
from ecorl_ma.study.opening import Opening, Wanted, as_part
from ecorl_ma.study.options import MAX_WORKERS, Execution
from ecorl_ma.study.preflight import Tried, preflight
from ecorl_ma.study.progress import Display
from ecorl_ma.study.reuse import default_directory
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import Arm, Study
from ecorl_ma.study.workers import Workers, run_here
from ecorl_ma.support.errors import EcorlError, InputError, exits_on
from ecorl_ma.support.files import user_path
from ecorl_ma.support.text import count

HOW_TO_RESUME = "Finished runs are kept: run the same command to resume."
Out = str | os.PathLike[str] | None
RunJobs = Callable[[Coordinator, int], None]


def dry_run(study: Study, out: Out, execution: Execution) -> tuple[Opening, int]:
    """Make the checks of `run_study`, and also return the runs at once. Nothing is written."""
    loggers_of(execution)
    given, directory, at_once = _checked(study, out, execution, {})
    return Opening(study, given, directory, execution), at_once


def run_study(study: Study, out: Out, execution: Execution) -> Path:
    """Run what is not yet finished in `out`, and return that directory."""
    with closing(Runner(out, execution)) as runner:
        opening = runner.open(study)
        record, wanted, directory = opening.study.record, opening.wanted, opening.study.directory
        arms, title = dict(zip(wanted, study.arms, strict=True)), str(directory)
        runner.tell_time(opening.unfinished())
        while wanted:
            runner.run(record, wanted, title)
            record, wanted = _add_batch(study, arms, directory) if study.plan else (record, {})
            title = f"another batch, for {count(len(wanted), 'arm')} still undecided"
    return directory


class Runner:
    """Adds runs to one folder. It keeps the folder's lock and the workers until it is closed."""

    def __init__(self, out: Out, execution: Execution) -> None:
        self._out, self._execution = out, execution
        self._loggers = loggers_of(execution)
        self._tried: dict[str, Tried] = {}
        self._held = ExitStack()
        self._run_jobs: RunJobs | None = None
        self.notice = Display(execution.console, 0, 0).notice

    def open(self, study: Study, seeds: Sequence[Sequence[int]] | None = None) -> Opening:
        """Check `study` and merge it into the folder. `seeds` gives each arm its own."""
        execution = self._execution
        given, directory, self._at_once = _checked(study, self._out, execution, self._tried)
        if not self._run_jobs:
            if not directory.exists():  # refuse before the folder is made
                Opening(study, given, directory, execution)
            self._run_jobs = self._held.enter_context(job_runner(execution))
            self._held.enter_context(store.locked(directory))
        tell = functools.partial(self.notice, str(directory))
        opening = Opening(study, given, directory, execution, tell, seeds)
        opening.write()
        self._study, self._arms = study, dict(zip(opening.wanted, study.arms, strict=True))
        self._out = self._directory = directory
        return opening

    def tell_time(self, runs: int) -> None:
        if self._execution.console and runs:
            self.notice("time", estimate(self._study, runs, self._at_once))

    def run(self, record: StudyRecord, wanted: Wanted, title: str, clips: bool = True) -> None:
        """Run those `wanted` runs of the last study opened that have not finished."""
        assert self._run_jobs
        execution, steps = self._execution, self._study.steps
        tickets = self._unfinished(record, wanted, clips)
        with Display(execution.console, len(tickets), steps) as display:
            kept = sum(map(len, wanted.values())) - len(tickets)
            earlier = f", {kept} finished earlier" if kept else ""
            display.notice(title, f"{count(len(tickets), 'run')} of {steps:,} steps{earlier}")
            coordinator = Coordinator(tickets, display, execution.checkpoint_seconds)
            self._run_jobs(coordinator, self._at_once)

    def close(self) -> None:
        self._held.close()

    def _unfinished(self, stored: StudyRecord, wanted: Wanted, clips: bool) -> list[Ticket]:
        """Seed by seed, so that a study in progress already compares all its arms."""
        study, directory = self._study, self._directory
        records = {record.folder: record for record in stored.trained}
        due = [(place, key, seed) for key in wanted for place, seed in enumerate(wanted[key])]
        tickets = []
        for _, key, seed in sorted(due, key=itemgetter(0)):
            arm, record = self._arms[key], records[key]
            if store.is_finished(folder := run_folder(directory, record, seed)):
                continue
            spec = RunSpec(
                dataclasses.replace(arm, name=record.name, start=None),
                seed,
                study.steps,
                study.eval_every,
                record.validation,
                clip=clips and seed == record.seeds[0],
                stages=record.stages,
                weights=arm.start.weights(seed) if arm.start else None,
                keep_checkpoint=self._execution.keep_checkpoints,
                libraries=record.task.libraries,
            )
            log = RunLog(self._loggers, directory, record, seed)
            tickets.append(Ticket(spec, folder, log, record.modules()))
        return tickets


def _checked(
    study: Study, out: Out, execution: Execution, tried: dict[str, Tried]
) -> tuple[StudyRecord, Path, int]:
    """The study's record, its directory and the number of runs at once; or a refusal."""
    design = {"factor": study.factor, "baseline": study.baseline}
    given = preflight(study, tried).model_copy(update=design)
    directory = default_directory(given, execution.keep_checkpoints) if out is None else out
    at_once = execution.workers or MAX_WORKERS
    if execution.cluster is None:
        at_once = workers_that_fit(study, execution.workers)
    return given, user_path(directory), at_once


def _add_batch(study: Study, arms: dict[str, Arm], directory: Path) -> tuple[StudyRecord, Wanted]:
    """Give each of `arms` that is still undecided its next batch of seeds, if it has one left.

    That follows from the stored results of whole batches alone, so neither an interruption nor the
    number of workers can change it.
    """
    from ecorl_ma.results.summary import Findings  # slow to import
    from ecorl_ma.results.verdicts import open_arms

    stored = read_study(directory)
    findings = Findings(stored)
    undecided = open_arms(findings.verdicts["auc"], [a for g in findings.groups for a in g.lost])
    due = []
    for arm in stored.record.trained:
        left = [batch for batch in study.batches if not set(batch) <= set(arm.seeds)]
        if left and arm.folder in arms and arm.name in undecided:
            due.append(arm.model_copy(update={"seeds": left[0]}))
    if not due:
        return stored.record, {}
    record = merge(stored, [as_part(directory, stored.record, due, study.plan)]).study.record
    store.write_study(directory, record)
    return record, {arm.folder: arm.seeds for arm in due}


@contextmanager
def job_runner(execution: Execution) -> Iterator[RunJobs]:
    """What runs a coordinator's jobs, so many at once. Its workers last from call to call."""

    def run_jobs(coordinator: Coordinator, at_once: int) -> None:
        try:
            if client:
                run_on_cluster(coordinator, client, at_once)
            elif execution.workers == 1:
                run_here(coordinator)
            else:
                workers.run(coordinator, at_once)
        except SystemExit as error:
            # Importing dask_jobqueue makes Ctrl-C exit with 0, as if the study were done.
            if exits_on(signal.SIGINT, error) and not error.code:
                raise KeyboardInterrupt from None
            raise
        except InputError:
            raise
        except EcorlError as error:
            raise EcorlError(f"{error}. {HOW_TO_RESUME}") from error
        finally:
            coordinator.close()

    cluster = nullcontext() if execution.cluster is None else connected(execution.cluster)
    with cluster as client, closing(Workers()) as workers:
        yield run_jobs

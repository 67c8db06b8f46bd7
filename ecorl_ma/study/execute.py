"""Running a declared study to its end, keeping whatever an earlier attempt finished."""

import dataclasses
import functools
import os
import signal
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ecorl_ma.results.records import StudyRecord
from ecorl_ma.results.stored import read_study, run_folder
from ecorl_ma.study import store
from ecorl_ma.study.cluster import connected, run_on_cluster
from ecorl_ma.study.coordinator import Coordinator, Ticket
from ecorl_ma.study.estimate import estimate
from ecorl_ma.study.loggers import Loggers, RunLog, loggers_of
from ecorl_ma.study.memory import workers_that_fit
from ecorl_ma.study.merging import merge
from ecorl_ma.study.opening import Opening, Wanted, as_part
from ecorl_ma.study.options import MAX_WORKERS, Execution
from ecorl_ma.study.preflight import preflight
from ecorl_ma.study.progress import Display
from ecorl_ma.study.reuse import default_directory
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import Arm, Study
from ecorl_ma.study.workers import run_here, run_on_workers
from ecorl_ma.support.errors import EcorlError, InputError, exits_on
from ecorl_ma.support.files import user_path
from ecorl_ma.support.text import count

HOW_TO_RESUME = "Finished runs are kept: run the same command to resume."
Out = str | os.PathLike[str] | None


def dry_run(study: Study, out: Out, execution: Execution) -> tuple[Opening, int]:
    """Make the checks of `run_study`, and also return the runs at once. Nothing is written."""
    loggers_of(execution)
    given, directory, at_once = _checked(study, out, execution)
    return Opening(study, given, directory, execution), at_once


def run_study(study: Study, out: Out, execution: Execution) -> Path:
    """Run what is not yet finished in `out`, and return that directory."""
    loggers = loggers_of(execution)
    given, directory, at_once = _checked(study, out, execution)
    if not directory.exists():  # refuse before the folder is made
        Opening(study, given, directory, execution)
    cluster = nullcontext() if execution.cluster is None else connected(execution.cluster)
    with cluster as client, store.locked(directory):
        notice = Display(execution.console, 0, 0).notice
        tell = functools.partial(notice, str(directory))
        opening = Opening(study, given, directory, execution, tell)
        opening.write()
        record, wanted, title = opening.study.record, opening.wanted, str(directory)
        arms = dict(zip(wanted, study.arms, strict=True))
        if execution.console and opening.unfinished():
            notice("time", estimate(study, opening.unfinished(), at_once))
        while wanted:
            tickets = _unfinished(study, arms, wanted, record, directory, execution, loggers)
            with Display(execution.console, len(tickets), study.steps) as display:
                kept = sum(map(len, wanted.values())) - len(tickets)
                runs = count(len(tickets), "run")
                earlier = f", {kept} finished earlier" if kept else ""
                display.notice(title, f"{runs} of {study.steps:,} steps{earlier}")
                coordinator = Coordinator(tickets, display, execution.checkpoint_seconds)
                run_jobs(coordinator, client, at_once, execution)
            record, wanted = _add_batch(study, arms, directory) if study.plan else (record, {})
            title = f"another batch, for {count(len(wanted), 'arm')} still undecided"
    return directory


def _checked(study: Study, out: Out, execution: Execution) -> tuple[StudyRecord, Path, int]:
    """The study's record, its directory and the number of runs at once; or a refusal."""
    design = {"factor": study.factor, "baseline": study.baseline}
    given = preflight(study).model_copy(update=design)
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


def run_jobs(coordinator: Coordinator, client: Any, at_once: int, execution: Execution) -> None:
    try:
        if client:
            run_on_cluster(coordinator, client, at_once)
        elif execution.workers == 1:
            run_here(coordinator)
        else:
            run_on_workers(coordinator, at_once)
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


def _unfinished(
    study: Study,
    arms: dict[str, Arm],
    wanted: Wanted,
    stored: StudyRecord,
    directory: Path,
    execution: Execution,
    loggers: Loggers,
) -> list[Ticket]:
    """Seed by seed, so that a study in progress already compares all its arms."""
    records = {record.folder: record for record in stored.trained}
    tickets = []
    for folder, seeds in wanted.items():
        arm, record = arms[folder], records[folder]
        for seed in (s for s in seeds if not store.is_finished(run_folder(directory, record, s))):
            spec = RunSpec(
                dataclasses.replace(arm, name=record.name, start=None),
                seed,
                study.steps,
                study.eval_every,
                record.validation,
                clip=seed == record.seeds[0],
                stages=record.stages,
                weights=arm.start.weights(seed) if arm.start else None,
                keep_checkpoint=execution.keep_checkpoints,
            )
            log = RunLog(loggers, directory, record, seed)
            tickets.append(Ticket(spec, run_folder(directory, record, seed), log, record.modules()))
    order = {seed: place for place, seed in enumerate(study.seeds)}
    return sorted(tickets, key=lambda ticket: order[ticket.spec.seed])

"""Scoring a study's students on other tasks, suites and shapings, with the study's workers."""

import dataclasses
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import loky

from ecorl_ma.core.suites import VALIDATION, Suite
from ecorl_ma.core.task import Task, Validation, validation_fields
from ecorl_ma.registry import Plugin
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.registry.sources import sources_of
from ecorl_ma.results.evaluations import read_evaluations, scores_folder, student_key
from ecorl_ma.results.factors import SEPARATOR
from ecorl_ma.results.records import ArmRecord, EvaluationRecord
from ecorl_ma.results.stored import StoredRun, StoredStudy, read_study, read_study_record
from ecorl_ma.results.students import StoredStudent, find_arm, finished_runs, stored_student
from ecorl_ma.results.transfer import suite_on
from ecorl_ma.study import store
from ecorl_ma.study.coordinator import Coordinator, Ticket
from ecorl_ma.study.execute import job_runner
from ecorl_ma.study.options import MAX_WORKERS, Execution
from ecorl_ma.study.preflight import plugin_record
from ecorl_ma.study.progress import Display
from ecorl_ma.study.scoring import PROGRESS_STEPS, ScoringSpec, shapings_of
from ecorl_ma.study.spec import as_list, plugins_of
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.files import user_path, write_atomically
from ecorl_ma.support.options import check_value
from ecorl_ma.support.text import count
from ecorl_ma.training.suites import Source, digest_of, named_suites, suites_for

MAX_SHAPINGS = 2500


@dataclass(frozen=True)
class Request:
    """What to score the students on. The fields are the arguments of `Results.evaluate`."""

    task: object = None
    suite: Any = None
    sweep: Any = None
    validation: Validation | Mapping[str, Any] | str | None = None
    arms: str | Sequence[str] | None = None


@dataclass(frozen=True)
class _Plan:
    """One evaluation, checked against every arm."""

    key: str
    record: EvaluationRecord
    task: Plugin | None
    suites: list[Any]


def run_evaluations(
    directory: str | os.PathLike[str],
    request: Request,
    execution: Execution,
    objects: Sequence[Plugin] = (),
) -> list[Path]:
    """Score whatever is not yet scored, and return the folders of the evaluations asked for."""
    directory = user_path(directory)
    read_study_record(directory)  # taking the lock would make the folder
    with job_runner(execution) as run_jobs, store.locked(directory):
        study = read_study(directory)
        asked = [find_arm(study, name) for name in as_list(request.arms or [])]
        asked = [arm for arm in study.record.trained if arm in asked or not asked]
        arms = _students(study, asked, objects)
        plans = list(_plans(request, [first for first, _ in arms]))
        folders = _register(study, plans, asked)
        ended = {evaluation.folder: evaluation.ended for evaluation in read_evaluations(study)}
        tickets: list[Ticket] = []
        for first, runs in arms:
            students = [first.of_run(run) for run in runs]
            for plan, folder in zip(plans, folders, strict=True):
                done = {key for key, scores in ended[folder].items() if scores.status == "finished"}
                due = [s for s in students if (s.run.arm.name, s.run.record.seed) not in done]
                tickets += _tickets(plan, folder, due)
        tickets.sort(key=lambda ticket: ticket.spec.seed)  # so that early scores cover every arm
        kept = len(plans) * sum(len(runs) for _, runs in arms) - len(tickets)
        with Display(execution.console, len(tickets), PROGRESS_STEPS) as display:
            earlier = f", {kept} finished earlier" if kept else ""
            display.notice(str(directory), f"{count(len(tickets), 'score')} to take{earlier}")
            most = loky.cpu_count() if execution.cluster is None else MAX_WORKERS
            run_jobs(Coordinator(tickets, display, math.inf), execution.workers or most)
    return folders


def _students(
    study: StoredStudy, arms: list[ArmRecord], objects: Sequence[Plugin]
) -> list[tuple[StoredStudent, list[StoredRun]]]:
    """For each arm, its first student, which is built here to refuse early, and all its runs."""
    found = []
    for arm in arms:
        if runs := list(finished_runs(study, arm).values()):
            try:
                first = stored_student(runs[0], objects)
                first.policy()
            except InputError as error:
                raise InputError(f"in arm {arm.name!r}, {error}") from error
            found.append((first, runs))
    if not found:
        raise InputError(f"{study.directory} has no trained student to evaluate")
    return found


def _plans(request: Request, students: list[StoredStudent]) -> Iterator[_Plan]:
    """Each task with each suite, and with the sweep."""
    suites = _suites(request)
    changes = validation_fields(request.validation)
    tasks = [None] if request.task in (None, []) else plugins_of("task", request.task)
    for plugin in tasks:
        played = [s.fitting(plugin) if plugin else s.task for s in students]
        protocol = changes
        if plugin:
            # One protocol for all arms: the task's own, with what the study changed.
            protocol = dataclasses.asdict(played[0].validation)
            for fields in (*(student.changes() for student in reversed(students)), changes):
                protocol |= fields
        for student, task in zip(students, played, strict=True):
            task.validation_with(student.changes() | protocol)
        asked: list[tuple[str, list[Source], dict[str, list[Any]]]]
        asked = [(name, [source], {}) for name, source in suites.items()]
        if request.sweep:
            sweep = _sweep(request.sweep, played[0])
            cells: list[Source] = [Suite([shaping]) for shaping in shapings_of(sweep)]
            asked.append((f"sweep of {' × '.join(sweep)}", cells, sweep))
        for name, sources, sweep in asked:
            for task in played:
                for source in sources:
                    suites_for(task, {name: source})
            if plugin:  # here, so that every arm plays the same levels
                own, levels = [student.task for student in students], protocol["tasks"]
                sources = [_on_task(played[0], plugin, own, each, levels) for each in sources]
            parts = [
                plugin.label if plugin else "",
                None if plugin and name == VALIDATION else name,
            ]
            parts.append(",".join(f"{field}={value:g}" for field, value in changes.items()))
            record = EvaluationRecord(
                name=SEPARATOR.join(filter(None, parts)),
                task=plugin.label if plugin else None,
                sweep=sweep,
                validation=protocol,
            )
            facts = [_facts(plugin, played[0]), list(map(digest_of, sources)), list(sweep)]
            yield _Plan(fingerprint([facts, sorted(protocol.items())]), record, plugin, sources)


def _on_task(task: Task, plugin: Plugin, own: list[Task], source: Source, levels: int) -> Source:
    """A source that the task leaves as it is stays so, and keeps its stored scores."""
    suite = suites_for(task, {"asked": source}).get("asked")
    played = suite_on(task, plugin, own, suite, levels)
    return played if played and played is not suite else source


def _suites(request: Request) -> dict[str, Source]:
    """Validation is among them if it is named, or if nothing else is asked for."""
    suites = named_suites(request.suite)
    named = any(isinstance(each, str) and each == VALIDATION for each in as_list(request.suite))
    return ({VALIDATION: VALIDATION} if named or not (suites or request.sweep) else {}) | suites


def _facts(plugin: Plugin | None, task: Task) -> list[Any]:
    """What tells a task from another, wherever its files lie and however it is spelled."""
    if plugin is None:
        return []
    record = plugin_record(plugin, task)
    left_out = [*record.digests, *record.defaulted]
    options = {name: value for name, value in record.options.items() if name not in left_out}
    return [record.name, record.revision, sorted(options.items()), record.digests, record.sources]


def _sweep(given: Any, task: Task) -> dict[str, list[Any]]:
    """From `KNOB`, `KNOB=value,value,…`, a list of those, or a dict from knobs to values."""
    pairs: list[tuple[Any, Any]] = list(given.items()) if isinstance(given, Mapping) else []
    for spelling in [] if pairs else as_list(given):
        name, equals, values = check_value("sweep", spelling, str).partition("=")
        pairs.append((name.strip(), values.split(",") if equals else None))
    if len(pairs) > 2 or len(dict(pairs)) < len(pairs):
        raise InputError("a sweep is over one knob, or two different ones")
    sweep = {}
    for name, values in pairs:
        if name not in task.knobs:
            raise unknown("knob", name, task.knobs)
        knob = task.knobs[name]
        if (
            values is None
            and not knob.choices
            and knob.high - knob.low > knob.stride * MAX_SHAPINGS
        ):
            raise InputError(f"{name} has over {MAX_SHAPINGS:,} settings: list the values to sweep")
        values = knob.settings() if values is None else values
        kind = list[Any] if knob.choices else list[float]
        checked = map(knob.check, check_value(f"sweep of {name}", values, kind))
        sweep[name] = sorted(set(checked), key=knob.number)
    if not 0 < math.prod(map(len, sweep.values())) <= MAX_SHAPINGS:
        raise InputError(f"a sweep has from 1 to {MAX_SHAPINGS:,} shapings")
    return sweep


def _register(study: StoredStudy, plans: list[_Plan], arms: list[ArmRecord]) -> list[Path]:
    """Write evaluation.json for those that are new, and make a folder for each arm."""
    place = max((each.record.place for each in read_evaluations(study)), default=0)
    folders = [study.directory / "evaluations" / plan.key for plan in plans]
    if len(set(folders)) < len(folders):
        raise InputError("the same task or suite is given twice: drop one")
    for plan, folder in zip(plans, folders, strict=True):
        if not (folder / "evaluation.json").exists():
            record = plan.record.model_copy(update={"place": (place := place + 1)})
            write_atomically(folder / "evaluation.json", record.model_dump_json(indent=1))
        for arm in arms:
            (folder / arm.folder).mkdir(exist_ok=True)
    return folders


def _tickets(plan: _Plan, folder: Path, students: list[StoredStudent]) -> Iterator[Ticket]:
    modules = None
    for student in students:
        run = student.run
        title = f"{run.arm.name}, seed {run.record.seed}, on {plan.record.name}"
        validation = dataclasses.replace(run.arm.validation, **plan.record.validation)
        spec = ScoringSpec(title, student, student_key(run), plan.task, plan.suites, validation)
        if modules is None:
            modules = {k: v for p in spec.plugins for k, v in sources_of(p).modules.items()}
        yield Ticket(spec, scores_folder(folder, run), modules=modules)

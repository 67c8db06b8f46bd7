"""Opens a session from the command's options, new or continued from its folder."""

import dataclasses
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ecorl_ma.apps.teach.folder import Folder, default_folder, earlier_teachings
from ecorl_ma.apps.teach.life import TaughtLife
from ecorl_ma.apps.teach.records import Teaching
from ecorl_ma.apps.teach.session import Session
from ecorl_ma.registry import resolve
from ecorl_ma.study.preflight import preflight
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import Study
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import user_path
from ecorl_ma.support.isolation import one_thread

_RESERVED_COLUMNS = ("step", "decided_by", "note", "notes", "comment")
_SEEDS_TO_TRY = 10


@contextmanager
def open_session(
    study: Study, out: Path | None, *, any_seed: bool = False, keep_decisions: bool = False
) -> Iterator[Session]:
    """Start or continue teaching the student of `study`.

    Args:
        study: One arm and one seed. Its teacher is the baseline.
        out: The teaching's folder; by default one under `studies/`.
        any_seed: Whether to skip seeds whose untrained student already has the best score.
        keep_decisions: Whether to continue although the user's task or student was edited.
    """
    (arm,), (seed,) = preflight(study).trained, study.seeds
    if not arm.knobs:
        raise InputError(f"the task {arm.task.label} has no knobs, so there is nothing to decide")
    for knob in arm.knobs:
        if knob.name.lower() in _RESERVED_COLUMNS:
            raise InputError(f"a schedule file cannot hold a knob named {knob.name}: rename it")
    given = Teaching(arm=arm, seed=seed, steps=study.steps, eval_every=study.eval_every)
    if _began_without_recall(given, out):
        task = resolve("task", study.arms[0].task, {"recall": False})
        study = dataclasses.replace(study, arms=[dataclasses.replace(study.arms[0], task=task)])
        given = given.changed(arm=preflight(study).trained[0])
    spec = RunSpec(study.arms[0], seed, study.steps, study.eval_every, arm.validation)
    if any_seed:
        given = _with_something_to_teach(given, spec, out)
    folder = _folder(given, out)
    with folder.locked():
        teaching, notice = folder.continued(given, keep_decisions)
        if teaching.turn == 1 and not out:
            notice = _about_an_earlier_teaching(given)
        if teaching.turn == 1 and given.seed != seed:
            notice += (
                f" On seed {seed} the untrained student happens to have the best score, "
                f"so this is seed {given.seed}."
            )
        session = Session(
            dataclasses.replace(spec, seed=given.seed), teaching, folder, notice.strip()
        )
        try:
            yield session
        finally:
            session.close()


def _folder(given: Teaching, out: Path | None) -> Folder:
    return Folder(user_path(out or default_folder(given)))


def _began_without_recall(given: Teaching, out: Path | None) -> bool:
    """Whether the command's teaching is from when `recall` was off by default."""
    if given.arm.task.options.get("recall", True) is not None:
        return False
    then = given.model_copy(deep=True)
    then.arm.task.options["recall"] = False
    stored = _folder(then, out).stored()
    return stored is not None and stored.arm.task.options.get("recall") is False


def _with_something_to_teach(given: Teaching, spec: RunSpec, out: Path | None) -> Teaching:
    """Choose the first seed that is already in use, or whose student starts below the ceiling.

    The robot has only six policies, so an untrained network often has the best one.
    """
    for seed in range(given.seed, given.seed + _SEEDS_TO_TRY):
        candidate = given.changed(seed=seed)
        stored = _folder(candidate, out).stored()
        if given.arm.ceiling is None or (stored and stored.seed == seed and stored.turn > 1):
            return candidate
        try:
            with one_thread():
                [(_, score)] = TaughtLife(dataclasses.replace(spec, seed=seed), []).curve
        except (Exception, SystemExit):  # the session reports it
            break
        if score < given.arm.ceiling or given.arm.ceiling <= given.arm.floor:
            return candidate
    return given


def _about_an_earlier_teaching(given: Teaching) -> str:
    for path, edits in earlier_teachings(given):
        return (
            f"This is a new teaching, because {'; '.join(edits[:4])}. To go on with the earlier "
            f"one instead, add --out {shlex.quote(str(path))} --keep-decisions."
        )
    return ""

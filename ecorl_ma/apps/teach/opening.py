"""Opens a session from the command's options, new or continued from its folder."""

import dataclasses
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ecorl_ma.apps.export.schedule import OWN_COLUMNS
from ecorl_ma.apps.teach.folder import Folder, changes, default_folder, stored_teachings
from ecorl_ma.apps.teach.life import TaughtLife
from ecorl_ma.apps.teach.records import Teaching
from ecorl_ma.apps.teach.session import Session
from ecorl_ma.registry import resolve
from ecorl_ma.registry.loading import registered
from ecorl_ma.results.students import with_stored_options
from ecorl_ma.study.options import USUAL_TASK
from ecorl_ma.study.preflight import preflight
from ecorl_ma.study.run import RunSpec
from ecorl_ma.study.spec import Seed, declare
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import user_path
from ecorl_ma.support.isolation import one_thread
from ecorl_ma.support.options import check_value
from ecorl_ma.support.seeding import FIRST_TUNING_SEED

_SEEDS_TO_TRY = 10
_FIRST_DEFAULTS: dict[str, Any] = {
    "task": [USUAL_TASK],
    "student": ["double-dqn"],
    "seed": range(_SEEDS_TO_TRY),
    "steps": [300_000],
    "episodic": [False],
    "lesson_steps": [500],
    "reward": ["sparse"],
}
"""What a teaching that has no `left_out` may have taken for an option that was left out."""


class _Setup(NamedTuple):
    teaching: Teaching
    spec: RunSpec


@contextmanager
def open_session(
    options: Mapping[str, Any], out: Path | None, *, keep_decisions: bool = False
) -> Iterator[Session]:
    """Start or continue a teaching. One that has begun keeps the defaults that it began with.

    Args:
        options: Those of a study with one arm, whose `teacher` is the baseline, and a `seed`.
        out: The teaching's folder; by default one under `studies/`.
        keep_decisions: Whether to continue although the user's task or student was edited.
    """
    typed = {name: value for name, value in options.items() if value is not None}
    if begun := _begun(typed, out):
        (given, spec), out = begun
    else:
        given, spec = _declared(typed)
        if "seed" not in typed:
            given = _with_something_to_teach(given, spec)
    folder = Folder(user_path(out or default_folder(given)))
    with folder.locked():
        teaching, notice = folder.continued(given, keep_decisions)
        if teaching.turn == 1 and not out:
            notice = _about_an_earlier_teaching(given)
        if teaching.turn == 1 and given.seed != spec.seed:
            notice += (
                f" On seed {spec.seed} the untrained student happens to have the best score, "
                f"so this is seed {given.seed}."
            )
        session = Session(
            dataclasses.replace(spec, seed=given.seed), teaching, folder, notice.strip()
        )
        try:
            yield session
        finally:
            session.close()


def _declared(typed: Mapping[str, Any]) -> _Setup:
    options = {"task": USUAL_TASK, "teacher": None} | dict(typed)
    seed = check_value("seed", options.pop("seed", FIRST_TUNING_SEED), Seed)
    study = declare(**options, seeds=[seed])
    by_teacher = {arm.teacher.name: arm for arm in study.arms}  # the usual ones that fit the task
    baseline = by_teacher.get("linear") or by_teacher.get("uniform") or study.arms[0]
    (arm,) = preflight(dataclasses.replace(study, arms=[baseline])).trained
    if not arm.knobs:
        raise InputError(f"the task {arm.task.label} has no knobs, so there is nothing to decide")
    for knob in arm.knobs:
        if knob.name.lower() in OWN_COLUMNS:
            raise InputError(f"a schedule file cannot hold a knob named {knob.name}: rename it")
    teaching = Teaching(arm=arm, seed=seed, steps=study.steps, eval_every=study.eval_every)
    return _Setup(
        teaching.changed(left_out=sorted(_options_of(teaching).keys() - typed.keys())),
        RunSpec(baseline, seed, study.steps, study.eval_every, arm.validation),
    )


def _begun(typed: Mapping[str, Any], out: Path | None) -> tuple[_Setup, Path] | None:
    """The teaching in `out`, or else the latest that the same command began, with its folder."""
    if out:
        stored = Folder(user_path(out)).stored()
        return (_as_it_began(typed, stored), out) if stored else None
    for path, stored in stored_teachings():
        if _same_command(typed, stored):
            setup = _as_it_began(typed, stored)
            if not any(changes(stored, setup.teaching)):
                return setup, path
    return None


def _options_of(teaching: Teaching) -> dict[str, Any]:
    arm = teaching.arm
    return {
        "task": arm.task.label,
        "student": arm.student.label,
        "validation": dataclasses.asdict(arm.validation),
        **arm.model_dump(include={"episodic", "lesson_steps", "reward", "worlds"}),
        **teaching.model_dump(include={"seed", "steps", "eval_every"}),
    }


def _same_command(typed: Mapping[str, Any], stored: Teaching) -> bool:
    own, left_out = _options_of(stored), stored.left_out
    if left_out is None:
        left_out = [name for name in own if own[name] in _FIRST_DEFAULTS.get(name, [own[name]])]
    same = all(str(typed[name]) == str(own[name]) for name in _FIRST_DEFAULTS.keys() & typed.keys())
    return same and own.keys() - typed.keys() <= set(left_out)


def _as_it_began(typed: Mapping[str, Any], stored: Teaching) -> _Setup:
    options = _options_of(stored) | dict(typed)
    for kind in ("task", "student"):
        record = stored.arm.plugins()[kind]
        if record.name in registered(kind) and not record.digests:
            if options[kind] == record.label:
                options[kind] = with_stored_options(resolve(kind, record.name), record, Path())
        elif kind not in typed:  # the folder may be someone else's, so its files are not run
            raise InputError(f"this teaching's {kind} is {record.label}: name it with --{kind}")
    return _declared(options)


def _with_something_to_teach(given: Teaching, spec: RunSpec) -> Teaching:
    """Choose the first seed whose student starts below the ceiling.

    The robot has only six policies, so an untrained student often has the best one.
    """
    ceiling = given.arm.ceiling
    if ceiling is None or ceiling <= given.arm.floor:
        return given
    for seed in range(given.seed, given.seed + _SEEDS_TO_TRY):
        try:
            with one_thread():
                [(_, score)] = TaughtLife(dataclasses.replace(spec, seed=seed), [], set()).curve
        except (Exception, SystemExit):  # the session reports it
            break
        if score < ceiling:
            return given.changed(seed=seed)
    return given


def _about_an_earlier_teaching(given: Teaching) -> str:
    for path, stored in stored_teachings():
        settings, edits = changes(stored, given)
        if edits and not settings:
            return (
                f"This is a new teaching, because {'; '.join(edits[:4])}. To go on with the "
                f"earlier one instead, add --out {shlex.quote(str(path))} --keep-decisions."
            )
    return ""

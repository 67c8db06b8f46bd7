"""Reading a study of format 1 or 2. Those had no log, and kept some facts in arms' names."""

import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ecorl_ma.results.factors import SEPARATOR, factors_in, names
from ecorl_ma.results.records import (
    Analysis,
    AnyArm,
    ArmRecord,
    ImportedArm,
    ScoresRecord,
    StudyRecord,
)

if TYPE_CHECKING:
    from ecorl_ma.results.stored import StoredRun


def upgraded(old: dict[str, Any], directory: Path) -> dict[str, Any]:
    """The fields of the study in `directory`, in the present format."""
    batches: list[list[int]] = old.get("batches") or [old["seeds"]]
    plan = list(itertools.accumulate(map(len, old.get("batches", ()))))
    arms = [_arm(fields, old["format"]) for fields in old["arms"]]
    got = {arm.folder: _batches_of(arm, batches, plan, directory) for arm in arms}
    for arm in arms:
        arm.seeds = [seed for batch in got[arm.folder] for seed in batch]
        if isinstance(arm, ArmRecord):
            arm.defaulted = _at_defaults(arm, len(batches[0]))
    analyses = [
        Analysis(added={arm: own[look] for arm, own in got.items() if own[look]}, plan=plan)
        for look in range(len(batches))
    ]
    study = StudyRecord.model_validate(
        old | {"arms": arms, "analyses": [a for a in analyses if a.added]}
    )
    made = names(study)
    for arm in study.arms:
        # A name was shown as it was stored, unless a merge had left it too few parts.
        short = old.get("merged") and arm.name.count(SEPARATOR) < made[arm.folder].count(SEPARATOR)
        if short or isinstance(arm, ImportedArm):
            study.baseline = made[arm.folder] if study.baseline == arm.name else study.baseline
            arm.name = made[arm.folder]
        else:
            arm.fixed_name = arm.name != made[arm.folder]
    return dict(study)


def may_ignore_task(task: str, scored: Sequence[tuple["StoredRun", ScoresRecord]]) -> bool:
    """Whether these scores of format 2 on another task may lack its knob settings or its layouts.

    Format 2 applied neither. The task's label may name them, or else the scores repeat validation.
    """
    named = set(re.findall(r"[:,]\s*(\w+)\s*=", task))
    knobs = {knob.name for run, _ in scored for knob in run.arm.knobs}
    return bool(named & {"file", *knobs}) or all(
        math.isclose(score, run.curve()["score"].iloc[-1], abs_tol=1e-9)
        for run, record in scored
        for score in record.scores
    )


def _arm(old: dict[str, Any], version: int) -> AnyArm:
    history = [note for note in old.get("notes", ()) if note.startswith("Earlier runs ")]
    notes = [note for note in old.get("notes", ()) if note not in history]
    fields = old | {"notes": notes, "history": history}
    if outside := old.get("outside"):
        name = old["teacher"]["name"]  # as the table had it
        factors = {"part -1": name} if outside["level"] == name else factors_in(name)
        seeds = sorted(map(int, outside["curves"]))
        known = {"source": outside["file"], "beside": outside["beside"], "seeds": seeds}
        return ImportedArm.model_validate(fields | known | {"factors": factors})
    arm = ArmRecord.model_validate(fields)
    if version == 1 and SEPARATOR not in arm.teacher.label:  # a given label was only in the name
        arm.teacher.label = arm.name.rpartition(SEPARATOR)[2]
    return arm


def _at_defaults(arm: ArmRecord, seeds: int) -> dict[str, Any]:
    """The options that had the values which were then the defaults."""
    then = {
        "student": "double-dqn",
        "worlds": 1,
        "episodic": False,
        "lesson_steps": 500,
        "seeds": 5,
    }
    own = dict(arm) | {"student": arm.student.label, "seeds": seeds}
    found = {name: value for name, value in then.items() if own[name] == value}
    if not arm.task.digests.get("code") and arm.task.options.get("recall") is False:
        found["task_options"] = {"recall": False}
    return found


def _batches_of(
    arm: AnyArm, batches: list[list[int]], plan: list[int], directory: Path
) -> list[list[int]]:
    """The seeds that the arm got from each batch."""
    if isinstance(arm, ImportedArm):  # its own seeds filled the batches in order
        ends = [0, *plan[:-1], len(arm.seeds)]
        return [arm.seeds[start:end] for start, end in itertools.pairwise(ends)]
    begun = {path.name for path in (directory / "runs" / arm.folder).glob("seed-*")}
    later = [b if any(f"seed-{seed}" in begun for seed in b) else [] for b in batches[1:]]
    return [batches[0], *later]

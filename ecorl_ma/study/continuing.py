"""Giving a study more steps. The shorter one moves to `earlier/<steps>/`, where it still opens."""

import shutil
from contextlib import suppress
from pathlib import Path

from ecorl_ma.results.records import RunRecord, StudyRecord
from ecorl_ma.results.stored import StoredStudy, read_record, run_folder
from ecorl_ma.study import store
from ecorl_ma.study.checkpoints import FINAL_CHECKPOINT
from ecorl_ma.study.merging import different_study
from ecorl_ma.support.errors import EcorlError, InputError
from ecorl_ma.support.files import write_atomically


def earlier(directory: Path, steps: int) -> Path:
    return directory / "earlier" / str(steps)


def continuable(directory: Path) -> dict[str, bool]:
    """The folders of arms that have a final checkpoint, and whether one is at the present steps."""
    pattern = f"runs/*/*/{FINAL_CHECKPOINT}"
    older = {path.parts[-3]: False for path in directory.glob(f"earlier/*/{pattern}")}
    return older | {path.parts[-3]: True for path in directory.glob(pattern)}


def with_more_steps(study: StoredStudy, steps: int) -> StoredStudy:
    """The study with a larger budget, under which its finished runs are pending again."""
    old, kept = study.record, continuable(study.directory)
    if old.imported or not kept:
        why = ". Only runs with --keep-checkpoints can be continued"
        raise different_study(study.directory, [f"steps was {old.steps}, is now {steps}"], why)
    arms = [
        arm.model_copy(update={"stages": [*arm.stages, old.steps]}) if kept.get(arm.folder) else arm
        for arm in old.trained
    ]
    changes = {"steps": steps, "arms": arms, "earlier_steps": [*old.earlier_steps, old.steps]}
    failed = [run for run in study.runs if run.record.status == "failed"]
    return StoredStudy(study.directory, old.model_copy(update=changes), failed)


def keep_earlier_record(study: StoredStudy) -> Path:
    """Make its place under `earlier/` a study of its own, but for the runs."""
    place = earlier(study.directory, study.record.steps)
    store.write_study(place, store.moved(study.record, study.directory, place))
    for path in study.directory.glob("evaluations/**/*.json"):
        write_atomically(place / path.relative_to(study.directory), path.read_bytes())
    return place


def set_earlier_runs_aside(directory: Path, study: StudyRecord) -> None:
    """Move the runs that ended before `steps` was raised. Until then, readers pass over them."""
    for arm in study.arms if study.earlier_steps else ():
        for seed in arm.seeds:
            folder = run_folder(directory, arm, seed)
            steps = None
            with suppress(InputError):  # a run that has not ended, or is damaged
                steps = read_record(folder / "run.json", RunRecord).steps
            if steps and steps in study.earlier_steps:
                target = run_folder(earlier(directory, steps), arm, seed)
                try:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(folder, target)
                except OSError as error:
                    raise EcorlError(f"cannot move {folder}: {error}") from error

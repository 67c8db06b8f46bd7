"""What a study's folder holds, even if its record is lost or some of its runs are damaged."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from ecorl_ma.results.integrity import Damaged
from ecorl_ma.results.records import ArmRecord, RunRecord, StudyRecord
from ecorl_ma.results.stored import (
    STUDY_FILES,
    StoredStudy,
    read_record,
    read_runs,
    read_study_record,
)
from ecorl_ma.study.merging import analysis_of
from ecorl_ma.study.store import with_work
from ecorl_ma.support.errors import EcorlError, InputError


def found_in(directory: Path, given: StudyRecord, tell: Callable[[str], None]) -> StoredStudy:
    """The study in `directory`, with any runs of the given arms that its record does not list."""
    record = StudyRecord(steps=given.steps, eval_every=given.eval_every)
    if any((directory / name).exists() for name in (*STUDY_FILES, "runs")):
        try:
            record = read_study_record(directory)
            if not _is_intact(directory / "study.json"):
                tell("study.json was lost or damaged, and is restored from its copy")
        except Damaged:
            record = _with_steps_of_runs(record, directory)
            tell(
                "study.json was lost or damaged, and is rebuilt from this command and its runs; "
                "other arms come back when a command names them"
            )
    unlisted = with_work(directory) - {arm.folder for arm in record.arms}
    if arms := [_as_found(arm, directory) for arm in given.trained if arm.folder in unlisted]:
        record.arms += arms
        record.analyses += [analysis_of((arm.folder, seed) for arm in arms for seed in arm.seeds)]
    return read_runs(directory, record)


def set_aside(folder: Path) -> Path:
    """Move a damaged run out of its study, so that it counts as pending and is not overwritten."""
    try:
        (aside := folder.parents[2] / "damaged").mkdir(exist_ok=True)
        return folder.rename(
            Path(tempfile.mkdtemp(prefix=f"{folder.parent.name}-", dir=aside), folder.name)
        )
    except OSError as error:
        raise EcorlError(f"cannot move {folder}: {error.strerror}") from error


def _as_found(arm: ArmRecord, directory: Path) -> ArmRecord:
    """What is known of runs from their folders' names alone."""
    arm = arm.model_copy(deep=True)
    for plugin in arm.plugins().values():
        plugin.sources = None
    numbers = (p.name.removeprefix("seed-") for p in directory.glob(f"runs/{arm.folder}/seed-*"))
    arm.seeds = sorted(map(int, filter(str.isdecimal, numbers)))
    arm.history = [
        "Earlier runs were found without their study.json. If their seeds were added in stages, "
        "by hand or with --max-seeds, the verdicts no longer allow for that."
    ]
    return arm


def _is_intact(path: Path) -> bool:
    with suppress(InputError):
        return bool(read_record(path, StudyRecord))
    return False


def _with_steps_of_runs(study: StudyRecord, directory: Path) -> StudyRecord:
    """`study` with the `steps` and `eval_every` that a finished run in `directory` shows."""
    for path in sorted(directory.glob("runs/*/*/curve.csv")):
        with suppress(InputError, ValueError, IndexError):
            steps = read_record(path.with_name("run.json"), RunRecord).steps
            every = int(path.read_bytes().splitlines()[2].partition(b",")[0])
            every = max(every, study.eval_every) if every == steps else every
            return study.model_copy(update={"steps": steps, "eval_every": every})
    return study

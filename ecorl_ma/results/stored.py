"""Reading a study directory. Nothing here unpickles or runs a plug-in."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from ecorl_ma.results.integrity import Damaged, check_files, damaged
from ecorl_ma.results.migration import upgraded
from ecorl_ma.results.records import FORMAT, AnyArm, ArmRecord, RunRecord, StudyRecord
from ecorl_ma.support.checksums import unsealed
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import user_path
from ecorl_ma.support.text import kept_as_text

if TYPE_CHECKING:
    import pandas as pd

Record = TypeVar("Record", bound=BaseModel)
STUDY_FILES = ("study.json", "study-copy.json")
"""The study's record, and the copy that stands in if it is lost."""


def read_record(path: Path, kind: type[Record]) -> Record:
    try:
        fields = unsealed(path.read_bytes(), FORMAT)
        if fields["format"] < FORMAT and kind is StudyRecord:
            fields = upgraded(fields, path.parent)
        if fields["format"] <= FORMAT:
            return kind.model_validate(fields)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(path, error) from error
    raise InputError(
        f"{path} has format {fields['format']}, and this ecorl-ma reads up to {FORMAT}: upgrade it"
    )


def run_folder(directory: Path, arm: AnyArm, seed: int) -> Path:
    return directory / "runs" / arm.folder / f"seed-{seed}"


@dataclass(frozen=True)
class EndedRun:
    """A run that has ended, whether it was trained here or imported."""

    arm: AnyArm
    record: RunRecord
    folder: Path

    def curve(self) -> "pd.DataFrame":
        """The learning curve: step, score and greedy_score at each validation."""
        return self._read("curve.csv")

    def _read(self, name: str, **options: Any) -> "pd.DataFrame":
        import pandas as pd  # slow to import, and a study starts without it

        try:
            return pd.read_csv(self.folder / name, **options)
        except (OSError, ValueError) as error:
            raise damaged(self.folder / name, error) from error


@dataclass(frozen=True)
class StoredRun(EndedRun):
    """A run that was trained here and has ended. Only a finished one has `curve` and the rest.

    Attributes:
        arm: The settings of the run's arm.
        record: Its seed, status, steps and totals.
        folder: The folder that holds its files.
    """

    arm: ArmRecord

    def lessons(self) -> "pd.DataFrame":
        """A row for each lesson.

        step (its first), steps, reward, solves, episodes, spawns, spawn_mean, spawn_max,
        probe_steps (so far), `set_<knob>` for each knob (a number, or a choice's name), and the
        teacher's note, which may be empty.
        """
        names = {f"set_{knob.name}": knob.check for knob in self.arm.knobs if knob.choices}
        converters = names | {"note": _as_written}
        lessons = self._read("lessons.csv", converters=converters, keep_default_na=False)
        return lessons if "note" in lessons else lessons.assign(note="")

    def suites(self) -> "pd.DataFrame":
        """The scores on test suites: step, suite and score at each validation."""
        names = {kept_as_text(name): name for name in self.arm.suites}
        converters = {"suite": lambda cell: names.get(cell, cell)}
        return self._read("suites.csv", converters=converters, keep_default_na=False)

    def levels(self) -> "pd.DataFrame | None":
        """A sample of the training levels: step, the task's features, and the level as JSON."""
        return self._read("levels.csv") if "levels.csv" in self.record.files else None

    def gallery(self) -> bytes | None:
        """A PNG of levels from each third of training, kept for an arm's first seed."""
        path = self.folder / "levels.png"
        return path.read_bytes() if path.exists() else None

    def visits(self) -> np.ndarray | None:
        """Visit counts in each quarter of training, as 4 × height × width; walls are -1."""
        return self._arrays("visits.safetensors").get("visits")

    def weights(self) -> dict[str, np.ndarray]:
        """The final student's weights; empty if it stored none."""
        return self._arrays("weights.safetensors")

    def clip(self) -> bytes | None:
        """A GIF of the final policy in validation, kept only for an arm's first seed."""
        path = self.folder / "clip.gif"
        return path.read_bytes() if path.exists() else None

    def _arrays(self, name: str) -> dict[str, np.ndarray]:
        path = self.folder / name
        try:
            return safetensors.numpy.load_file(path) if path.exists() else {}
        except safetensors.SafetensorError as error:
            raise damaged(path, error) from error


def _as_written(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and kept_as_text(cell[1:]) == cell else cell


def ended_run(arm: AnyArm, record: RunRecord, folder: Path) -> EndedRun:
    if isinstance(arm, ArmRecord):
        return StoredRun(arm, record, folder)
    return EndedRun(arm, record, folder)


@dataclass(frozen=True)
class StoredStudy:
    directory: Path
    record: StudyRecord
    runs: list[EndedRun] = field(default_factory=list)
    """The runs that have ended, by arm and then by seed; a study in progress lacks the rest."""
    damaged: dict[Path, Damaged] = field(default_factory=dict)
    """By their folders, the runs that are left out of `runs` because a file is damaged."""

    @property
    def trained_runs(self) -> list[StoredRun]:
        return [run for run in self.runs if isinstance(run, StoredRun)]


def read_study(directory: str | os.PathLike[str]) -> StoredStudy:
    """The study in `directory`, with every finished run's files checked."""
    directory = user_path(directory)
    study = read_runs(directory, read_study_record(directory))
    refuse_damaged(study)
    return study


def read_study_record(directory: Path) -> StudyRecord:
    original, copy = (directory / name for name in STUDY_FILES)
    try:
        if original.is_file():
            return read_record(original, StudyRecord)
        problem = InputError(f"{directory} is not a study: it has no study.json")
    except Damaged as error:
        problem = error
    with suppress(Damaged):
        if copy.is_file():
            return read_record(copy, StudyRecord)
    if any(directory.glob("runs/*/seed-*")):
        cause = problem if original.is_file() else f"{original} is missing"
        raise Damaged(f"{cause}; the study's command rebuilds it from the runs")
    raise problem


def read_runs(directory: Path, record: StudyRecord) -> StoredStudy:
    study = StoredStudy(directory, record)
    for arm in record.arms:
        for seed in arm.seeds:
            folder = run_folder(directory, arm, seed)
            try:
                if run := _read_run(folder, arm, seed, record):
                    study.runs.append(ended_run(arm, run, folder))
            except Damaged as error:
                study.damaged[folder] = error
            except InputError as error:
                # Caught rather than checked first: a running study may move a run at any moment.
                if not isinstance(error.__cause__, FileNotFoundError):
                    raise
    return study


def refuse_damaged(study: StoredStudy) -> None:
    for error in study.damaged.values():
        count = len(study.damaged)
        raise error if count == 1 else Damaged(f"{error} ({count} runs are damaged)")


def _read_run(folder: Path, arm: AnyArm, seed: int, study: StudyRecord) -> RunRecord | None:
    """None for a run that ended before `steps` was raised, and is still to be continued."""
    run = read_record(folder / "run.json", RunRecord)
    if run.seed != seed:
        raise damaged(folder / "run.json", f"it is of seed {run.seed}")
    if run.steps in study.earlier_steps:
        return None
    if run.status == "finished":
        check_files(folder, run, arm, study)
    return run

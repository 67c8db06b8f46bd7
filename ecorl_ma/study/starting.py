"""Runs that start from a stored student's weights."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ecorl_ma.registry import Plugin
from ecorl_ma.registry.fingerprint import fingerprint
from ecorl_ma.results.stored import StoredRun, read_study
from ecorl_ma.results.students import (
    StoredStudent,
    find_arm,
    finished_runs,
    rebuild,
    stored_student,
)
from ecorl_ma.support.errors import InputError, describe
from ecorl_ma.support.text import count


@dataclass(frozen=True)
class Start:
    """The stored runs that an arm's runs start from."""

    runs: Mapping[int, StoredRun]
    """By seed. Each run starts from the one with its own seed, unless they share one."""
    arrays: Mapping[int, Mapping[str, np.ndarray]]
    """Their weights, read at once, since their study may be continued while this one runs."""
    shared: StoredStudent | None = None
    objects: Sequence[Plugin] = ()
    """The tasks and students that their study was given as Python objects."""

    @property
    def first(self) -> StoredRun:
        return next(iter(self.runs.values()))

    @property
    def directory(self) -> Path:
        return self.first.folder.parents[2].resolve()

    @property
    def key(self) -> str:
        """Tells these students from others, and stays the same when their study gains seeds."""
        run = self.first
        code = [plugin.sources or {} for plugin in run.arm.plugins().values()]
        seed = run.record.seed if self.shared else None
        return fingerprint([run.arm.folder, code, run.arm.stages, run.record.steps, seed])

    @property
    def label(self) -> str:
        seed = f", seed {self.first.record.seed}" if self.shared else ""
        return f"from {self.first.arm.name.replace(' / ', ', ')}{seed}"

    @property
    def note(self) -> str:
        run = self.first
        which = "the stored student of its own seed"
        if self.shared:
            which = f"the same stored student, seed {run.record.seed}"
        return (
            f"Each run started from {which} in the arm {run.arm.name!r}. That had trained for "
            f"{count(run.record.steps, 'step')}, which are not counted here."
        )

    def student(self) -> Plugin:
        """The stored student with its options, for a study that names no other."""
        if self.shared:
            return self.shared.student_plugin
        return rebuild("student", self.first, self.objects)

    def labelled(self, student: Plugin) -> Plugin:
        return dataclasses.replace(student, label=f"{student.label} {self.label}")

    def weights(self, seed: int) -> dict[str, np.ndarray]:
        arrays = self.arrays[self.first.record.seed if self.shared else seed]
        return {name: array.copy() for name, array in arrays.items()}

    def check(self, task: Plugin, student: Any, seeds: list[int]) -> None:
        """Refuse a task, a newly built student or seeds that these weights cannot start."""
        arm = self.first.arm
        stored = {seed for seed, arrays in self.arrays.items() if arrays}
        if lacking := [] if self.shared and stored else sorted(set(seeds) - stored):
            raise InputError(
                f"the arm {arm.name!r} has no stored weights to start from for "
                f"{count(len(lacking), 'seed')} ({', '.join(map(str, lacking[:10]))})"
            )
        before = self.shared
        with suppress(InputError):  # a task that was a Python object leaves the check to weights
            before = before or stored_student(self.first, self.objects)
        if before:
            before.fitting(task)
        try:
            student.load_weights(task.build().take_statistics(self.weights(seeds[0])))
        except Exception as error:
            raise InputError(
                f"the student cannot start from {arm.name!r}, whose student was "
                f"{arm.student.label}: {describe(error)}"
            ) from error


def find_start(source: object, arm: str | None) -> Start | None:
    """`source` is a study's folder, its `Results`, or one stored student."""
    if source is None:
        if arm is not None:
            raise InputError("start_arm goes with start_from, which names the study")
        return None
    if isinstance(source, StoredStudent):
        seed = source.run.record.seed
        return Start({seed: source.run}, {seed: source.stored_weights}, source.unbuilt())
    if not isinstance(directory := getattr(source, "directory", source), str | os.PathLike):
        raise InputError(f"start_from={source!r} is not a study or a stored student")
    study = read_study(directory)
    names = [each.name for each in study.record.arms]
    if arm is None and len(names) > 1:
        raise InputError(
            f"{directory} has several arms: choose one with --start-arm ({', '.join(names[:10])})"
        )
    record = find_arm(study, names[0] if arm is None else arm)
    if not (runs := finished_runs(study, record)):
        raise InputError(f"the arm {record.name!r} of {directory} has no finished run")
    arrays = {seed: run.weights() for seed, run in runs.items()}
    return Start(runs, arrays, objects=getattr(source, "_objects", ()))

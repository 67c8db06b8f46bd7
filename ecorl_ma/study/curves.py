"""Storing imported curves as a study, which can then be joined like any other."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ecorl_ma.results.records import RunRecord, StudyRecord
from ecorl_ma.results.stored import StoredStudy, read_study, run_folder
from ecorl_ma.study import store
from ecorl_ma.support.errors import InputError

Curve = dict[int, float]
"""The score at each step."""


def write_curves(
    directory: Path, study: StudyRecord, curves: Mapping[str, Mapping[int, Curve]]
) -> StoredStudy:
    """Write each arm's curves, which are by its name and then by seed, up to the study's steps."""
    store.write_study(directory, study)
    for arm in study.arms:
        for seed, curve in curves[arm.name].items():
            run = RunRecord(seed=seed, status="finished", steps=study.steps)
            files = {"curve.csv": _curve_file(curve, study.steps)}
            store.write_run(run_folder(directory, arm, seed), run, files)
    return read_study(directory)


def cut(study: StoredStudy, steps: int, directory: Path) -> StoredStudy:
    """A copy in `directory` of an imported study, up to `steps`."""
    record = study.record.model_copy(update={"steps": steps}, deep=True)
    curves: dict[str, dict[int, Curve]] = {arm.name: {} for arm in record.arms}
    for run in study.runs:
        curve = run.curve()
        if curve["step"].min() > steps:
            raise InputError(
                f"{run.folder} has no score up to step {steps:,}, where the study ends"
            )
        curves[run.arm.name][run.record.seed] = dict(
            zip(curve["step"], curve["score"], strict=True)
        )
    for arm in record.arms:
        arm.notes.append(f"Curves were cut at step {steps:,}.")
    return write_curves(directory, record, curves)


def _curve_file(curve: Curve, end: int) -> bytes:
    """Up to `end`, where a longer curve without a row gets the value between its neighbours."""
    steps = sorted(curve)
    last = curve.get(end, float(np.interp(end, steps, [curve[step] for step in steps])))
    rows = [(step, curve[step]) for step in steps if step < end] + [(end, last)]
    return "".join(["step,score,greedy_score\n", *(f"{s},{v!r},\n" for s, v in rows)]).encode()

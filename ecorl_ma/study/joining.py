"""Copying stored studies into one."""

import dataclasses
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ecorl_ma.results.evaluations import read_evaluations, scores_folder, student_key
from ecorl_ma.results.stored import STUDY_FILES, StoredStudy, read_study, run_folder
from ecorl_ma.study import store
from ecorl_ma.study.continuing import set_earlier_runs_aside
from ecorl_ma.study.curves import cut
from ecorl_ma.study.merging import Merged, merge, no_study
from ecorl_ma.support.files import user_path, write_atomically
from ecorl_ma.support.text import count


def join(
    sources: Sequence[StoredStudy],
    out: str | os.PathLike[str],
    tell: Callable[[str], None] = lambda text: None,
    *,
    leading: bool = False,
) -> Path:
    """Copy the runs of `sources` into `out`, which may hold a study already.

    study.json is written first and each run.json last, so what a kill leaves is a study in
    progress, which the same call finishes. `leading` is as for `merge`.
    """
    out = user_path(out)
    with tempfile.TemporaryDirectory(prefix="ecorl-import-") as scratch:
        if not out.exists():  # refuse before the folder is made
            _merged(no_study(out), sources, Path(scratch), leading)
        with store.locked(out):
            held = any((out / name).exists() for name in STUDY_FILES)
            before = read_study(out) if held else no_study(out)
            study, folders = _merged(before, sources, Path(scratch), leading)
            store.write_study(out, study.record)
            set_earlier_runs_aside(out, study.record)
            for run in study.runs:
                store.copy_run(run.folder, run_folder(out, run.arm, run.record.seed))
            for source, homes in zip(sources, folders, strict=True):
                _copy_evaluations(source, homes, study)
    twice = sum(len(each.runs) for each in (before, *sources)) - len(study.runs)
    repeats = f"; {count(twice, 'repeated run')} counted once" if twice else ""
    tell(f"{out}: {count(len(study.record.arms), 'arm')}, {count(len(study.runs), 'run')}{repeats}")
    return out


def _merged(
    study: StoredStudy, sources: Sequence[StoredStudy], scratch: Path, leading: bool
) -> Merged:
    """Imported curves are cut at the steps of the shortest study."""
    steps = min(each.record.steps for each in (study, *sources) if each.record.arms)
    parts = []
    for place, source in enumerate(sources):
        if not source.record.trained and source.record.steps > steps:
            source = cut(source, steps, scratch / str(place))
        record = store.moved(source.record, source.directory, study.directory)
        parts.append(dataclasses.replace(source, record=record))
    if study.record.arms:
        return merge(study, parts, leading=leading)
    # The first is the study to which the others are added, so theirs is a further analysis.
    first = merge(study, parts[:1], leading=leading)
    rest = merge(first.study, parts[1:], leading=leading)
    return Merged(rest.study, first.folders + rest.folders)


def _copy_evaluations(source: StoredStudy, homes: dict[str, str], study: StoredStudy) -> None:
    """Each run brings the scores of its own student, and of the same student in another study."""
    kept = {(run.arm.folder, run.record.seed): run for run in study.trained_runs}
    for evaluation in read_evaluations(source):
        target = study.directory / "evaluations" / evaluation.folder.name
        if not (target / "evaluation.json").exists():
            content = (evaluation.folder / "evaluation.json").read_bytes()
            write_atomically(target / "evaluation.json", content)
        for run in source.trained_runs:
            ours = kept[homes[run.arm.folder], run.record.seed]
            scores = evaluation.ended.get((run.arm.name, run.record.seed))
            if scores and scores.student == student_key(ours):
                store.copy_run(scores_folder(evaluation.folder, run), scores_folder(target, ours))

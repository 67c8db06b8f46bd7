"""The scores that `ecorl evaluate` stored."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ecorl_ma.results.factors import unused
from ecorl_ma.results.integrity import Damaged
from ecorl_ma.results.migration import may_ignore_task
from ecorl_ma.results.records import EvaluationRecord, ScoresRecord
from ecorl_ma.results.stored import StoredRun, StoredStudy, read_record
from ecorl_ma.support.text import count

_COLUMNS = ("evaluation", "arm", "seed")


@dataclass(frozen=True)
class Evaluation:
    """One test of a study's students."""

    name: str
    """Its record's name, with a number if an earlier evaluation has that name too."""
    record: EvaluationRecord
    folder: Path
    ended: dict[tuple[str, int], ScoresRecord]
    """By arm and seed, the scores of the students that the study now holds."""
    arms: set[str]
    """The arms that it was asked of, each of which has a folder in its own."""
    outdated: bool = False
    """Whether scores of format 2 are left out, since they may not be on its task."""

    def mean(self, arm: str, seed: int) -> float:
        """A student's score, which in a sweep is the mean; NaN if it has none."""
        ended = self.ended.get((arm, seed))
        return float(np.mean(ended.scores)) if ended and ended.status == "finished" else math.nan

    def scores(self) -> pd.DataFrame:
        """A row for each student, and in a sweep for each shaping."""
        knobs = [f"set_{knob}" for knob in self.record.sweep]
        cells = list(itertools.product(*self.record.sweep.values()))
        rows = [
            (self.name, arm, seed, *cell, score)
            for (arm, seed), ended in self.ended.items()
            if ended.status == "finished"
            for cell, score in zip(cells, ended.scores, strict=True)
        ]
        return pd.DataFrame(rows, columns=[*_COLUMNS, *knobs, "score"])

    def troubles(self) -> list[str]:
        """Warnings about students that failed, or whose validation score changed on reloading."""
        sentences = [
            f"The scores that version 0.2.0 took on {self.record.name} are left out, since it may "
            f"have ignored that task's knob settings or layouts. Delete evaluations/"
            f"{self.folder.name}, and evaluate again."
        ] * self.outdated
        for field, what in (("error", "could not be scored"), ("mismatch", "may have changed")):
            found = [(*key, said) for key, e in self.ended.items() if (said := getattr(e, field))]
            if found:
                arm, seed, said = found[0]
                sentences.append(
                    f"On {self.name}, {count(len(found), 'student')} {what}. The first is "
                    f"{arm!r}, seed {seed}: {said}."
                )
        return sentences


def scores_folder(evaluation: Path, run: StoredRun) -> Path:
    return evaluation / run.arm.folder / run.folder.name


def student_key(run: StoredRun) -> str:
    """Changes when the run is continued, or is run again with another result."""
    return f"{run.record.steps} {run.record.files.get('weights.safetensors', '')}".strip()


def read_evaluations(study: StoredStudy) -> list[Evaluation]:
    """In the order in which they were first asked for."""
    paths = sorted(study.directory.glob("evaluations/*/evaluation.json"))
    try:
        records = {path.parent: read_record(path, EvaluationRecord) for path in paths}
    except Damaged as error:
        raise Damaged(f"{error}; delete that file, and run its ecorl evaluate again") from error
    found: list[Evaluation] = []
    for folder, record in sorted(records.items(), key=lambda item: item[1].place):
        scored = [(run, own) for run in study.trained_runs if (own := _read_scores(folder, run))]
        arms = {arm.name for arm in study.record.arms if (folder / arm.folder).is_dir()}
        old = [(run, own) for run, own in scored if own.format == 2 and own.scores]
        if outdated := bool(record.task and old and may_ignore_task(record.task, old)):
            scored = [(run, own) for run, own in scored if own.format > 2]
            arms = {run.arm.name for run, _ in scored}
        name = unused(record.name, [each.name for each in found if each.arms])
        ended = {(run.arm.name, run.record.seed): own for run, own in scored}
        found.append(Evaluation(name, record, folder, ended, arms, outdated))
    return found


def _read_scores(evaluation: Path, run: StoredRun) -> ScoresRecord | None:
    """The run's stored scores; None if missing, damaged or outdated, so they are redone."""
    path = scores_folder(evaluation, run) / "run.json"
    try:
        scores = read_record(path, ScoresRecord) if path.exists() else None
    except Damaged:
        return None
    current = scores and (scores.status == "failed" or scores.student == student_key(run))
    return scores if current and run.record.status == "finished" else None


def evaluation_scores(evaluations: Sequence[Evaluation]) -> pd.DataFrame:
    """evaluation, arm, seed, a `set_KNOB` for each knob that was swept, and score."""
    parts = [table for evaluation in evaluations if len(table := evaluation.scores())]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=list(_COLUMNS))
    return table.reindex(columns=[*table.columns.drop("score", errors="ignore"), "score"])

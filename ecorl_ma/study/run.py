"""A run in a study: what it is made from, and what is stored of it."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

import numpy as np
import safetensors.numpy

from ecorl_ma.core.task import Validation
from ecorl_ma.registry import Plugin
from ecorl_ma.results.records import FORMAT, RunRecord
from ecorl_ma.study.spec import Arm
from ecorl_ma.support.errors import PluginError
from ecorl_ma.support.text import kept_as_text
from ecorl_ma.training.clips import make_clip
from ecorl_ma.training.evaluation import CurvePoint
from ecorl_ma.training.gallery import gallery, level_rows
from ecorl_ma.training.logs import csv_line
from ecorl_ma.training.run import Run


@dataclass(frozen=True)
class RunSpec:
    arm: Arm
    seed: int
    steps: int
    eval_every: int
    validation: Validation
    clip: bool = False
    stages: Sequence[int] = ()
    """The smaller budgets that the run has first. All runs of a continued arm go through them."""
    weights: Mapping[str, np.ndarray] | None = None
    keep_checkpoint: bool = False
    libraries: Mapping[str, str] = field(default_factory=dict)
    """The version of each package that the study recorded for its env."""

    @property
    def title(self) -> str:
        return f"{self.arm.name}, seed {self.seed}"

    @property
    def plugins(self) -> list[Plugin]:
        return [self.arm.task, self.arm.teacher, self.arm.student]

    def check_libraries(self) -> None:
        """A cluster's worker may have others installed."""
        for name, wanted in self.libraries.items():
            if version(name) != wanted:
                raise PluginError(f"its worker has {name} {version(name)}, and the study {wanted}")

    def start(self) -> Run:
        arm = self.arm
        return Run(
            arm.task,
            arm.teacher,
            arm.student,
            self.seed,
            min([*self.stages, self.steps]),
            arm.worlds,
            eval_every=self.eval_every,
            validation=self.validation,
            suites=arm.suites,
            weights=self.weights,
            episodic=arm.episodic,
            reward=arm.reward,
            lesson_steps=arm.lesson_steps,
        )


def record_of(run: Run) -> RunRecord:
    return RunRecord(
        seed=run.seed,
        status="finished",
        steps=run.step,
        probe_steps=run.curriculum.probes.spent,
        seconds=round(run.seconds, 3),
        time_spent={part: round(seconds, 3) for part, seconds in run.time_spent.items()},
        reward_rate=run.lessons.total_reward / run.step,
        first_solve=run.curriculum.first_solve,
        visit_entropy=run.visits.entropy(),
        paced_by=run.paced_by,
    )


def files_of(run: Run, with_clip: bool = False) -> dict[str, bytes]:
    rows = [CurvePoint._fields, *run.curve]
    files = {"curve.csv": b"".join(map(csv_line, rows)), "lessons.csv": run.lessons.csv()}
    if (visits := run.visits.quarters()) is not None:
        files["visits.safetensors"] = _array_file({"visits": visits})
    if run.suites:
        files["suites.csv"] = _quoted_csv([("step", "suite", "score"), *run.suite_curve])
    task, levels = run.game.task, run.curriculum.levels.sample
    with run.students_turn():
        if levels:
            files["levels.csv"] = _quoted_csv(level_rows(task, levels))
            if with_clip and (png := gallery(task, levels, run.steps, run.game.reward)):
                files["levels.png"] = png
        if hasattr(run.student, "weights"):
            weights = {k: np.array(v, order="C") for k, v in run.student.weights().items()}
            for name, array in weights.items():
                if array.dtype.kind == "f" and np.isnan(array).any():
                    raise PluginError(f"its weights {name} have diverged to NaN")
            files["weights.safetensors"] = _array_file(weights | task.statistics())
        if with_clip and (clip := make_clip(task, run.student, run.validation, run.seed)):
            files["clip.gif"] = clip
    return files


def _quoted_csv(rows: Iterable[Iterable[object]]) -> bytes:
    text = io.StringIO()
    for row in rows:
        cells = list(map(kept_as_text, row))
        # Spreadsheets also split cells at semicolons.
        quoting: Any = csv.QUOTE_NONNUMERIC if ";" in repr(cells) else csv.QUOTE_MINIMAL
        csv.writer(text, lineterminator="\n", quoting=quoting).writerow(cells)
    return text.getvalue().encode()


def _array_file(arrays: dict[str, np.ndarray]) -> bytes:
    return safetensors.numpy.save(arrays, metadata={"ecorl_ma_format": str(FORMAT)})

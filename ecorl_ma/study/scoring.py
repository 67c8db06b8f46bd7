"""The job that scores one stored student."""

import itertools
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ecorl_ma.core.task import Validation
from ecorl_ma.registry import Plugin
from ecorl_ma.results.records import ScoresRecord
from ecorl_ma.results.students import StoredStudent
from ecorl_ma.support.errors import PluginError

PROGRESS_STEPS = 100
"""The steps of a scoring job's progress bar."""


@dataclass(frozen=True)
class ScoringSpec:
    title: str
    student: StoredStudent
    student_key: str
    task: Plugin | None
    """None for the student's own."""
    suites: Sequence[Any]
    """One, or in a sweep one for each shaping."""
    validation: Validation

    @property
    def seed(self) -> int:
        return self.student.run.record.seed

    @property
    def plugins(self) -> list[Plugin]:
        return [self.student.task_plugin, self.student.student_plugin, *filter(None, [self.task])]

    def work(self) -> Iterator[tuple[int, float] | ScoresRecord]:
        """The progress and the score after each suite, and at last the record."""
        started, scores = time.thread_time(), []
        student = self.student.unbuilt()  # so that a study's students are not all kept in memory
        for suite in self.suites:
            scores.append(student.score(suite, self.task, self.validation))
            if not math.isfinite(scores[-1]):
                raise PluginError(f"its score is {scores[-1]}")
            yield PROGRESS_STEPS * len(scores) // len(self.suites), scores[-1]
        yield ScoresRecord(
            seed=self.seed,
            status="finished",
            student=self.student_key,
            scores=scores,
            mismatch=student.mismatch(),
            seconds=round(time.thread_time() - started, 3),
        )


def shapings_of(sweep: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """Every combination, with the last knob changing fastest."""
    return [dict(zip(sweep, cell, strict=True)) for cell in itertools.product(*sweep.values())]

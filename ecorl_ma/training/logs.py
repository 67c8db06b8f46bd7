"""A run's logs: each lesson, a sample of the levels, and where the student has been."""

import csv
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from ecorl_ma.core.knobs import Knob
from ecorl_ma.core.levels import Level
from ecorl_ma.core.teacher import LessonStats
from ecorl_ma.support.text import printable, text_cell

_LESSON_COLUMNS = ("step", "steps", "reward", "solves", "episodes")
_SPAWN_COLUMNS = ("spawns", "spawn_mean", "spawn_max")
_LONGEST_NOTE = 300
_STAGES = 4
_LEVELS_KEPT = 300

Point = tuple[int, dict[str, float]]
"""A step, and named values at that step."""


def csv_line(cells: Iterable[object]) -> bytes:
    texts = [f"{cell:.10g}" if isinstance(cell, float) else str(cell) for cell in cells]
    return f"{','.join(texts)}\n".encode()


class LessonLog:
    """Kept as CSV text, some 40 bytes a lesson and its note, so that a long life stays small."""

    def __init__(self, knobs: Mapping[str, Knob]) -> None:
        self._knobs = knobs
        set_knobs = [f"set_{name}" for name in knobs]
        header = [*_LESSON_COLUMNS, *_SPAWN_COLUMNS, "probe_steps", *set_knobs, "note"]
        self._text = bytearray(csv_line(header))
        self.total_reward = 0.0

    def add(self, step: int, lesson: LessonStats, probe_steps: int, note: str) -> None:
        self.total_reward += lesson.reward
        counts = (step, lesson.steps, lesson.reward, lesson.solves, lesson.episodes)
        values = [lesson.shaping[name] for name in self._knobs]  # a user's world may reorder them
        settings = [text_cell(v) if isinstance(v, str) else v for v in values]
        if note:
            note = text_cell((note if note.isprintable() else printable(note))[:_LONGEST_NOTE])
        self._text += csv_line([*counts, *lesson.spawns, probe_steps, *settings, note])

    def csv(self) -> bytes:
        return bytes(self._text)

    def points_after(self, offset: int) -> tuple[list[Point], int]:
        """The lessons past the first `offset` bytes, and the offset for the next call."""
        first_row = self._text.index(b"\n") + 1
        header = self._text[: first_row - 1].decode().split(",")
        points = []
        for row in csv.DictReader(
            self._text[max(offset, first_row) :].decode().split("\n"), header
        ):
            values = {}
            for name, knob in self._knobs.items():
                values[f"knobs/{name}"] = number = float(knob.number(row[f"set_{name}"]))
                for place, choice in enumerate(knob.choices):
                    values[f"knobs/{name}/{choice}"] = float(place == number)
            values["training/reward_per_step"] = float(row["reward"]) / int(row["steps"])
            values["training/solves"] = float(row["solves"])
            points.append((int(row["step"]), values))
        return points, len(self._text)


class LevelLog:
    """A sample of the training levels: the first that began in each 300th of the budget."""

    def __init__(self, budget: int | None) -> None:
        self._budget, self._last_part = budget, -1
        self._noted: list[tuple[int, Level]] = []

    @property
    def sample(self) -> list[tuple[int, Level]]:
        """Without a level that was laid out at the very end, and never played."""
        return [(step, level) for step, level in self._noted if step != self._budget]

    def note(self, step: int, level: Level | None) -> None:
        if level and self._budget and step <= self._budget:
            part = step * _LEVELS_KEPT // self._budget
            if part > self._last_part:
                self._last_part = part
                self._noted.append((step, level))

    def extend(self, budget: int) -> None:
        """Thin the sample out for a larger budget."""
        noted, self._noted, self._budget, self._last_part = self._noted, [], budget, -1
        for step, level in noted:
            self.note(step, level)


class VisitLog:
    """The world's visit counts at the first lesson's end in or after each quarter of the life."""

    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._totals: list[np.ndarray] = []
        self._steps: list[int] = []

    def update(self, step: int, count_visits: Callable[[], np.ndarray | None]) -> None:
        due = step * _STAGES // self._budget - len(self._totals)
        if due > 0 and (visits := count_visits()) is not None:
            self._totals += [visits.copy()] * due
            self._steps += [step] * due

    def extend(self, budget: int, step: int) -> None:
        """For a larger budget. A quarter that ended by `step` takes the nearest counts we have."""
        passed = range(1, 1 + step * _STAGES // budget) if self._totals else ()
        ends = [quarter * budget / _STAGES for quarter in passed]
        kept = [int(np.abs(np.subtract(self._steps, end)).argmin()) for end in ends]
        self._totals, self._steps = [self._totals[i] for i in kept], [self._steps[i] for i in kept]
        self._budget = budget

    def quarters(self) -> np.ndarray | None:
        if not self._totals:
            return None
        return np.where(self._totals[-1] < 0, -1, np.diff(self._totals, axis=0, prepend=0))

    def entropy(self) -> float | None:
        if not self._totals:
            return None
        counts = self._totals[-1][self._totals[-1] > 0]
        shares = counts / counts.sum()
        return float(-(shares * np.log2(shares)).sum())

import bisect
import itertools
import math
import re
from collections.abc import Mapping
from statistics import fmean
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from ecorl_ma import Context, InputError, Knob, LessonReport, Shaping
from ecorl_ma.options import FileOption, InputFile, Row, checked, read_table, unknown
from ecorl_ma.plugins import check_shaping
from ecorl_ma.support.tables import MissingColumn
from teachers.conditions import Condition, Recent

MAX_ROWS = 100_000
TRAINING_PER_PROBE_STEP = 2

_NOT_KNOBS = ("step", "note", "notes", "comment", "decided_by")
_SAW_VALIDATION = (
    "a person chose this schedule while seeing validation scores, which no program teacher sees, "
    "so its scores may be optimistic if they are on the same levels."
)


class End(NamedTuple):
    """What ends a row, other than the step of a later one."""

    min_steps: int
    until: Condition | None


class Schedule:
    """Follows the rows of a CSV file, which has a column for each knob, and `step` or `until`.

    A row begins at its `step`, or as soon as the row above has lasted its `min_steps` and met its
    `until`: a condition such as `success >= 0.8`, `return > 5` or `info.KEY < 2`. A knob's cell
    holds a number or a choice's name; an empty cell means the knob's default.

    If a `decided_by` cell begins with "person", as in the files that `ecorl teach` writes, the
    report warns that the schedule's author saw validation scores.

    Args:
        file: The CSV file, of at most 100,000 rows.
        episodes: A condition is on the mean of at least this many of the row's latest episodes. A
            life has none, so there the student plays this many in a probe.
    """

    _ends: dict[int, End] | None = None
    _begun = 0
    """The number of the row in force, counting from 1."""
    _ended_steps = 0

    @checked
    def __init__(
        self, *, file: FileOption, episodes: Annotated[int, Field(ge=1, le=10_000)] = 20
    ) -> None:
        self.episodes = episodes
        self._rows = _read(InputFile.read(file))
        self._steps = _latest_starts(self._rows)
        authors = (row.cells.get("decided_by", "").lower() for row in self._rows)
        by_person = any(re.match(r"person\b", author) for author in authors)
        self.report_notes = [_SAW_VALIDATION] if by_person else []

    def decide(self, report: LessonReport) -> Shaping:
        if self._ends is None:
            self._ends = _ends(self._rows, report.knobs)
        if report.episodes and not self._ended_steps:  # rather than fail many rows later
            self.check_info(report.episodes[0].info)
        self._ended_steps += sum(episode.steps for episode in report.episodes)
        due, end = bisect.bisect_right(self._steps, report.step), self._ends.get(self._begun)
        if end and due > self._begun:
            report.note(f"row {self._begun} ended: the step of row {due} has come")
        elif end:
            ended, why = self._judge(end, report)
            report.note(f"row {self._begun} {'ended' if ended else 'held'}: {why}")
            due = self._begun + ended
        if due > self._begun:
            self._begun, self._since, self._recent = due, report.step, Recent()
        in_file = 0 < self._begun <= len(self._rows)
        return _shaping(self._rows[self._begun - 1], report.knobs) if in_file else {}

    def check(self, context: Context) -> None:
        shapings = [_shaping(row, context.knobs) for row in self._rows]
        if not any(shapings):
            raise self._rows[0].error(f"no row sets any of the knobs {', '.join(context.knobs)}")
        self._ends = _ends(self._rows, context.knobs)

    def check_info(self, info: Mapping[str, Any]) -> None:
        for _, until in (self._ends or {}).values():
            if until and until.measure.startswith("info."):
                until.in_info(info)

    def _judge(self, end: End, report: LessonReport) -> tuple[bool, str]:
        """Whether the row in force has ended, and why."""
        (least, until), lasted = end, report.step - self._since
        asked = {name: knob.default for name, knob in report.knobs.items()} | report.shaping
        for episode in report.episodes:
            if until and episode.level.shaping == asked:  # and not begun under an earlier row
                self._recent.add(until.value(episode), episode.steps)
        if lasted < least or not until:
            return lasted >= least, f"it has had {lasted} steps, and needs {least}"
        if report.episodic:
            mean = self._recent.mean(self.episodes, under_way=report.step - self._ended_steps)
        elif report.probe.spent * TRAINING_PER_PROBE_STEP <= report.step:
            levels = [report.draw_level() for _ in range(self.episodes)]
            mean = fmean(map(until.value, report.probe_levels(levels)))
        else:
            return False, "the next probe waits for more training"
        if mean is None:
            return False, "too few of its episodes have ended"
        return until.holds(mean), f"it lasts until {until}, and the mean is {mean:.4g}"


def _read(file: InputFile) -> list[Row]:
    for required in ("step", "until"):
        try:
            return read_table(file, [required], text=["decided_by", "until"], max_rows=MAX_ROWS)
        except MissingColumn:
            continue
    raise InputError(f"{file} has no header row with a column named step or until")


def _latest_starts(rows: list[Row]) -> list[float]:
    """For each row, the step by which it has begun: its own, or else that of a row below."""
    steps: list[float] = []
    least = 0
    for row in rows:
        step = math.inf if steps else 0
        if row.cells.get("step") and (step := int(row.number("step", whole=True))) < least:
            raise row.error(f"steps must rise, so step {step} should be at least {least}")
        least = least if step == math.inf else int(step) + 1
        steps.append(step)
    return list(itertools.accumulate(reversed(steps), min))[::-1]


def _ends(rows: list[Row], knobs: Mapping[str, Knob]) -> dict[int, End]:
    """By the row's number. A column that has a knob's name is that knob's."""
    ends: dict[int, End] = {}
    columns = set(End._fields) - {name.lower() for name in knobs}
    for number, row in enumerate(rows, 1):
        if not (row.cells.get("step") or number == 1 or number - 1 in ends):
            raise row.error("it never begins: give it a step, or the row above an until")
        if filled := {column for column in columns if row.cells.get(column)}:
            least = int(row.number("min_steps", whole=True)) if "min_steps" in filled else 0
            if least < 0:
                raise row.error(f"min_steps {least} is below 0")
            ends[number] = End(least, Condition.read(row) if "until" in filled else None)
    return ends


def _shaping(row: Row, knobs: Mapping[str, Knob]) -> Shaping:
    # Column names are read in lower case, and a knob's name may not be.
    names = {name.lower(): name for name in knobs}
    shaping: Shaping = {}
    for column, cell in row.cells.items():
        if not cell or column in _NOT_KNOBS or (column in End._fields and column not in names):
            continue
        name = names.get(column, column)
        if name in knobs and knobs[name].choices:
            shaping[name] = cell
        elif cell[0].isalpha():
            raise row.error(f"{column} {cell!r} is not a number; remarks go in a column named note")
        elif name not in knobs:
            raise row.error(unknown("column", name, [*knobs, "step", *End._fields, "note"]))
        else:
            shaping[name] = row.number(column)
    try:
        check_shaping(shaping, knobs)
    except InputError as error:
        raise row.error(error) from error
    return shaping

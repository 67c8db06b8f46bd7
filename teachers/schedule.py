import bisect
import re
from collections.abc import Mapping

from ecorl_ma import Context, InputError, Knob, LessonReport, Shaping
from ecorl_ma.options import FileOption, InputFile, checked, read_table
from ecorl_ma.plugins import check_shaping
from ecorl_ma.support.cells import Row

MAX_ROWS = 100_000

_NOT_KNOBS = ("step", "note", "notes", "comment", "decided_by")
_SAW_VALIDATION = (
    "a person chose this schedule while seeing validation scores, which no program teacher sees, "
    "so its scores may be optimistic."
)


class Schedule:
    """Follows a schedule from a CSV file with a `step` column and a column for each knob.

    A row applies from the first lesson that begins at or after its step, until the next row. A cell
    holds a number or a choice's name; an empty cell means the knob's default.

    If a `decided_by` cell begins with "person", as in the files that `ecorl teach` writes, the
    report warns that the schedule's author saw validation scores.

    Args:
        file: The CSV file, of at most 100,000 rows.
    """

    @checked
    def __init__(self, *, file: FileOption) -> None:
        self._rows = read_table(
            InputFile.read(file), ["step"], text=["decided_by"], max_rows=MAX_ROWS
        )
        self._steps: list[int] = []
        for row in self._rows:
            step = int(row.number("step", whole=True))
            least = self._steps[-1] + 1 if self._steps else 0
            if step < least:
                raise row.error(f"steps must rise, so step {step} should be at least {least}")
            self._steps.append(step)
        authors = (row.cells.get("decided_by", "").lower() for row in self._rows)
        by_person = any(re.match(r"person\b", author) for author in authors)
        self.report_notes = [_SAW_VALIDATION] if by_person else []

    def decide(self, report: LessonReport) -> Shaping:
        begun = bisect.bisect_right(self._steps, report.step)
        return _shaping(self._rows[begun - 1], report.knobs) if begun else {}

    def check(self, context: Context) -> None:
        shapings = [_shaping(row, context.knobs) for row in self._rows]
        if not any(shapings):
            raise self._rows[0].error(f"no row sets any of the knobs {', '.join(context.knobs)}")


def _shaping(row: Row, knobs: Mapping[str, Knob]) -> Shaping:
    # Column names are read in lower case, and a knob's name may not be.
    names = {name.lower(): name for name in knobs}
    shaping: Shaping = {}
    for column, cell in row.cells.items():
        if not cell or column in _NOT_KNOBS:
            continue
        name = names.get(column, column)
        if name in knobs and knobs[name].choices:
            shaping[name] = cell
        elif cell[0].isalpha():
            raise row.error(f"{column} {cell!r} is not a number; remarks go in a column named note")
        else:
            shaping[name] = row.number(column)
    try:
        check_shaping(shaping, knobs)
    except InputError as error:
        raise row.error(error) from error
    return shaping

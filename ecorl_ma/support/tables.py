"""Reads users' CSV tables. It never silently drops or reinterprets a row."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from ecorl_ma.support.cells import Row, has_decimal_comma
from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import InputFile

MAX_ROWS = 500_000
MAX_COLUMNS = 1000
NOTE_COLUMNS = ("note", "notes", "comment")
GAPS = ("", "NA")
"""How pandas and R write a cell that has no value."""

_MAX_TITLE_LINES = 1000
_DELIMITERS = ",;\t"
_ROW_NUMBER_COLUMNS = ("", "#", "unnamed:_0")  # as pandas, R and spreadsheets head them
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)? ?%?")
_SPLIT_NUMBER = re.compile(r"(^|,)[-+−]?\d+,(\d+ ?%?|\d{3}\.\d+)(,|$)")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|#+)")
_END = "\x03end of the table"


class MissingColumn(InputError):
    """A table lacks a column that it must have."""


class _Line(NamedTuple):
    number: int
    cells: list[str]


def read_table(
    file: InputFile,
    required: Sequence[str],
    *,
    text: Collection[str] = (),
    ignore_others: bool = False,
    max_rows: int = MAX_ROWS,
) -> list[Row]:
    """Read a CSV table that is separated by commas, semicolons or tabs.

    Title lines, blank rows, `#` comments, repeated headers and a leading column of row numbers
    are skipped. Column names come back in lower case with underscores.

    Args:
        file: The table.
        required: Columns that it must have. The header is the first line that names them all.
        text: The columns that hold names, not numbers.
        ignore_others: Whether the caller reads only the required columns, so that the others
            are notes.
        max_rows: A longer table is refused before any row is checked.

    Returns:
        The rows below the header; at least one.

    Raises:
        InputError: If the table is malformed or ambiguous. It names the line and the cause.
    """
    content = _content(file)
    delimiter, position = _find_header(file, content, required)
    lines = _lines(file, content, delimiter)
    above = list(itertools.islice(lines, position + 1))
    below = list(itertools.islice(lines, max_rows + 1))
    if len(below) > max_rows:
        raise InputError(f"{file} is over the limit of {max_rows:,} rows")
    table = _Table(file, _names(above.pop().cells), delimiter, required, text, ignore_others)
    return table.rows(above, below)


def headings(file: InputFile, required: Sequence[str] = ()) -> dict[str, str]:
    """The header that `read_table` would find: each column's name, and how the file spells it."""
    content = _content(file)
    delimiter, position = _find_header(file, content, required)
    _, cells = next(itertools.islice(_lines(file, content, delimiter), position, None))
    pairs = zip(_names(cells), cells, strict=False)
    return {name: " ".join(cell.split()) for name, cell in pairs if name not in _ROW_NUMBER_COLUMNS}


def column_name(heading: str) -> str:
    """The name under which `read_table` gives a column."""
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def _content(file: InputFile) -> str:
    return _INVISIBLE.sub("", unicodedata.normalize("NFC", file.text()))


def _lines(file: InputFile, content: str, delimiter: str) -> Iterator[_Line]:
    """The lines that are neither blank nor a Markdown code fence."""
    # A quote that is never closed swallows the rest of the file, and this last line with it.
    stream = io.StringIO(f"{content}\n{_END}", newline=None)
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)) and cells != [_END] and not cells[0].startswith("```"):
                yield _Line(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{file}, line {number}: {error}; is a quote not closed?") from error


def _names(cells: list[str]) -> list[str]:
    """A line read as a header, which NumPy writes as a comment."""
    names = list(map(column_name, cells[: MAX_COLUMNS + 1]))
    return [names[0].lstrip("#_") or names[0], *names[1:]] if names[0][:1] == "#" else names


def _find_header(file: InputFile, content: str, required: Sequence[str]) -> tuple[str, int]:
    """The delimiter, and how many lines are above the header. A `#` line is the last resort."""
    missing = list(required)
    for commented, delimiter in itertools.product((False, True), _DELIMITERS):
        lines = itertools.islice(_lines(file, content, delimiter), _MAX_TITLE_LINES)
        for position, (_, cells) in enumerate(lines):
            if cells[0].startswith("#") == commented:
                names = _names(cells)
                missing = min(missing, [name for name in required if name not in names], key=len)
                if not missing:
                    return delimiter, position
    if len(missing) < len(required):
        raise MissingColumn(f"{file} has no column named {' or '.join(missing)}")
    wanted = f" with the columns {', '.join(required)}" * bool(required)
    raise MissingColumn(f"{file} has no header row{wanted}")


class _Table:
    """A header, and the rules that tell the rows under it from other lines."""

    def __init__(
        self,
        file: InputFile,
        header: list[str],
        delimiter: str,
        required: Sequence[str],
        text: Collection[str],
        ignore_others: bool,
    ) -> None:
        for name, times in Counter(filter(None, header)).items():
            if times > 1:
                raise InputError(f"{file} has two columns named {name}")
        if any(header[MAX_COLUMNS:]):
            raise InputError(f"{file} is over the limit of {MAX_COLUMNS:,} columns")
        self.file, self.delimiter, self.ignore_others = str(file), delimiter, ignore_others
        self.header = header[: max(i for i, name in enumerate(header) if name) + 1]
        self.required = [header.index(name) for name in required]
        others = [i for i, name in enumerate(header) if name and name not in required]
        self.notes = [i for i in others if ignore_others or header[i] in (*NOTE_COLUMNS, *text)]
        self.numeric = {i for i in self.required + others if header[i] not in text} - {*self.notes}

    def rows(self, above: list[_Line], below: list[_Line]) -> list[Row]:
        widths = {len(cells) for _, cells in below if not cells[0].startswith("#")}
        lines = self._without_comments([self._tidied(line) for line in below])
        if not lines:
            raise InputError(f"{self.file} has no rows below its header")
        self._check_titles(above)
        self._check_split_numbers(lines, even=widths == {len(self.header)})
        commas = self.delimiter == ";" or any(
            has_decimal_comma(cells[i]) for _, cells in lines for i in self.numeric
        )
        first = int(self._has_row_numbers(lines))
        named = [(i, name) for i, name in enumerate(self.header) if name and i >= first]
        rows = []
        for line in lines:
            cells = {name: line.cells[i] for i, name in named}
            if sum(map(bool, line.cells[first:])) > sum(map(bool, cells.values())):
                leading = line.cells[0] and not (first or self.header[0])
                advice = "name it # if it numbers the rows" if leading else "an unquoted comma?"
                raise self._error(line, f"there is a value in a column with no name ({advice})")
            rows.append(Row(f"{self.file}, line {line.number}", cells, commas))
        return rows

    def _error(self, line: _Line, message: str) -> InputError:
        return InputError(f"{self.file}, line {line.number}: {message}")

    def _tidied(self, line: _Line) -> _Line:
        """With a cell for each column, and each run of white space as one plain space."""
        for cell in line.cells:
            if "\n" in cell and (cell.endswith(_END) or self._holds_a_row(cell)):
                raise self._error(line, "a quote is not closed, so it takes in the next rows")
        line.cells[:] = [" ".join(cell.split()) for cell in line.cells]
        line.cells.extend([""] * (len(self.header) - len(line.cells)))
        return line

    def _holds_a_row(self, cell: str) -> bool:
        """Two stray quotes, such as ditto marks, make one cell of the rows between them."""
        later = (part.split(self.delimiter) for part in cell.split("\n")[1:])
        return any(len(cells) > 1 and self._looks_like_a_row(cells) for cells in later)

    def _is_full(self, cells: list[str]) -> bool:
        return all(i < len(cells) and cells[i].strip() for i in self.required)

    def _looks_like_a_row(self, cells: list[str]) -> bool:
        numbers = (cells[i].strip() for i in self.required if i in self.numeric)
        return self._is_full(cells) and any(map(_NUMBER.fullmatch, numbers))

    def _is_header(self, cells: list[str]) -> bool:
        last = max(self.required)  # one cell rules out nearly every row, and quickly
        if cells[last][-1:].lower() != self.header[last][-1]:
            return False
        return _names(cells)[: len(self.header)] == self.header

    def _without_comments(self, lines: list[_Line]) -> list[_Line]:
        """A `#` may begin a comment, a row that was commented out, or a name such as `#1`."""
        lines = [line for line in lines if not self._is_header(line.cells)]
        if not any(cells[0].startswith("#") for _, cells in lines):
            return lines
        firsts = {cells[0] for _, cells in lines if not cells[0].startswith("#")}
        numbered = any(firsts) and all(map(_NUMBER.fullmatch, filter(None, firsts)))
        holds_names = self.header[0] not in _ROW_NUMBER_COLUMNS and 0 not in self.numeric
        elsewhere = {cell for _, cells in lines for cell in cells[1:]}

        def is_row(line: _Line) -> bool:
            first, *rest = line.cells
            if not first.startswith("#"):
                return True
            if any(rest) and _SPREADSHEET_ERROR.fullmatch(first):
                return True
            if not holds_names or not any(rest):
                return False
            if first in elsewhere and first != "#":
                return True
            is_prose = first.startswith("# ") and not self._looks_like_a_row(line.cells)
            if is_prose or not self._is_full(line.cells) or first.lstrip("# ") in firsts:
                return False
            if re.match(r"#\d", first) and not numbered:
                return True
            raise self._error(
                line,
                f"{first[:40]!r} may begin a comment or a row: delete the line, or take out the #",
            )

        return list(filter(is_row, lines))

    def _has_row_numbers(self, lines: list[_Line]) -> bool:
        numbers = {cells[0] for _, cells in lines}
        if self.header[0] not in _ROW_NUMBER_COLUMNS or not all(map(str.isdecimal, numbers)):
            return False
        # A filtered table keeps its old numbers. Where other columns are ignored, so is this one.
        return bool(self.header[0] or numbers & {"0", "1"} or self.ignore_others)

    def _check_titles(self, above: list[_Line]) -> None:
        """Sorting a sheet with its header leaves rows above it."""
        for line in above:
            cells = [cell.strip() for cell in line.cells]
            may_be_a_row = not cells[0].startswith("#") and sum(map(bool, cells)) > 1
            if may_be_a_row and self._looks_like_a_row(cells):
                raise self._error(line, "this row is above the header: move it, or begin it with #")

    def _check_split_numbers(self, lines: list[_Line], even: bool) -> None:
        """An unquoted decimal comma pushes the rest of its row one column on, into the notes.

        If the rows are `even`, each with a cell for every column, several numbers may have gaps.
        """
        for i in self.notes if self.delimiter == "," else ():
            numbers = [line for line in lines if _NUMBER.fullmatch(line.cells[i])]
            gaps = sum(line.cells[i] in GAPS for line in lines) if even and numbers[1:] else 0
            if len(numbers) + gaps == len(lines) and self.header[i] not in NOTE_COLUMNS:
                continue  # a column of numbers, such as an id
            for line in numbers:
                read = line.cells[min(self.numeric, default=i) : i + 1]
                if i - 1 in self.numeric and _SPLIT_NUMBER.search(",".join(read)):
                    raise self._error(
                        line,
                        f"the number {line.cells[i]} in {self.header[i]} may come from an unquoted "
                        "comma: write decimals with a point, and notes with a word",
                    )

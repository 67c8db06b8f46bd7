"""Mazes from a text file."""

import itertools
import re
from collections.abc import Iterable

from ecorl_ma.support.errors import InputError
from ecorl_ma.support.files import InputFile
from ecorl_ma.worlds.maze.batch import shortest_path

MAX_SIZE = 255
_LEGEND = "use # for a wall, . for floor, S for the start and G for the goal"

Line = tuple[int, str]
"""A line's number and its text."""


def read_plans(file: InputFile) -> list[str]:
    """The file's mazes. Blank lines part them, and a line that begins with ; is a comment."""
    lines = enumerate((line.strip() for line in file.text().splitlines()), start=1)
    blocks = (block for filled, block in itertools.groupby(lines, lambda x: x[1] != "") if filled)
    plans = [_plan(file, maze) for block in blocks for maze in _mazes(file, block)]
    if not plans:
        raise InputError(f"{file} holds no maze: {_LEGEND}")
    return plans


def _mazes(file: InputFile, block: Iterable[Line]) -> list[list[Line]]:
    """A comment between two rows parts two mazes or lies inside one: their S and G tell which."""
    runs = itertools.groupby(block, lambda line: line[1].startswith(";"))
    pieces = [list(rows) for is_comment, rows in runs if not is_comment]
    marks = [sorted(re.findall("[SG]", "".join(row for _, row in p).upper())) for p in pieces]
    if len(pieces) < 2 or all(each == ["G", "S"] for each in marks):
        return pieces
    if sorted(itertools.chain(*marks)) == ["G", "S"] and ["G", "S"] not in marks:
        return [list(itertools.chain(*pieces))]
    raise InputError(
        f"{file}, line {pieces[1][0][0] - 1}: this comment may lie inside one maze or between two: "
        "move it above the maze, or add a blank line"
    )


def _plan(file: InputFile, lines: list[Line]) -> str:
    first, width = lines[0][0], len(lines[0][1])
    for number, row in lines:
        if stray := re.search(r"[^#.SGsg]", row):
            raise InputError(f"{file}, line {number}: {stray[0]!r} is not a tile; {_LEGEND}")
        if len(row) != width:
            raise InputError(
                f"{file}, line {number}: the row has {len(row)} tiles, but line {first} has {width}"
            )
    rows = _without_border([row.upper() for _, row in lines])
    plan = "\n".join(rows)
    if fault := _fault(plan, rows):
        raise InputError(f"{file}, line {first}: this maze {fault}")
    return plan


def _without_border(rows: list[str]) -> list[str]:
    """All beyond a layout is wall, so a border that is drawn adds nothing."""
    edge = rows[0] + rows[-1] + "".join(row[0] + row[-1] for row in rows)
    if set(edge) == {"#"} and min(len(rows), len(rows[0])) > 2:
        return [row[1:-1] for row in rows[1:-1]]
    return rows


def _fault(plan: str, rows: list[str]) -> str | None:
    if max(len(rows), len(rows[0])) > MAX_SIZE:
        return f"is more than {MAX_SIZE} tiles across"
    for mark in "SG":
        if plan.count(mark) > 1:
            return f"has {plan.count(mark)} of {mark}: put a blank line between two mazes"
    marked = "".join(mark for mark in "SG" if mark in plan)
    if marked == "SG":
        return None if shortest_path(plan) else "has no way from S to G"
    # What is not marked is placed at random, so some choice of it must be solvable.
    beside = f"[{marked or '.'}]\\.|\\.[{marked or '.'}]"
    columns = "\n".join(map("".join, zip(*rows, strict=True)))
    if not re.search(beside, f"{plan}\n{columns}"):
        return "has no room for a start and a goal with a way between them"
    return None

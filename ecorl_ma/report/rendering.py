"""Rendering a `Table`: in the terminal, as Markdown and as LaTeX. `parts.html` does the page's."""

import itertools
import re
from collections.abc import Iterable
from typing import Literal

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from ecorl_ma.report.latex import latex
from ecorl_ma.report.table import SIDES, Cell, Table
from ecorl_ma.support.errors import unknown
from ecorl_ma.support.text import printable

_ARROWS = {"higher": "▲", "lower": "▼", "undecided": ""}
_ASCII_ARROWS = {"higher": "^", "lower": "v", "undecided": ""}
_MARK_STYLES = {"higher": "bold green", "lower": "bold red", "undecided": "dim"}
_LEAST_NAME_WIDTH = 12
_GAP = 2
_SPACE_OUTSIDE_BRACKETS = re.compile(r" (?![^[]*\])")


def table_text(table: Table, format: Literal["markdown", "latex"] = "markdown") -> str:
    """A table and its caption as source text.

    Args:
        table: The table.
        format: "markdown", or "latex" for floats that need the package booktabs.
    """
    formats = {"markdown": _markdown, "latex": latex}
    if format not in formats:
        raise unknown("format", format, formats)
    return formats[format](table)


def print_table(table: Table, console: Console | None = None) -> None:
    """Print a table and its caption. Cells break over lines as far as the width demands.

    Args:
        table: The table.
        console: A Rich console; by default the standard output.
    """
    table, console = table.plain(), console or Console()
    ascii_only = console.options.ascii_only
    arrows = (_ASCII_ARROWS if ascii_only else _ARROWS) if table.arrows else {}
    headings = list(map(printable, table.header))
    # The column with the longest names takes the room that the others leave.
    lengths = [
        max(cell_len(printable(c.value)) for c in cells) for cells in zip(*table.rows, strict=True)
    ]
    names = lengths.index(max(lengths)) if max(lengths) > _LEAST_NAME_WIDTH else 0
    longest = max(lengths[names], cell_len(headings[names]))
    # Each cell on one line if it fits, or else broken by part, or else by number.
    for between, within in ((" ", " "), ("\n", " "), ("\n", "\n ")):
        rows = [
            [_text(c, " " if i == names else between, within, arrows) for i, c in enumerate(row)]
            for row in table.rows
        ]
        header = [Text(heading.replace(" ", between)) for heading in headings]
        widths = [
            max(console.measure(text).maximum for text in column)
            for column in zip(header, *rows, strict=True)
        ]
        room = console.width - sum(widths) + widths[names] - _GAP * (len(widths) - 1)
        if room >= (longest if between == " " else min(longest, _LEAST_NAME_WIDTH)):
            break
    widths[names] = min(longest, max(room, _LEAST_NAME_WIDTH // 2))

    def print_rows(texts: Iterable[list[Text]]) -> None:
        grid = Grid.grid(padding=(0, _GAP))
        for width in widths:
            grid.add_column(width=width, overflow="fold")
        for cells in texts:
            grid.add_row(*cells)
        console.print(grid)

    length = min(console.width, console.width - room + longest)
    rule, remaining = Text(("-" if ascii_only else "─") * length, "dim"), iter(rows)
    print_rows([[Text(heading, "bold") for heading in headings]])
    for title, block in table.blocks:
        console.print(rule, *([Text(printable(title), "bold")] if title else []), sep="\n")
        print_rows(itertools.islice(remaining, len(block)))
    console.print(rule)
    if table.caption:
        console.print(Text(printable(table.caption), "dim"))


def _text(cell: Cell, between: str, within: str, arrows: dict[str, str]) -> Text:
    """Users' text goes in as `Text`, so it is never markup."""
    value = Text(_SPACE_OUTSIDE_BRACKETS.sub(between, printable(cell.value)))
    style, mark = _MARK_STYLES.get(cell.mark, "yellow"), cell.mark.replace(", ", between)
    if cell.mark in arrows:
        value, mark = value.append(f" {arrows[cell.mark]}".rstrip(), style), ""
    parts = [value, Text(cell.interval.replace(" ", within), "dim"), Text(mark, style)]
    return Text(between).join(part for part in parts if part)


def _markdown(table: Table) -> str:
    def text(written: str) -> str:
        return printable(written).replace("|", r"\|") if table.markup else _escaped(written)

    def cell_text(cell: Cell) -> str:
        mark = cell.mark and (f"(**{cell.mark}**)" if cell.mark in SIDES else f"({cell.mark})")
        mark = _ARROWS.get(cell.mark, mark) if table.arrows else mark
        return " ".join(filter(None, [text(cell.value), cell.interval, mark]))

    lines = [list(map(text, table.header)), ["---"] * len(table.header)]
    for title, rows in table.blocks:
        if title:
            lines.append([f"**{_escaped(title)}**", *[""] * (len(table.header) - 1)])
        lines += [list(map(cell_text, row)) for row in rows]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{body}\n{_escaped(table.caption)}\n" if table.caption else body


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~$&]", r"\\\g<0>", printable(text))

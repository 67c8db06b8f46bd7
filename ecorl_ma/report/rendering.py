"""Rendering a `Table`: in the terminal, as Markdown and as LaTeX. `parts.html` does the page's."""

import re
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
    console = console or Console()
    plain = console.options.ascii_only
    marks = (_ASCII_ARROWS if plain else _ARROWS) if table.arrows else {}
    longest = max(map(cell_len, [table.header[0], *(printable(r[0].value) for r in table.rows)]))
    # Each cell on one line if it fits, or else broken by part, or else by number.
    for between, within in ((" ", " "), ("\n", " "), ("\n", "\n ")):
        header = [Text(printable(title).replace(" ", between), "bold") for title in table.header]
        blocks = [
            [[_text(cell, between, within, marks) for cell in row] for row in rows]
            for _, rows in table.blocks
        ]
        _, *columns = zip(header, *(row for rows in blocks for row in rows), strict=True)
        widths = [max(console.measure(text).maximum for text in column) for column in columns]
        room = console.width - sum(width + _GAP for width in widths)
        if room >= (longest if between == " " else min(longest, _LEAST_NAME_WIDTH)):
            break

    def print_rows(texts: list[list[Text]]) -> None:
        grid = Grid.grid(padding=(0, _GAP))
        for width in (min(longest, max(room, _LEAST_NAME_WIDTH // 2)), *widths):
            grid.add_column(width=width, overflow="fold")
        for cells in texts:
            grid.add_row(*cells)
        console.print(grid)

    rule = Text(("-" if plain else "─") * min(console.width, console.width - room + longest), "dim")
    print_rows([header])
    for (title, _), rows in zip(table.blocks, blocks, strict=True):
        console.print(rule, *([Text(printable(title), "bold")] if title else []), sep="\n")
        print_rows(rows)
    console.print(rule)
    if table.caption:
        console.print(Text(printable(table.caption), "dim"))


def _text(cell: Cell, between: str, within: str, marks: dict[str, str]) -> Text:
    """Users' text goes in as `Text`, so it is never markup."""
    mark = marks.get(cell.mark, cell.mark).replace(", ", between)
    parts = [
        Text(printable(cell.value)),
        Text(cell.interval.replace(" ", within), "dim"),
        Text(mark, _MARK_STYLES.get(cell.mark, "yellow")),
    ]
    return Text(between).join(part for part in parts if part)


def _markdown(table: Table) -> str:
    lines = [list(map(_escaped, table.header)), ["---"] * len(table.header)]
    for title, rows in table.blocks:
        if title:
            lines.append([f"**{_escaped(title)}**", *[""] * (len(table.header) - 1)])
        lines += [[_markdown_cell(cell, table.arrows) for cell in row] for row in rows]
    body = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"{body}\n{_escaped(table.caption)}\n" if table.caption else body


def _markdown_cell(cell: Cell, arrows: bool) -> str:
    value = _escaped(cell.value)
    if cell.code and "`" not in cell.value:
        value = "`{}`".format(printable(cell.value).replace("|", r"\|"))
    mark = f"(**{cell.mark}**)" if cell.mark in SIDES else cell.mark and f"({_escaped(cell.mark)})"
    parts = [value, cell.interval, _ARROWS.get(cell.mark, mark) if arrows else mark]
    return " ".join(filter(None, parts))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<|~$&]", r"\\\g<0>", printable(text))

"""A table of results as cells, which `rendering` turns into each format."""

import functools
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ecorl_ma.support.text import shown

SIDES = ("higher", "lower")
"""The verdicts that decide something."""


@dataclass(frozen=True)
class Cell:
    """A cell of a `Table`, as text that each format escapes.

    Args:
        value: A number or a name.
        interval: The number's interval, such as "[0.12, 0.17]".
        mark: A verdict, or a remark such as a count of missing runs.
        arm: The arm that the cell names. The page shows its colour.
    """

    value: str = ""
    interval: str = ""
    mark: str = ""
    arm: str | None = None

    @classmethod
    def of(cls, row: Any, column: str, verdict: object = None, apart: float = math.inf) -> "Cell":
        """The cell of an estimate.

        Args:
            row: A row of a summary, such as `Results.summary` or `Judgement.summary`.
            column: The estimate's column, such as "auc".
            verdict: Its verdict. Anything but text, such as NaN, means that it has none.
            apart: The smallest difference that its digits must show.
        """
        return cls(*shown(row, column, apart), verdict if isinstance(verdict, str) else "")


@dataclass(frozen=True)
class Table:
    """A table for `print_table` and `table_text`.

    Args:
        header: The heading of each column.
        blocks: Each block's title, which may be empty, and its rows. A row's first cell names it.
        caption: The sentences that explain it.
        arrows: Whether the terminal and Markdown give verdicts as ▲ and ▼, to save room.
        markup: Whether its headings and values are Markdown, with `code` and **bold** parts.
    """

    header: Sequence[str]
    blocks: Sequence[tuple[str, Sequence[Sequence[Cell]]]]
    caption: str = ""
    arrows: bool = False
    markup: bool = False

    @property
    def rows(self) -> list[Sequence[Cell]]:
        """The rows of all blocks."""
        return [row for _, rows in self.blocks for row in rows]

    def plain(self) -> "Table":
        """The same table without its markup."""
        if not self.markup:
            return self
        bare = functools.partial(re.sub, r"`|\*\*", "")
        blocks = [
            (title, [[replace(cell, value=bare(cell.value)) for cell in row] for row in rows])
            for title, rows in self.blocks
        ]
        return replace(self, header=list(map(bare, self.header)), blocks=blocks, markup=False)

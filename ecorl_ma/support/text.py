"""Names and numbers as they are shown, in the terminal, the page and the figures alike."""

import math
import re
from collections.abc import Sequence
from typing import Any

MISSING = "-"
_MOST_NAMES = 5
_MONTH = (
    "(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec|january|february|march|april|june|july"
    "|august|september|october|november|december)"
)
_NOT_KEPT_AS_TEXT = re.compile(
    rf"""\s*(
        [-=+@].*                                 # a formula
        | [$€£]?[.(]?\d[-+\d\s.,:/%e)]*([ap]m)?  # a number, a date or a time
        | {_MONTH}[-/\s]*\d[-/,\d\s]* | \d+[-/\s]*{_MONTH}[-/,\d\s]*
        | true | false
    )""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


def printable(text: str) -> str:
    """Put text on one line, and escape control characters, so that it is safe to show.

    Args:
        text: Any text, such as an arm's name.
    """
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))


def kept_as_text(cell: Any) -> Any:
    """Text that a spreadsheet would take for a formula, number or date gets an apostrophe first."""
    return f"'{cell}" if isinstance(cell, str) and _NOT_KEPT_AS_TEXT.fullmatch(cell) else cell


def text_cell(text: str) -> str:
    """`text` as a CSV cell. It is quoted, since spreadsheets also split cells at semicolons."""
    return '"{}"'.format(kept_as_text(text).replace('"', '""'))


def setting(value: float | str, digits: int = 6) -> str:
    """A knob's value: a number, or the name of a choice."""
    return value if isinstance(value, str) else f"{value:.{digits}g}"


def wrapped(text: str, width: int, lines: int = 5) -> str:
    """Break text into lines, at spaces or between options.

    Args:
        text: The text, such as an arm's name.
        width: The most characters in a line.
        lines: The most lines. Longer text loses its middle, since arms' names often differ at the
            end.
    """
    broken = [""]
    for piece in re.findall(rf"[^ ,:]{{1,{width}}}[,:]? ?|.", printable(text)):
        if broken[-1] and len(broken[-1] + piece.rstrip()) > width:
            broken.append("")
        broken[-1] += piece
    if len(broken) > lines:
        broken[lines // 2 : len(broken) - (lines - 1) // 2] = [broken[lines // 2][:-1] + "…"]
    return "\n".join(line.rstrip() for line in broken)


def names(arms: Sequence[str]) -> str:
    """`"a", "b" and "c"`; a long list ends with a count."""
    quoted = [f'"{printable(arm)}"' for arm in arms]
    if len(quoted) > _MOST_NAMES:
        quoted[_MOST_NAMES - 1 :] = [f"{len(quoted) - _MOST_NAMES + 1} other arms"]
    return listed(quoted)


def listed(items: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def count(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def number(value: float | None, apart: float = math.inf) -> str:
    """Format a score to two decimals, or to more where it would otherwise read as zero.

    Args:
        value: The score. None and NaN give "-".
        apart: The smallest difference from another score that its digits must show.
    """
    if value is None or math.isnan(value):
        return MISSING
    needed = math.ceil(-math.log10(apart) - 1e-9) if apart < math.inf else -math.inf
    decimals = max(needed, 0 if abs(value) >= 1000 else 2)
    if 1e-9 < abs(value) < 0.5 * 10**-decimals:  # anything smaller is the rounding of a difference
        return f"{value:.1g}"
    return f"{value:.6g}" if abs(value) >= 1e15 else f"{value:z.{decimals}f}"


def shown(row: Any, column: str, apart: float = math.inf) -> tuple[str, str]:
    """Format a summary's value and its interval, as in ("0.15", "[0.12, 0.17]").

    Args:
        row: A row of `Results.summary`.
        column: The value's column, such as "auc". The interval is empty if there is none.
        apart: The smallest difference that the digits must show.
    """
    found = [row[column + end] for end in ("", "_low", "_high")]
    value, low, high = (number(round(x, 2) if "beats" in column else x, apart) for x in found)
    return value, "" if low == MISSING else f"[{low}, {high}]"

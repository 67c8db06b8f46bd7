"""A `Table` as LaTeX that pdflatex compiles, with no package but booktabs."""

# ruff: noqa: RUF001  # the Greek letters are meant

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

from ecorl_ma.report.table import Cell, Table
from ecorl_ma.support.text import printable

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu "
    "µmu νnu ξxi πpi ρrho σsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta "
    "ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega"
)
_SIGNS = "≥geq ≤leq ≠neq ≈approx ±pm ×times ·cdot ∞infty →rightarrow ←leftarrow ∇nabla ∈in"
_ESCAPES = (
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*-'`"}  # no ligature, no argument of \\
    | {entry[0]: f"$\\{entry[1:]}$" for entry in f"{_GREEK} {_SIGNS}".split()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "–": "--",
        "−": "$-$",
    }
)
_IN_EVERY_FONT = re.compile("[ -~À-ÏÑ-Ýß-ïñ-ýÿĆćČčĚěŁłŃńŇňŐőŒœŘřŚśŠšŰűŹ-ž²³°—‘’“”…]")
_MARKS = {"higher": r"$\uparrow$", "lower": r"$\downarrow$", "undecided": ""}
_LONGEST_UNBROKEN = 14  # characters; a longer name needs a column in which it can break
_LONGEST_INTERVAL = 14  # characters; a longer one takes a line more
_MOST_NARROW_COLUMNS = 5  # more need both columns of a two-column paper
_MOST_LINES = 38  # in a float, which cannot break across pages

Block = tuple[str, list[Sequence[Cell]]]


def latex(table: Table) -> str:
    """One float, or for a long table several under one number."""
    table = table.plain()
    wide = len(table.header) > _MOST_NARROW_COLUMNS
    breaks = max(len(row[0].value) for row in table.rows) > _LONGEST_UNBROKEN
    environment, first = "table*" if wide else "table", r"p{0.26\linewidth}" if breaks else "l"
    longest = max(len(cell.interval) for row in table.rows for cell in row)
    height = (1 if wide and not breaks else 2) + (longest > _LONGEST_INTERVAL)
    caption = table.caption
    if any(cell.mark in _MARKS for row in table.rows for cell in row):
        caption += " An arrow marks the verdict higher or lower; the others are undecided."
    # Beside "auc", the heading "auc gain" needs only its last word.
    header = [h.split()[-1] if h.partition(" ")[0] in table.header else h for h in table.header]
    lines = []
    for place, blocks in enumerate(_floats(table, height, characters=28 if wide else 13)):
        lines += [
            rf"\begin{{{environment}}}",
            r"\addtocounter{table}{-1}\caption{Continued.}"
            if place
            else rf"\caption{{{_escaped(caption)}}}",
            r"\smallskip\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\begin{{tabular}}{{@{{}}{first}{'c' * (len(header) - 1)}@{{}}}}",
            r"\toprule",
            " & ".join(map(_escaped, header)) + r" \\",
        ]
        for title, rows in blocks:
            lines.append(r"\midrule")
            if title:
                lines.append(_title(title, len(header), fits=len(title) <= (90 if wide else 45)))
            for name, *cells in rows:
                label = (
                    rf"\raggedright {_breakable(name.value)}" if breaks else _escaped(name.value)
                )
                texts = [_cell(cell, height) for cell in cells]
                lines.append(" & ".join([label, *texts]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}", rf"\end{{{environment}}}"]
    return "\n".join([*lines, ""])


def _floats(table: Table, height: int, characters: int) -> Iterator[list[Block]]:
    """The blocks of each float. A line of a name holds about so many `characters`."""
    blocks: list[Block] = []
    used = 0
    for title, rows in table.blocks:
        for place, row in enumerate(rows):
            lines = max(2, height, math.ceil(len(row[0].value) / characters))
            if blocks and used + lines > _MOST_LINES:
                yield blocks
                blocks, used = [], 0
            if place == 0 or not blocks:
                blocks.append((title, []))
                used += 1 + len(title) // (3 * characters)
            blocks[-1][1].append(row)
            used += lines
    yield blocks


def _title(title: str, columns: int, fits: bool) -> str:
    """A title that is too long for one line fills the table's width."""
    kind = "l" if fits else r"p{0.9\linewidth}"
    return rf"\multicolumn{{{columns}}}{{@{{}}{kind}@{{}}}}{{\itshape {_breakable(title)}}} \\"


def _cell(cell: Cell, height: int) -> str:
    """On two lines the interval goes under the value, and on three each of its ends has one."""
    value, interval = (re.sub(r"(?<![\w.])-(?=\d)", "−", t) for t in (cell.value, cell.interval))
    value, interval = _escaped(value) + _MARKS.get(cell.mark, ""), interval.replace("−", "$-$")
    below = interval.split() if height > 2 else [interval]
    if cell.mark and cell.mark not in _MARKS:
        below, height = list(map(_escaped, cell.mark.split(", "))), 2
    parts = [value, *(rf"{{\scriptsize {text}}}" for text in below if text)]
    if height == 1 or len(parts) == 1:
        return " ".join(parts)
    return r"\begin{tabular}[t]{@{}c@{}}" + r"\\[-1pt]".join(parts) + r"\end{tabular}"


def _escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _character(character: str) -> str:
    """XeLaTeX and LuaLaTeX set any character. pdflatex would stop, so it gives the code point."""
    if character in _ESCAPES or _IN_EVERY_FONT.match(character):
        return _ESCAPES.get(character, character)
    return rf"\ifdefined\Umathchar {character}\else\texttt{{U+{ord(character):04X}}}\fi{{}}"


def _breakable(name: str) -> str:
    """Escape `name`, allowing line breaks after each option and within very long words."""
    pieces = re.findall(r"[^,:=_ ]{1,12}[,:=_ ]*|.", printable(name))
    return r"\allowbreak{}".join(_escaped(p) + " " * p.endswith(" ") for p in pieces)

"""Making names fit: leaving out what they share, and breaking them to a width."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ecorl_ma.support.text import names, printable, wrapped

SIZE = 7.5
"""Points: the size of names in figures."""
LINE_INCHES = 1.25 * SIZE / 72
_LONG = 32  # characters
# A part of a name ends at " / ", at a colon, or before the next option: `hidden=64,64` is one.
_PART = re.compile(r".*?(?: / |:|,(?=\w+=))|.+", re.DOTALL)


def shortened(whole: Iterable[str]) -> dict[str, str]:
    """Each name's label. Long names lose the parts that all names with their first part share."""
    labels, alike = {}, defaultdict(list)
    for name in dict.fromkeys(whole):
        labels[name] = name
        if len(parts := _PART.findall(name)) > 1:
            alike[parts[0]].append(name)
    for family in alike.values():
        if len(family) > 1 and max(map(len, family)) > _LONG:
            own = {name: set(map(_bare, _PART.findall(name))) for name in family}
            shared = set.intersection(*own.values())
            short = {name: _without(name, shared, keep=1) for name in family}
            too_long = max(map(len, short.values())) > _LONG + 8
            if too_long and len(alike) == 1 and shared not in own.values():
                short = {name: _without(name, shared, keep=0) for name in family}
            labels |= short
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else name for name, label in labels.items()}


def briefly(labels: Sequence[str], otherwise: str) -> str:
    """The labels as a list for a sentence, or `otherwise` if that would be too long."""
    return names(labels) if len(labels) <= 4 and len(names(labels)) <= 72 else otherwise


@functools.lru_cache(maxsize=4096)
def fitted(text: str, width: float) -> str:
    """`text` in lines of at most `width` inches, with nothing left out."""
    characters = len(printable(text))
    while (over := inches(lines := wrapped(text, max(1, characters), lines=10**6)) / width) > 1:
        if characters <= 1:
            break
        characters = min(characters - 1, round(characters / over) + 2)
    return lines


def inches(text: str) -> float:
    """The width of the longest line. A character that the font lacks counts as a wide one."""
    return max(sum(map(_character_inches, line)) for line in text.split("\n"))


def height(text: str) -> float:
    """In inches."""
    return LINE_INCHES * len(text.splitlines())


@functools.cache
def _character_inches(character: str) -> float:
    font = FontProperties(family="DejaVu Sans", size=100)

    def points(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    return (points(f"|{character}|") - points("||")) * SIZE / 100 / 72


def _bare(part: str) -> str:
    return part.rstrip(" ,:/")


def _without(name: str, shared: set[str], keep: int) -> str:
    """With one ellipsis for each run of `shared` parts after the first `keep`."""
    parts = _PART.findall(name)
    label = "".join(parts[:keep])
    for common, group in groupby(parts[keep:], lambda part: _bare(part) in shared):
        text = "".join(group)
        label += "…" + " / " * text.endswith(" / ") if common else text
    return label

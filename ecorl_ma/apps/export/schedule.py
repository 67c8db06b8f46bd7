"""What a run's teacher did, as a short file for the `schedule` teacher."""

import itertools
from collections import Counter
from typing import Any

import numpy as np

from ecorl_ma.results.stored import StoredRun
from ecorl_ma.support.text import text_cell

MOST_ROWS = 20
OWN_COLUMNS = ("step", "decided_by", "note", "notes", "comment")
"""A schedule file cannot hold a knob with one of these names."""


def schedule_of(run: StoredRun) -> str:
    """A row for each change. If those are too many, the commonest setting of each period."""
    knobs, lessons = run.arm.knobs, run.lessons()
    settings = list(zip(*(lessons[f"set_{knob.name}"] for knob in knobs), strict=True))
    kept = settings
    if len(list(itertools.groupby(settings))) > MOST_ROWS:
        periods = np.array_split(np.arange(len(settings)), MOST_ROWS)
        kept = []
        for period in periods:
            kept += [_commonest([settings[lesson] for lesson in period])] * len(period)
    rows = [["step", *(knob.name for knob in knobs), "note"]]
    for setting, group in itertools.groupby(range(len(kept)), kept.__getitem__):
        places = list(group)
        used = sum(settings[place] == setting for place in places)
        note = f"used in {used} of these {len(places)} lessons" * (used < len(places))
        # The log rounds, which may have put a number just outside its knob's range.
        cells = [
            text_cell(value) if knob.choices else repr(knob.nearest(float(value)))
            for knob, value in zip(knobs, setting, strict=True)
        ]
        rows.append([str(lessons["step"][places[0]]), *cells, note])
    return "".join(",".join(row) + "\n" for row in rows)


def _commonest(settings: list[Any]) -> Any:
    """Among equals the one nearest to the middle, so that a ramp keeps its pace."""
    counts, middle = Counter(settings), len(settings) // 2
    places = range(len(settings))
    return settings[max(places, key=lambda place: (counts[settings[place]], -abs(place - middle)))]

"""Where a study's processor time went."""

import pandas as pd

from ecorl_ma.report.labels import shortened
from ecorl_ma.report.table import Cell, Table
from ecorl_ma.results.summary import TIME_COLUMNS, Findings
from ecorl_ma.support.text import listed


def time_table(findings: Findings) -> Table | None:
    """A row for each arm whose runs recorded their time by part; None if none did."""
    seconds, labels = _seconds(findings).groupby("arm", sort=False).mean(), shortened(findings.arms)
    rows = [
        [Cell(labels[arm], arm=arm), Cell(f"{parts.sum():,.1f}")]
        + [Cell(f"{part / parts.sum():.0%}") for part in parts]
        for arm, parts in seconds.iterrows()
    ]
    caption = (
        "A run's mean processor time, and each part's share of it. The env's is estimated from a "
        "sample of its steps. Validation includes the suites, and the teacher's part is what it "
        "took in the turns without probes."
    )
    return Table(["arm", "seconds", *TIME_COLUMNS], [("", rows)], caption) if rows else None


def time_sentence(findings: Findings) -> str:
    """The same for the whole study, in one line; empty if it is not known."""
    parts = _seconds(findings).sum().sort_values(ascending=False)
    if not (total := parts.sum()):
        return ""
    shares = [
        f"{part} {seconds / total:.0%}" for part, seconds in parts.items() if seconds > total / 200
    ]
    return f"The runs took {total:,.1f} s of processor time: {listed(shares)}."


def _seconds(findings: Findings) -> pd.DataFrame:
    """A row for each run that recorded its time, by its arm, and a column for each part."""
    table = findings.runs.set_index("arm")[list(TIME_COLUMNS.values())]
    return table[table.sum(axis=1) > 0].fillna(0).set_axis(list(TIME_COLUMNS), axis=1)

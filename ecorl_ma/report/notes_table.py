"""The reasons that the teachers gave for their decisions."""

from ecorl_ma.report.labels import shortened
from ecorl_ma.report.table import Cell, Table
from ecorl_ma.results.summary import Findings
from ecorl_ma.results.teaching import MOST_REASONS


def notes_table(findings: Findings) -> Table | None:
    """For each arm, a row for each of its commonest kinds of note; None if there are no notes."""
    labels = shortened(findings.arms)
    blocks = []
    for arm, teaching in findings.teaching.items():
        rows = [
            [
                Cell() if place else Cell(labels[arm], arm=arm),
                Cell(f"{reason.share:.0%}" if reason.share > 0.005 else "<1%"),
                Cell("{:,} to {:,}".format(*reason.steps)),
                Cell(reason.example),
            ]
            for place, reason in enumerate(teaching.reasons)
        ]
        blocks += [("", rows)] if rows else []
    caption = (
        f"Each teacher's {MOST_REASONS} commonest kinds of note at most, over all finished seeds. "
        "Notes of one kind differ only in their numbers, and the middle one in time is shown. The "
        "steps reach from the first such lesson to the last, as medians over the seeds."
    )
    return Table(["arm", "lessons", "steps", "note"], blocks, caption) if blocks else None

"""A study's summary for the terminal. Users' text goes in as `Text`, so it is never markup."""

from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from ecorl_ma.report.answer import answer, details
from ecorl_ma.report.cautions import cautions, failures, notes
from ecorl_ma.report.rendering import print_table
from ecorl_ma.report.score_tables import suite_table, transfer_table, validation_table
from ecorl_ma.report.timing import time_sentence
from ecorl_ma.results.summary import Findings


def print_summary(findings: Findings, console: Console) -> None:
    """The answer, the table, what else the seeds show, failed runs and warnings."""
    console.print(Text(" ".join(answer(findings)), "bold"))
    costly = (findings.summary["probe_steps"] > findings.study.record.steps).any()
    scores = validation_table(findings, probes=costly)
    for table in filter(None, [scores, suite_table(findings), transfer_table(findings)]):
        console.print()
        print_table(table, console)
    for sentence in filter(None, [*details(findings), time_sentence(findings)]):
        console.print(Text(f"\n{sentence}"))
    remarks = Grid.grid(padding=(0, 1))
    remarks.add_column(no_wrap=True)
    remarks.add_column(overflow="fold")
    for arm, seeds, error in failures(findings):
        remarks.add_row(Text("Failed:", "bold red"), Text(f"{arm}, {seeds}: {error}"))
    for caution in cautions(findings):
        remarks.add_row(Text("Warning:", "yellow"), Text(caution))
    for note in notes(findings):
        remarks.add_row(Text("Note:", "cyan"), Text(note))
    if remarks.row_count:
        console.print()
        console.print(remarks)

"""Writing a study's tables, figures and page into its directory."""

import csv
import os

import pandas as pd

from ecorl_ma.report.page import render_page
from ecorl_ma.report.sections import SECTIONS, draw_figure
from ecorl_ma.results.summary import Findings, read_findings
from ecorl_ma.support.files import write_atomically
from ecorl_ma.support.style import figure_bytes, save_figure
from ecorl_ma.support.text import kept_as_text

_ALWAYS = ("curves", "summary", "runs", "comparisons")
_WITH_ROWS = ("suites", "suite_summary", "transfer", "transfer_scores")


def write_report(directory: str | os.PathLike[str]) -> Findings:
    """Write the tables, figures/ and report.html from the runs so far."""
    findings = read_findings(directory)
    for name in (*_ALWAYS, *_WITH_ROWS):
        table, path = getattr(findings, name), findings.directory / f"{name}.csv"
        if len(table) or name in _ALWAYS:
            write_atomically(path, csv_text(table))
        else:
            path.unlink(missing_ok=True)  # an earlier report may have had it
    page = render_page(findings, _write_figures(findings))
    write_atomically(findings.directory / "report.html", page)
    return findings


def _write_figures(findings: Findings) -> dict[str, bytes]:
    """Write each figure that has something to show, and return them as SVG, by name."""
    folder, svgs = findings.directory / "figures", {}
    for name in SECTIONS:
        if (figure := draw_figure(findings, name)) is None:
            for kind in ("svg", "pdf", "png"):  # an earlier report may have had it
                (folder / f"{name}.{kind}").unlink(missing_ok=True)
            continue
        svgs[name] = figure_bytes(figure, "svg")
        write_atomically(folder / f"{name}.svg", svgs[name])
        save_figure(figure, folder / f"{name}.pdf")
        if name == "curves":
            save_figure(figure, folder / f"{name}.png")
    return svgs


def csv_text(table: pd.DataFrame) -> str:
    """Format a table as CSV that a spreadsheet will not misread.

    Text that looks like a formula, a number or a date gets a leading apostrophe.

    Args:
        table: The table. Its index is left out.
    """
    guarded = table.copy()
    for column in table.select_dtypes(exclude="number"):
        guarded[column] = table[column].map(kept_as_text)
    # Quoted, since spreadsheets also split cells at semicolons and tabs.
    rows = guarded.to_csv(
        index=False, header=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )
    return ",".join(table.columns) + "\n" + rows

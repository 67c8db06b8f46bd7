"""A figure's numbers as tables, which the manual quotes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ecorl_ma.experiment import (
    Cell,
    Scores,
    Setup,
    Table,
    bootstrap_interval,
    interquartile_mean,
    print_table,
    table_text,
)
from ecorl_ma.support.files import write_atomically
from scenarios.ecological.claims import Claim, verdicts

Panels = Mapping[str, Mapping[str, Setup]]
"""For each panel's title, its setups by their labels."""


def claims_table(scores: Scores, claims: Sequence[Claim]) -> Table:
    """The claims are one family. Leads in `final` are judged in `auc` too, as another."""
    rows = {}
    for claim, verdict in zip(claims, verdicts(scores, claims), strict=True):
        found = claim.estimate(scores).text("+z.2f" if claim.equals is None else "z.2f")
        rows[claim.text] = [claim.text, found, f"**{verdict}**"]
    leads = [replace(c, measure="auc") for c in claims if c.measure == "final" and c.equals is None]
    in_auc = {
        claim.text: f"{claim.estimate(scores).text('+z.2f')}, {verdict}"
        for claim, verdict in zip(leads, verdicts(scores, leads), strict=True)
    }
    header = ["Claim", "Ours", "Verdict"]
    if not leads:
        return table_of(header, rows.values())
    lines = [[*row, in_auc.get(text, "")] for text, row in rows.items()]
    return table_of([*header, "The same in `auc`"], lines)


def runs_table(scores: Scores, panels: Panels) -> Table:
    rows = []
    for title, setups in panels.items():
        for label, setup in setups.items():
            runs = scores[setup]
            first_solve = np.median(runs["first_solve"].fillna(np.inf))
            cells = [
                f"{title}: {label}",
                bootstrap_interval(runs["final"]).text(),
                bootstrap_interval(runs["auc"]).text(),
                f"{1000 * interquartile_mean(runs['reward_rate']):,.1f}",
                f"{first_solve:,.0f}" if np.isfinite(first_solve) else "never",
                f"{interquartile_mean(runs['visit_entropy']):.2f}",
            ]
            rows.append(cells)
    header = ["Arm", "`final`", "`auc`", "Reward in 1,000 steps", "First solve", "Entropy (bits)"]
    return table_of(header, rows)


def table_of(header: list[str], rows: Iterable[list[str]]) -> Table:
    return Table(header, [("", [list(map(Cell, row)) for row in rows])], markup=True)


def publish(stem: Path, *tables: Table) -> Path:
    """Print the tables, and write them as Markdown."""
    for table in tables:
        print_table(table)
    write_atomically(stem.with_suffix(".md"), "\n".join(map(table_text, tables)))
    return stem.with_suffix(".md")

"""A figure's numbers as Markdown tables, which the manual quotes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ecorl_ma.experiment import Scores, Setup, bootstrap_interval, interquartile_mean
from scenarios.ecological.claims import Claim, verdicts

Panels = Mapping[str, Mapping[str, Setup]]
"""For each panel's title, its setups by their labels."""


def claims_table(scores: Scores, claims: Sequence[Claim]) -> str:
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
        return markdown(header, rows.values())
    lines = [[*row, in_auc.get(text, "")] for text, row in rows.items()]
    return markdown([*header, "The same in `auc`"], lines)


def runs_table(scores: Scores, panels: Panels) -> str:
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
    return markdown(header, rows)


def markdown(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join("| " + " | ".join(c.replace("|", r"\|") for c in ls) + " |\n" for ls in lines)

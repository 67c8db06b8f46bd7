"""A study's tables: its scores in validation, on suites and in evaluations."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from ecorl_ma.core.suites import VALIDATION
from ecorl_ma.report.labels import shortened
from ecorl_ma.report.methods import actions
from ecorl_ma.report.table import SIDES, Cell, Table
from ecorl_ma.results.evaluations import Evaluation
from ecorl_ma.results.groups import Group
from ecorl_ma.results.scores import Judgement
from ecorl_ma.results.statistics import TIE
from ecorl_ma.results.summary import MEASURES, Findings
from ecorl_ma.results.verdicts import possible_ranks
from ecorl_ma.support.errors import InputError, unknown
from ecorl_ma.support.text import MISSING, count

_MEANINGS = {"auc": "over all of training", "final": "over the last tenth of training"}
_PROBES = "probe steps"


def named_table(findings: Findings, measure: str | None) -> Table:
    """The table that a user asked for, with whole names, or an error that says why not."""
    if measure == "transfer":
        if not (table := transfer_table(findings, whole_names=True)):
            raise InputError(f"{findings.directory} has no evaluation yet: call evaluate() first")
        return table
    if measure not in (None, *MEASURES):
        raise unknown("measure", measure, [*MEASURES, "transfer"])
    return validation_table(findings, [measure] if measure else list(_MEANINGS), whole_names=True)


def validation_table(
    findings: Findings,
    measures: Sequence[str] = tuple(_MEANINGS),
    *,
    probes: bool = False,
    whole_names: bool = False,
) -> Table:
    """A row for each arm, group by group, and then the comparisons across groups."""
    ranked = any(len(group.compared) > 2 for group in findings.groups)
    probes = probes and findings.summary["probe_steps"].any()
    labels = _labels(findings, whole_names)
    table = _table(findings, findings.validation, measures, labels, ranked, probes)
    pooled = _across_groups(findings, table.header[1:], labels)
    scales = dict.fromkeys(arm.score_label for arm in findings.arms.values())
    meanings = ", and ".join(f"{measure} is its mean {_MEANINGS[measure]}" for measure in measures)
    acting = dict.fromkeys(map(actions, findings.trained.values()))
    summary = findings.summary
    flat = any((summary[f"{m}_high"] - summary[f"{m}_low"] < 1e-12).any() for m in measures)
    sentences = {
        f"Score: {'; '.join(scales)}. For a run, {meanings}.": True,
        f"Validation used {', or '.join(acting)}.": acting,
        "Cells hold interquartile means over seeds, with unadjusted 95% intervals.": True,
        "One of no width means that these seeds scored the same; others may not.": flat,
        "A gain is the difference from the baseline.": findings.family,
        "A rank is the range of places that fits the verdicts.": ranked,
        "P is the chance that a run beats one of the baseline's, averaged over groups.": pooled,
        "Verdicts are corrected for multiple comparisons: on each measure, the chance of any false "
        "one is at most 5%.": findings.family,
        "Probe steps are what the teacher spent on testing the student, beyond training.": probes,
        f"Here auc is taken from step {findings.first_step:,}.": findings.first_step,
        "Continued arms began with a shorter run's schedules, so they are not unbroken runs.": (
            "continued" in findings.origins.values()
        ),
    }
    blocks = [*table.blocks, *([("Across groups", pooled)] if pooled else [])]
    return Table(table.header, blocks, " ".join(filter(sentences.get, sentences)))


def suite_table(findings: Findings) -> Table | None:
    """A row for each arm, suite by suite and group by group; None if there are no suites."""
    if findings.suite_summary.empty:
        return None
    caption = (
        "Scores on the suites, whose levels no teacher could use. Over all suites together, the "
        "chance of any false verdict on a measure is at most 5%."
    )
    table = _table(findings, findings.on_suites, list(_MEANINGS), _labels(findings))
    return dataclasses.replace(table, caption=caption)


def transfer_table(findings: Findings, whole_names: bool = False) -> Table | None:
    """A row for each arm, evaluation by evaluation and group by group; None if there is none."""
    if findings.transfer.empty:
        return None
    sentences = [
        "Scores of the final students, as interquartile means over seeds with 95% intervals.",
        "Over all evaluations together, the chance of any false verdict is at most 5%.",
    ]
    undecided = findings.transfer[findings.transfer["score_verdict"] == "undecided"]
    if (undecided["score_gain_low"] * undecided["score_gain_high"] > 0).any():
        sentences.append("With too few seeds, even a large gain stays undecided.")
    sentences += [
        f"{e.name}: {said}." for e in findings.evaluations if e.arms and (said := _protocol(e))
    ]
    table = _table(findings, findings.on_evaluations, ["score"], _labels(findings, whole_names))
    return dataclasses.replace(table, caption=" ".join(sentences))


def marks(row: Mapping[str, Any], origin: str) -> str:
    """The notes shown beside an arm: failed or pending runs, and its origin if unusual."""
    missing = [f"{row[state]} {state}" for state in ("failed", "pending") if row[state]]
    return ", ".join(missing if origin == "trained" else [origin, *missing])


def smallest_difference(judgement: Judgement, on: str, measure: str, group: Group) -> float:
    """What a group's digits must show: the spread of its arms, and each gap with a verdict."""
    summary = judgement.summary
    values = summary[(summary["on"] == on) & summary["arm"].isin(group.arms)].set_index("arm")
    value = values[measure].to_dict()
    gaps = [values[measure].max() - values[measure].min()] + [
        abs(value[comparison.arms[0]] - value[comparison.against[0]])
        for comparison, verdict in judgement.verdicts[on, measure].items()
        if verdict.side in SIDES and len(comparison.arms) == 1 and comparison.arms[0] in value
    ]
    return min((gap for gap in gaps if gap > TIE), default=math.inf)


def _table(
    findings: Findings,
    judgement: Judgement,
    measures: Sequence[str],
    labels: Mapping[str, str],
    ranked: bool = False,
    probes: bool = False,
) -> Table:
    """A block for each thing that the arms were scored on, and each group."""
    summary = {(row["on"], row["arm"]): row for row in judgement.summary.to_dict("records")}
    probe_steps = findings.summary.set_index("arm")["probe_steps"]
    blocks = []
    for on, group in product(judgement.summary["on"].unique(), findings.groups):
        apart = {m: smallest_difference(judgement, on, m, group) for m in measures}
        ranks = possible_ranks(group, judgement.verdicts[on, measures[0]]) if ranked else {}
        rows = []
        for arm in (arm for arm in group.arms if (on, arm) in summary):
            row = summary[on, arm]
            cells = {"seeds": Cell(str(row["seeds"]), mark=marks(row, findings.origins[arm]))}
            for measure in measures:
                cells[measure] = Cell.of(row, measure, apart=apart[measure])
                if findings.family:
                    gain = _gain(row, measure, apart[measure])
                    cells[f"{measure} gain"] = Cell("baseline") if arm == group.baseline else gain
                if ranked and measure == measures[0]:
                    cells[f"{measure} rank"] = _rank(ranks.get(arm))
            if probes:
                spent = probe_steps[arm]
                cells[_PROBES] = Cell(MISSING if pd.isna(spent) else f"{spent:,.0f}")
            rows.append([Cell(labels[group.arms[arm]], arm=arm), *cells.values()])
        if rows:
            title = ["" if judgement is findings.validation else on, labels[group.name]]
            blocks.append((" / ".join(filter(None, title)), rows))
    return Table([findings.design.factor.replace("_", " "), *cells], blocks)


def _labels(findings: Findings, whole: bool = False) -> dict[str, str]:
    """Of the factor's values, and of the groups."""
    values = [value for group in findings.groups for value in group.arms.values()]
    groups = [group.name for group in findings.groups]
    if whole:
        return {name: name for name in (*values, *groups)}
    return shortened(values) | shortened(groups)


def _gain(row: Mapping[str, Any], measure: str, apart: float) -> Cell:
    if pd.isna(verdict := row[f"{measure}_verdict"]):
        return Cell(MISSING)
    cell = Cell.of(row, f"{measure}_gain", verdict, apart)
    return dataclasses.replace(cell, value="+" * (row[f"{measure}_gain"] > TIE) + cell.value)


def _rank(places: range | None) -> Cell:
    if not places:
        return Cell(MISSING)
    return Cell(f"{places[0]}–{places[-1]}" if len(places) > 1 else str(places[0]))


def _across_groups(
    findings: Findings, columns: Sequence[str], labels: Mapping[str, str]
) -> list[list[Cell]]:
    rows = []
    for comparison in (c for c in findings.family if c.kind == "across groups"):
        value, against = map(findings.factor_value, (comparison.arms[0], comparison.against[0]))
        label = labels[value]
        if against != findings.design.baseline:
            label += f" against {labels[against]}"
        if len(comparison.arms) != len(findings.groups):
            label += f" ({len(comparison.arms)} groups)"
        cells = {}
        for measure, verdicts in findings.verdicts.items():
            chance = findings.validation.chance(VALIDATION, measure, comparison).columns("beats")
            cell = Cell.of(chance, "beats", verdicts[comparison].side)
            shown = MISSING if cell.value == MISSING else f"P={cell.value}"
            cells[f"{measure} gain"] = dataclasses.replace(cell, value=shown)
        rows.append([Cell(label), *(cells.get(column, Cell()) for column in columns)])
    return rows


def _protocol(evaluation: Evaluation) -> str:
    record, said = evaluation.record, []
    if record.sweep:
        said.append(f"the mean over {count(math.prod(map(len, record.sweep.values())), 'shaping')}")
    if record.task:
        steps, epsilon = int(record.validation["steps"]), record.validation["epsilon"]
        said.append(f"up to {count(steps, 'step')} a level, with epsilon = {epsilon:g}")
    return ", ".join(said)

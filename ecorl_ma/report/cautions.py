"""The report's warnings: what a reader must know before trusting a study's numbers."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator

import numpy as np

from ecorl_ma.report.labels import shortened
from ecorl_ma.results.records import ArmRecord
from ecorl_ma.results.statistics import LARGEST_SCORE
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.text import count, listed, names, printable

ENOUGH_SEEDS = 10
_HIGH_SUCCESS = 0.5
Naming = Callable[[Iterable[str]], str]
"""Turns arms into a list of them for a sentence."""


def _yardstick(arm: ArmRecord) -> Hashable:
    """A key that is equal for arms that are evaluated alike, as far as the records show."""
    return arm.task.name, arm.score_label, arm.validation, arm.floor, arm.ceiling


def cautions(findings: Findings) -> list[str]:
    """The study's warnings, the most serious first."""
    kinds = (_missing_runs, _origins, _evaluations, _baselines, _teachers, _weak_statistics)
    return [sentence for kind in kinds for sentence in kind(findings, _naming(findings))]


def notes(findings: Findings) -> list[str]:
    """The arms' own notes, each once, with the arms that carry it."""
    carriers = defaultdict(list)
    for arm in findings.study.record.arms:
        idle = findings.trained[arm.name].idle_knobs if arm.name in findings.trained else []
        checked = [f"the knob {knob} made no difference to random play." for knob in idle]
        for note in arm.notes + arm.history + checked:
            carriers[printable(note)].append(arm.name)
    return [f"{_naming(findings)(arms)}: {note}" for note, arms in carriers.items()]


def failures(findings: Findings) -> list[tuple[str, str, str]]:
    """The arm, the seeds and the error, for each error that an arm met."""
    seeds = defaultdict(list)
    for run in findings.study.runs:
        if run.record.status == "failed":
            seeds[run.arm.name, run.record.error].append(str(run.record.seed))
    return [
        (
            printable(arm),
            f"seed{'s' if len(failed) > 1 else ''} {', '.join(failed)}",
            printable(error or "no error was recorded"),
        )
        for (arm, error), failed in seeds.items()
    ]


def _missing_runs(findings: Findings, named: Naming) -> Iterator[str]:
    summary = findings.summary
    total = count(int(summary[["seeds", "failed", "pending"]].to_numpy().sum()), "run")
    if pending := summary["pending"].sum():
        yield (
            f"The study is in progress or was stopped, with {pending:,} of {total} not yet "
            "finished. Its numbers will change. A verdict is given only if it also holds with "
            "those runs counted as the worst."
        )
    if failed := summary["failed"].sum():
        yield (
            f"{failed:,} of {total} failed, in {named(summary['arm'][summary['failed'] > 0])}"
            ". Failed runs are left out of all scores, curves and intervals, so these may look too "
            "good. A verdict is given only if it also holds with them counted as the worst runs."
        )


def _origins(findings: Findings, named: Naming) -> Iterator[str]:
    paced = defaultdict(set)
    for run in findings.study.runs:
        paced[run.arm.name].update(run.record.paced_by)
    alike = defaultdict(list)
    for name, arm in findings.trained.items():
        if paced[name]:
            alike[tuple(sorted(paced[name])), tuple(arm.stages)].append(name)
    for (readers, stages), arms in alike.items():
        budgets = listed([f"{steps:,}" for steps in stages]) or "fewer"
        yield (
            f"The runs of {named(arms)} were continued from {budgets} "
            f"steps, and their {listed(readers)} had based a schedule on that budget. So they may "
            f"differ from unbroken runs of {findings.study.record.steps:,} steps."
        )
    if imported := [arm.name for arm in findings.study.record.imported]:
        yield (
            f"The curves of {named(imported)} were imported. The verdicts assume that the arms of "
            "a group had the same task and evaluation, which cannot be checked."
        )
    if findings.first_step:
        yield (
            f"Some imported curves begin at step {findings.first_step:,}, so the auc of every arm "
            "is taken from there."
        )


def _evaluations(findings: Findings, named: Naming) -> Iterator[str]:
    for evaluation in findings.evaluations:
        yield from map(printable, evaluation.troubles())


def _baselines(findings: Findings, named: Naming) -> Iterator[str]:
    for group in findings.groups:
        if group.baseline is None:
            continue
        baseline = named([group.baseline])
        if group.arms[group.baseline] != findings.design.baseline:
            yield (
                f"Every run of the baseline {names([findings.design.baseline])} failed, so "
                f"{baseline} takes its place."
            )
        keys = {a: _yardstick(findings.trained[a]) for a in group.compared if a in findings.trained}
        if unlike := [arm for arm, key in keys.items() if key != keys.get(group.baseline, key)]:
            yield (
                f"Validation differs between {baseline} and {named(unlike)} (task, protocol, floor "
                "or ceiling), so that may explain a difference in score."
            )


def _teachers(findings: Findings, named: Naming) -> Iterator[str]:
    if sheltered := [
        arm
        for arm, taught in findings.teaching.items()
        if arm in findings.at_floor
        and taught.success >= _HIGH_SUCCESS
        and (taught.moved or findings.trained[arm].chooses_levels)
    ]:
        yield (
            f"The students of {named(sheltered)} mostly succeeded in training, yet stayed at the "
            "random student's score in validation. What they learned under the teacher does not "
            "carry over: it must reach the task's own setting, and earlier."
        )
    alike = defaultdict(list)
    for arm, taught in findings.teaching.items():
        for fault, runs in taught.faults.items():
            alike[fault, runs, taught.runs].append(arm)
    for (fault, runs, total), arms in alike.items():
        yield f"In {runs} of {count(total, 'run')} of {named(arms)}, the teacher {fault}."


def _weak_statistics(findings: Findings, named: Naming) -> Iterator[str]:
    summary = findings.summary
    arms, seeds = summary["arm"], summary["seeds"]
    finished = findings.runs[findings.runs["status"] == "finished"]
    if undefined := list(finished["arm"][~np.isfinite(finished["auc"])].unique()):
        yield (
            f"Some scores of {named(undefined)} are not finite numbers, or are beyond "
            f"{LARGEST_SCORE:g}, so those runs count as failed: check the task's scoring."
        )
    if (seeds == 1).any():
        yield f"There is no interval for {named(arms[seeds == 1])}: that needs at least two seeds."
    if seeds.between(2, ENOUGH_SEEDS - 1).any():
        yield (
            f"With under {ENOUGH_SEEDS} seeds, the intervals of scores are too narrow: they "
            "contain the true value less often than 95% of the time."
        )
    if findings.study.record.plans and findings.family:
        yield (
            "Arms stopped getting seeds once they were decided. The verdicts allow for that, but "
            "the gain of an arm that stopped early tends to look somewhat too large."
        )


def _naming(findings: Findings) -> Naming:
    labels = shortened(findings.arms)
    return lambda arms: names([labels[arm] for arm in arms])

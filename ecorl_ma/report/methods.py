"""A paragraph on how a study was run and judged, for the methods section of a paper."""

import itertools
from collections.abc import Iterable

from ecorl_ma.results.records import ArmRecord
from ecorl_ma.results.summary import Findings
from ecorl_ma.support.text import count, listed, names, printable

_MOST_LISTED = 6
_ORIGINS = {
    "imported": "The curves of {} were made elsewhere and imported.",
    "continued": "The runs of {} were continued from a smaller budget, which had paced their "
    "schedules until then.",
}


def methods(findings: Findings) -> str:
    trained = findings.study.record.trained
    sentences = [*_training(findings, trained), *_validation(findings, trained)] if trained else []
    sentences += [*_origins(findings), *_runs(findings), *_testing(findings)]
    return printable(" ".join(sentences))


def protocol(arm: ArmRecord) -> str:
    """An arm's validation, in words."""
    levels, steps = arm.validation.tasks, arm.validation.steps
    return f"{count(levels, 'fixed level')} of {count(steps, 'step')}, with {actions(arm)}"


def actions(arm: ArmRecord) -> str:
    """How an arm's validation chose its actions."""
    if arm.sampled:
        return "actions sampled from the policy"
    epsilon = arm.validation.epsilon
    return f"epsilon-greedy actions (epsilon = {epsilon:g})" if epsilon else "greedy actions"


def _training(findings: Findings, arms: list[ArmRecord]) -> Iterable[str]:
    study = findings.study.record
    conditions = (
        f"{'in episodes' if arm.episodic else 'in one life without resets'} with the {arm.reward} "
        "reward"
        for arm in arms
    )
    yield (
        f"We trained {_some('student', (arm.student.label for arm in arms))} on "
        f"{_some('task', (arm.task.label for arm in arms))} under "
        f"{_some('teacher', (arm.teacher.label for arm in arms))}, "
        f"{listed(list(dict.fromkeys(conditions)))}, for {count(study.steps, 'step')} per run, "
        f"using ecorl-ma {study.versions.get('ecorl-ma', '')}".rstrip()
        + "."
    )


def _origins(findings: Findings) -> Iterable[str]:
    arms = {origin: [a for a, o in findings.origins.items() if o == origin] for origin in _ORIGINS}
    for origin, sentence in _ORIGINS.items():
        if arms[origin]:
            yield sentence.format(names(arms[origin]))
    if started := [name for name, arm in findings.trained.items() if arm.student.start]:
        yield f"The runs of {names(started)} started from the weights of trained students."


def _runs(findings: Findings) -> Iterable[str]:
    seeds = findings.summary["seeds"]
    span = f"{seeds.min()} to " * int(seeds.min() < seeds.max()) + count(
        seeds.max(), "finished run"
    )
    shared = set.intersection(*(set(arm.seeds) for arm in findings.arms.values()))
    paired = bool(shared) and "imported" not in findings.origins.values()
    yield f"Each arm has {span}{', and the arms share their random seeds' * paired}."
    if pending := findings.summary["pending"].sum():
        yield f"The study was stopped before its end, with {count(pending, 'run')} still to do."
    if failed := findings.summary["failed"].sum():
        yield (
            f"{count(failed, 'run')} failed. Failed runs are excluded from all scores, and a "
            "verdict had to hold both without them and with them ranked lowest."
        )
    late = f" from step {findings.first_step:,}" if findings.first_step else ""
    yield (
        f"A run's auc is its mean score over training{late}, and its final score is the mean over "
        "the last tenth of training. We report interquartile means over seeds with 95% percentile "
        "bootstrap intervals."
    )


def _validation(findings: Findings, arms: list[ArmRecord]) -> Iterable[str]:
    protocols = dict.fromkeys(map(protocol, arms))
    scores = dict.fromkeys(arm.score_label for arm in arms)
    yield (
        f"Every {count(findings.study.record.eval_every, 'step')} the policy was evaluated, "
        f"without shaping, on {', or on '.join(protocols)}; the score is the "
        f"{' or the '.join(scores)}."
    )


def _testing(findings: Findings) -> Iterable[str]:
    if not findings.family:
        return
    kinds = {comparison.kind for comparison in findings.family}
    factor = findings.design.factor.replace("_", " ")
    used = dict.fromkeys(group.arms[group.baseline] for group in findings.groups if group.baseline)
    baseline = " or ".join(used) or findings.design.baseline
    if used.keys() - {findings.design.baseline}:
        baseline += f" (where every run of {findings.design.baseline} failed)"
    yield (
        f"Arms that differ only in {factor} were compared with the baseline, "
        f"{baseline}{', and with each other' if 'order' in kinds else ''}, by "
        "two-sided Mann-Whitney tests (exact up to 60 runs). Gains are differences of "
        "interquartile means, with expanded percentile bootstrap intervals (Hesterberg, 2014)."
    )
    if "across groups" in kinds:
        yield (
            "Across groups we report the mean probability of improvement with a stratified "
            "bootstrap interval (Agarwal et al., 2021), and test each seed's mean rank."
        )
    if findings.study.record.repeated:
        yield (
            "Seeds were added after the results had been analysed. A comparison's first analysis "
            "had 96% of the error rate, and each further one 1/2, 1/3 and so on of what was left. "
            "A verdict also had to hold on all the runs."
        )
    for plan in findings.study.record.plans:
        sizes = listed([str(after - before) for before, after in itertools.pairwise([0, *plan])])
        yield (
            f"Seeds were planned in batches of {sizes}; an arm received no further seeds once its "
            "auc was decided against the baseline, and p-values allow for the repeated analyses "
            "(Pocock, 1977). Estimates are not adjusted for this stopping."
        )
    scope = (
        f"over the {count(len(findings.family), 'comparison')}, for auc and for final separately"
    )
    if findings.summary["pending"].any():
        yield (
            f"P-values were adjusted by Holm's weighted step-down procedure {scope}. They do not "
            "allow for the choice of when to stop the study."
        )
    else:
        yield f"Holm's weighted step-down procedure holds the family-wise error rate at 5% {scope}."


def _in_prose(spelling: str) -> str:
    """`linear (every=10, start=3)` for `linear:every=10,start=3`."""
    name, _, options = spelling.rpartition(":")
    return f"{name} ({options.replace(',', ', ')})" if name and "=" in options else spelling


def _some(kind: str, labels: Iterable[str]) -> str:
    distinct = list(map(_in_prose, dict.fromkeys(labels)))
    if len(distinct) > _MOST_LISTED:
        return count(len(distinct), kind)
    return f"the {kind}{'s' * (len(distinct) > 1)} {listed(distinct)}"

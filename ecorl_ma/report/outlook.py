"""What to do next: how many seeds a verdict would take, or what to change instead."""

import math

from ecorl_ma.core.suites import VALIDATION
from ecorl_ma.report.labels import briefly, shortened
from ecorl_ma.results.significance import fewest_seeds
from ecorl_ma.results.summary import Findings
from ecorl_ma.results.verdicts import level_left, seeds_to_decide
from ecorl_ma.support.text import count, listed, names, number

_MOST_SEEDS_ADVISED = 200


def instead_of_seeds(findings: Findings) -> str:
    """For a study in which no arm is above the random student."""
    rows = findings.summary.set_index("arm")
    best = (rows["final"] - rows["floor"]).idxmax()
    name = briefly([shortened(findings.arms)[best]], "")
    who = "It" if len(rows) == 1 else f"The best, {name}," if name else "The best"
    return (
        f"{who} ends at {number(rows.loc[best, 'final'])}, against the random student's "
        f"{number(rows.loc[best, 'floor'])}. In place of more seeds, try more steps, "
        "another student, an easier task, or knobs that give a teacher an easier start."
    )


def idle_knobs(findings: Findings) -> str:
    """For undecided arms whose teachers moved only knobs that seem not to reach the env."""
    if not (idle := _moving_idle_knobs(findings)):
        return ""
    labels = shortened(findings.arms)
    knobs = dict.fromkeys(knob for arm in idle for knob in findings.teaching[arm].moved)
    return (
        f"The teacher of {names([labels[arm] for arm in idle])} moved only {listed(list(knobs))}, "
        "which made no difference to random play. Before adding seeds, check that what it sets "
        "reaches the env."
    )


def _moving_idle_knobs(findings: Findings) -> list[str]:
    undecided = findings.summary.query("auc_verdict == 'undecided'")["arm"]
    return [
        arm
        for arm in undecided
        if arm in findings.teaching
        and (moved := findings.teaching[arm].moved)
        and set(moved) <= set(findings.trained[arm].idle_knobs)
    ]


def seeds_outlook(findings: Findings) -> str:
    """A sentence on how many seeds the undecided comparisons would need."""
    verdicts, record = findings.verdicts["auc"], findings.study.record
    if findings.summary["pending"].any():
        undecided = (findings.summary["auc_verdict"] == "undecided").any()
        return "More runs are still to come." if undecided else ""
    learned = findings.finished_runs.keys() - findings.at_floor
    estimates = seeds_to_decide(
        findings.validation.by_seed[VALIDATION, "auc"], verdicts, record.log()
    )
    idle = _moving_idle_knobs(findings)
    needed = {
        arm: seeds
        for arm, seeds in estimates.items()
        if arm not in idle and learned & findings.group_of[arm].arms.keys()
    }
    if not needed:
        return ""
    if record.plan:
        return (
            f"{count(len(needed), 'comparison')} stayed undecided at the limit of "
            f"{count(len(record.seeds), 'seed')}, which does not mean that those arms are equal."
        )
    fewest = fewest_seeds(level_left(verdicts))
    if findings.summary["seeds"].max() < fewest:
        return (
            f"There are too few seeds for {count(len(needed), 'comparison')}: even the clearest "
            f"difference needs {fewest} seeds per arm to be significant."
        )
    labels = shortened(findings.arms)
    near = sorted((a for a in needed if needed[a] <= _MOST_SEEDS_ADVISED), key=needed.__getitem__)
    if not near:
        return (
            "The undecided differences are so small that a verdict would take over "
            f"{_MOST_SEEDS_ADVISED} seeds per arm."
        )
    each = [f"about {_rounded(needed[a])} seeds for {names([labels[a]])}" for a in near[:3]]
    if rest := len(needed) - len(each):
        each.append(f"more for {count(rest, 'other arm')}")
    return f"If the differences so far are typical, a verdict would take {listed(each)}."


def advice(findings: Findings) -> str:
    if findings.study.record.plan or not seeds_outlook(findings):
        return ""
    if findings.summary["pending"].any() or set(findings.origins.values()) == {"imported"}:
        return "Undecided does not mean equal."
    return (
        "Undecided does not mean equal. To add seeds until the arms are decided, repeat the "
        "command with --max-seeds N. Verdicts allow for every analysis, so a further one needs a "
        "clearer difference than this one did."
    )


def _rounded(seeds: float) -> int:
    return int(seeds if seeds <= 20 else 5 * math.ceil(seeds / 5))

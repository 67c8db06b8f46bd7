"""The report's conclusion in plain sentences, based on auc (the mean score over training)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ecorl_ma.report.labels import shortened
from ecorl_ma.results.groups import Group
from ecorl_ma.results.significance import fewest_seeds
from ecorl_ma.results.summary import Findings
from ecorl_ma.results.verdicts import (
    level_left,
    possible_ranks,
    seeds_to_decide,
)
from ecorl_ma.support.text import count, listed, names, number, printable, shown

_MOST_SEEDS_ADVISED = 200
_VERBS = {"higher": "beat", "lower": "scored lower than"}


def answer(findings: Findings) -> tuple[str, str]:
    """Two sentences: the verdicts on auc, and the answer to the obvious next question."""
    summary = findings.summary
    if not summary["seeds"].any():
        if summary["pending"].any():
            return "No run has finished yet.", "Write the report again when some have."
        return "Every run failed.", "The errors are listed below."
    if len(summary) == 1:
        row = summary.iloc[0]
        return (
            f"{_briefly([row['arm']], 'The arm')} ends at a score of {number(row['final'])}.",
            f"There is one arm, with {count(row['seeds'], 'seed')}, so nothing is compared.",
        )
    judged = [c for c in findings.family if c.kind == "baseline"]
    if not judged:
        reasons = [*_not_compared(findings), "A comparison needs finished runs of two arms."]
        return "No arm can be compared with a baseline.", reasons[0]
    sides: dict[str, str] = {c.arms[0]: findings.verdicts["auc"][c].side for c in judged}
    groups = [group for group in findings.groups if sides.keys() & group.arms.keys()]
    if len(groups) > 1:
        return _in_groups(findings, sides), _across_groups(findings) or _outlook(findings)
    return _in_one_group(findings, groups[0], sides), _next_question(findings, groups[0], sides)


def details(findings: Findings) -> list[str]:
    """The sentences after the table: missing verdicts, surprises on final, and seeds needed."""
    said = answer(findings)
    sentences = [
        *_not_compared(findings),
        _at_the_end(findings),
        _outlook(findings),
        _advice(findings),
    ]
    return [sentence for sentence in sentences if sentence and sentence not in said]


def _in_one_group(findings: Findings, group: Group, sides: dict[str, str]) -> str:
    labels = shortened(group.arms.values())
    baseline = _briefly([labels[group.arms[group.baseline or ""]]], "the baseline")

    def who(side: str) -> str:
        arms = [labels[group.arms[arm]] for arm in sides if sides[arm] == side]
        return _briefly(arms, f"{len(arms)} of {count(len(sides), 'arm')}") if arms else ""

    higher, lower, undecided = map(who, ("higher", "lower", "undecided"))
    if not higher and not lower:
        subject = undecided if undecided.startswith('"') else "any arm"
        when = " over the whole of training" if _at_the_end(findings) else ""
        return f"No significant difference from {baseline} was found for {subject}{when}."
    both = " both" if higher.startswith('"') and Counter(sides.values())["higher"] == 2 else ""
    clauses = [f"{higher}{both} beat {baseline}"] if higher else []
    if lower:
        clauses.append(f"{lower} scored lower" + ("" if higher else f" than {baseline}"))
    if undecided:
        clauses.append(f"no significant difference was found for {undecided}")
    return "; ".join(clauses) + "."


def _next_question(findings: Findings, group: Group, sides: dict[str, str]) -> str:
    """Which winner is best; or else the size of the difference; or else the seeds needed."""
    labels = shortened(group.arms.values())
    winners = [arm for arm in sides if sides[arm] == "higher"]
    if len(winners) > 1:
        ranks = possible_ranks(group, findings.verdicts["auc"])
        leaders = [labels[group.arms[arm]] for arm in winners if 1 in ranks[arm]]
        if len(leaders) == len(winners) == 2:
            return "The seeds cannot rank the two."
        who = _briefly(leaders, f"those {len(leaders)}" if len(leaders) > 1 else "One of them")
        if len(leaders) > 1:
            return f"The seeds cannot tell which of {who} is best."
        if any(ranks[arm] == range(1, 2) for arm in winners):
            return f"{who} also beat every other arm."
        return f"{who} is the only one of them that no other arm beat."
    if not (decided := winners or [arm for arm in sides if sides[arm] == "lower"]):
        return _at_the_end(findings) or _outlook(findings) or "Their runs have not finished yet."
    rows = findings.summary.set_index("arm")
    arm = rows.loc[decided, "auc_gain"].abs().fillna(0).idxmax()
    return (
        f"The mean score over training (auc) of {_briefly([labels[group.arms[arm]]], 'that arm')} "
        f"is {number(rows.loc[arm, 'auc'])}, against {number(rows.loc[group.baseline, 'auc'])}: "
        f"a difference of {' '.join(shown(rows.loc[arm], 'auc_gain'))}."
    )


def _in_groups(findings: Findings, sides: dict[str, str]) -> str:
    """For each teacher (or other factor value), in how many groups it beat or lost."""
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for arm, side in sides.items():
        tally[findings.level(arm)][side] += 1
    standing = {findings.level(findings.group_of[arm].baseline or "") for arm in sides}
    labels = shortened([*tally, *standing])
    baseline = "its baseline"
    if len(standing) == 1:
        baseline = _briefly([labels[min(standing)]], baseline)
    alike = defaultdict(list)
    for side in _VERBS:
        for level, counts in tally.items():
            if counts[side]:
                alike[side, counts[side], counts.total()].append(labels[level])
    if not alike:
        return f"Within each group, no arm differs significantly from {baseline}."
    if len(alike) > 3 or not all(_briefly(levels, "") for levels in alike.values()):
        counts = Counter(sides.values())
        return (
            f"Of {len(sides)} arms, {counts['higher']} beat their group's baseline and "
            f"{counts['lower']} scored lower."
        )
    clauses = [
        f"{names(levels)} {_VERBS[side]} {baseline} in "
        + ("both groups" if groups == total == 2 else f"{groups} of {count(total, 'group')}")
        for (side, groups, total), levels in alike.items()
    ]
    return "; ".join(clauses) + "."


def _across_groups(findings: Findings) -> str:
    pooled = {c: v.side for c, v in findings.verdicts["auc"].items() if c.kind == "across groups"}
    labels = shortened(map(findings.level, findings.arms))
    clauses: list[str] = []
    for side, verb in _VERBS.items():
        if levels := [labels[findings.level(c.arms[0])] for c in pooled if pooled[c] == side]:
            who = _briefly(levels, f"{len(levels)} of {len(pooled)}")
            clauses.append(f"{who} {verb} {'it' if clauses else 'the baseline'}")
    if clauses:
        return f"Over all groups together, {listed(clauses)}."
    return "Over all groups together, there is no significant difference." if pooled else ""


def _at_the_end(findings: Findings) -> str:
    """A sentence on the verdicts on final that differ from those on auc."""
    auc, final = findings.verdicts["auc"], findings.verdicts["final"]
    labels = shortened(findings.arms)
    clauses = []
    for side, verb in _VERBS.items():
        judged = (c for c in final if c.kind == "baseline" and final[c].side == side != auc[c].side)
        if arms := [labels[comparison.arms[0]] for comparison in judged]:
            clauses.append(f"{_briefly(arms, count(len(arms), 'further arm'))} {verb} the baseline")
    return f"At the end of training, though, {listed(clauses)}." if clauses else ""


def _outlook(findings: Findings) -> str:
    """A sentence on how many seeds the undecided comparisons would need."""
    verdicts, record = findings.verdicts["auc"], findings.study.record
    needed = seeds_to_decide(findings.validation.by_seed["validation", "auc"], verdicts)
    if not needed:
        return ""
    if record.batches:
        if findings.summary["pending"].any():
            return "More seeds are still to come."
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
    near = sorted(
        (arm for arm in needed if needed[arm] <= _MOST_SEEDS_ADVISED), key=needed.__getitem__
    )
    if not near:
        return (
            "The undecided differences are so small that a verdict would take over "
            f"{_MOST_SEEDS_ADVISED} seeds per arm."
        )
    estimates = [f"about {_rounded(needed[a])} seeds for {names([labels[a]])}" for a in near[:3]]
    if rest := len(needed) - len(estimates):
        estimates.append(f"more for {count(rest, 'other arm')}")
    return f"If the differences so far are typical, a verdict would take {listed(estimates)}."


def _advice(findings: Findings) -> str:
    if findings.study.record.batches or not _outlook(findings):
        return ""
    if set(findings.origins.values()) == {"imported"}:
        return "Undecided does not mean equal."
    return (
        "Undecided does not mean equal. To add seeds until the arms are decided, repeat the "
        "command with --max-seeds N, which corrects for the repeated tests. Raising --seeds by "
        "hand until a verdict appears would make false verdicts more likely."
    )


def _not_compared(findings: Findings) -> Iterator[str]:
    reasons = defaultdict(list)
    for group in findings.groups:
        if group.baseline is None:
            for arm in group.compared:
                nearest, differences = findings.design.unlike(arm)
                reasons[nearest, listed(differences)].append(arm)
    for (nearest, what), arms in reasons.items():
        yield (
            f"There is no verdict for {names(arms)}, because no baseline has the same settings: "
            f"{names([nearest])} also differs in {printable(what)}."
        )


def _rounded(seeds: float) -> int:
    return int(seeds if seeds <= 20 else 5 * math.ceil(seeds / 5))


def _briefly(arms: Sequence[str], otherwise: str) -> str:
    brief = len(arms) <= 4 and len(names(arms)) <= 60 and all(len(arm) <= 36 for arm in arms)
    return names(arms) if brief else otherwise

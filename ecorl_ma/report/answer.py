"""The report's conclusion in plain sentences, based on auc (the mean score over training)."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from ecorl_ma.core.suites import VALIDATION
from ecorl_ma.report.labels import briefly, shortened
from ecorl_ma.report.outlook import advice, idle_knobs, instead_of_seeds, seeds_outlook
from ecorl_ma.report.score_tables import smallest_difference
from ecorl_ma.results.groups import Group
from ecorl_ma.results.summary import Findings
from ecorl_ma.results.verdicts import possible_ranks
from ecorl_ma.support.text import count, listed, names, number, printable, shown

_VERBS = {"higher": "beat", "lower": "scored lower than"}
_COSTLY_PROBES = 0.1  # as a share of the training steps

Sides = dict[str, str]
"""For each arm that has a verdict against its baseline, that verdict."""


def answer(findings: Findings) -> tuple[str, str]:
    """The headline, which counts any missing runs, and the answer to the obvious next question."""
    if not findings.finished_runs:
        if findings.summary["pending"].any():
            return "No run has finished yet.", "Write the report again when some have."
        return "Every run failed.", "The errors are listed below."
    if findings.at_floor == findings.finished_runs.keys():
        claim, then = "No arm scored clearly above a random student", instead_of_seeds(findings)
    else:
        claim, then = _verdicts(findings)
        then = " ".join(filter(None, [then, *_probe_costs(findings)]))
    headline = "; ".join([claim, *_missing_runs(findings)]) + "."
    return headline, " ".join(filter(None, [idle_knobs(findings), then]))


def details(findings: Findings) -> list[str]:
    """The sentences after the table: missing verdicts, surprises on final, and seeds needed."""
    said = " ".join(answer(findings))
    sentences = [
        *_not_compared(findings),
        _groups_at_floor(findings),
        _at_the_end(findings),
        seeds_outlook(findings),
        advice(findings),
    ]
    return [sentence for sentence in sentences if sentence not in said]


def _verdicts(findings: Findings) -> tuple[str, str]:
    summary = findings.summary
    if len(summary) == 1:
        row = summary.iloc[0]
        return (
            f"{briefly([row['arm']], 'The arm')} ends at a score of {number(row['final'])}",
            f"There is one arm, with {count(row['seeds'], 'seed')}, so nothing is compared.",
        )
    sides: Sides = summary.set_index("arm")["auc_verdict"].dropna().to_dict()
    if not sides:
        reasons = [*_not_compared(findings), "A comparison needs finished runs of two arms."]
        return "No arm can be compared with a baseline", reasons[0]
    if len(findings.groups) > 1:
        return _in_groups(findings, sides), _across_groups(findings) or seeds_outlook(findings)
    [group] = findings.groups
    return _in_one_group(findings, group, sides), _next_question(findings, group, sides)


def _in_one_group(findings: Findings, group: Group, sides: Sides) -> str:
    labels = shortened(group.arms.values())
    baseline = briefly([labels[group.arms[group.baseline or ""]]], "the baseline")
    higher, lower, undecided = (
        [labels[group.arms[arm]] for arm in sides if sides[arm] == side]
        for side in (*_VERBS, "undecided")
    )

    def who(arms: list[str]) -> str:
        return briefly(arms, f"{len(arms)} of {count(len(sides), 'arm')}")

    if not higher and not lower:
        subject = briefly(undecided, "any arm")
        when = " over the whole of training" if _at_the_end(findings) else ""
        return f"No significant difference from {baseline} was found for {subject}{when}"
    both = " both" if len(higher) == 2 and briefly(higher, "") else ""
    clauses = [f"{who(higher)}{both} beat {baseline}"] if higher else []
    if lower:
        clauses.append(f"{who(lower)} scored lower" + ("" if higher else f" than {baseline}"))
    if undecided:
        clauses.append(f"no significant difference was found for {who(undecided)}")
    return "; ".join(clauses)


def _next_question(findings: Findings, group: Group, sides: Sides) -> str:
    """Which winner is best; or else the size of the difference; or else the seeds needed."""
    labels = shortened(group.arms.values())
    winners = [arm for arm in sides if sides[arm] == "higher"]
    if len(winners) > 1:
        ranks = possible_ranks(group, findings.verdicts["auc"])
        leaders = [labels[group.arms[arm]] for arm in winners if 1 in ranks[arm]]
        if len(leaders) == len(winners) == 2:
            return "The seeds cannot rank the two."
        who = briefly(leaders, f"those {len(leaders)}" if len(leaders) > 1 else "One of them")
        if len(leaders) > 1:
            return f"The seeds cannot tell which of {who} is best."
        if any(ranks[arm] == range(1, 2) for arm in winners):
            return f"{who} also beat every other arm."
        return f"{who} is the only one of them that no other arm beat."
    if not (decided := winners or [arm for arm in sides if sides[arm] == "lower"]):
        return _at_the_end(findings) or seeds_outlook(findings)
    rows = findings.summary.set_index("arm")
    arm = rows.loc[decided, "auc_gain"].abs().idxmax()
    apart = smallest_difference(findings.validation, VALIDATION, "auc", group)
    ours, theirs = (number(rows.loc[each, "auc"], apart) for each in (arm, group.baseline))
    return (
        f"The mean score over training (auc) of {briefly([labels[group.arms[arm]]], 'that arm')} "
        f"is {ours}, against {theirs}: "
        f"a difference of {' '.join(shown(rows.loc[arm], 'auc_gain', apart))}."
    )


def _in_groups(findings: Findings, sides: Sides) -> str:
    """For each teacher (or other factor value), in which groups it beat or lost."""
    titles = shortened(group.name for group in findings.groups)
    where = defaultdict(list)
    for arm, side in sides.items():
        where[side, findings.factor_value(arm)].append(titles[findings.group_of[arm].name])
    totals = Counter(map(findings.factor_value, findings.arms))
    standing = {findings.factor_value(findings.group_of[arm].baseline or "") for arm in sides}
    labels = shortened(totals)
    baseline = "its baseline"
    if len(standing) == 1:
        baseline = briefly([labels[min(standing)]], baseline)
    alike = defaultdict(list)
    for side in _VERBS:
        for value, total in totals.items():
            if groups := where[side, value]:
                share = f"{len(groups)} of {count(total, 'group')}"
                if len(groups) < total or total == 1:
                    share = briefly(groups, share)
                alike[side, "both groups" if len(groups) == total == 2 else share].append(value)
    if not alike:
        return f"Within each group, no arm differs significantly from {baseline}"
    subjects = [briefly([labels[value] for value in values], "") for values in alike.values()]
    if len(alike) > 3 or not all(subjects):
        counts = Counter(sides.values())
        return (
            f"Of {len(sides)} arms, {counts['higher']} beat their group's baseline and "
            f"{counts['lower']} scored lower"
        )
    return "; ".join(
        f"{subject} {_VERBS[side]} {baseline} in {share}"
        for subject, (side, share) in zip(subjects, alike, strict=True)
    )


def _across_groups(findings: Findings) -> str:
    pooled = {c: v.side for c, v in findings.verdicts["auc"].items() if c.kind == "across groups"}
    labels = shortened(map(findings.factor_value, findings.arms))
    clauses: list[str] = []
    for side, verb in _VERBS.items():
        if values := [
            labels[findings.factor_value(c.arms[0])] for c in pooled if pooled[c] == side
        ]:
            who = briefly(values, f"{len(values)} of {len(pooled)}")
            clauses.append(f"{who} {verb} {'it' if clauses else 'the baseline'}")
    if clauses:
        return f"Over all groups together, {listed(clauses)}."
    return "Over all groups together, there is no significant difference." if pooled else ""


def _missing_runs(findings: Findings) -> Iterator[str]:
    summary, labels = findings.summary, shortened(findings.arms)
    total = count(int(summary[["seeds", "failed", "pending"]].to_numpy().sum()), "run")
    lost = summary[(summary["seeds"] == 0) & (summary["pending"] == 0)]
    if len(lost):
        arms = [labels[arm] for arm in lost["arm"]]
        yield f"every run of {briefly(arms, count(len(arms), 'arm'))} failed"
    if (failed := summary["failed"].sum()) > lost["failed"].sum():
        yield f"{'in all, ' * bool(len(lost))}{failed:,} of {total} failed"
    if pending := summary["pending"].sum():
        yield f"{pending:,} of {total} {'has' if pending == 1 else 'have'} not ended"


def _probe_costs(findings: Findings) -> Iterator[str]:
    """For the winners that probed much: how much, and whether they win with the probes counted."""
    rows = findings.summary.set_index("arm")
    ratios = (rows["probe_steps"] / rows["steps"]).fillna(0).to_dict()
    leads = defaultdict(list)
    for comparison, (side, _) in findings.verdicts["auc"].items():
        winners = comparison.arms if side == "higher" else comparison.against
        ratio = max(ratios[arm] for arm in winners)
        if side in _VERBS and comparison.kind != "order" and ratio >= _COSTLY_PROBES:
            holds = findings.at_equal_steps.verdicts[VALIDATION, "auc"][comparison].side == side
            leads[findings.factor_value(winners[0])].append((ratio, holds))
    labels, alike = shortened(map(findings.factor_value, findings.arms)), defaultdict(list)
    for value, its in leads.items():
        alike[frozenset(holds for _, holds in its)].append(value)
    for outcomes, values in alike.items():
        costs = {f"{ratio:.1f}" for value in values for ratio, _ in leads[value]}
        holds_in = "holds" if all(outcomes) else "holds only in part"
        yield (
            f"The probes of {names([labels[value] for value in values])} took "
            f"{'up to ' * (len(costs) > 1)}{max(costs, key=float)} times as many steps as "
            "training, and at equal total steps the lead "
            f"{holds_in if any(outcomes) else 'does not hold'}."
        )


def _groups_at_floor(findings: Findings) -> str:
    """If the headline does not say it of the whole study."""
    learned = findings.finished_runs.keys() - findings.at_floor
    titles = shortened(group.name for group in findings.groups)
    groups = [
        titles[group.name]
        for group in findings.groups
        if findings.at_floor & group.arms.keys() and learned.isdisjoint(group.arms)
    ]
    if not (groups and learned):
        return ""
    where = briefly(groups, count(len(groups), "group"))
    return f"In {where}, no arm scored clearly above a random student."


def _at_the_end(findings: Findings) -> str:
    """A sentence on the verdicts on final that differ from those on auc."""
    auc, final = findings.verdicts["auc"], findings.verdicts["final"]
    labels = shortened(findings.arms)
    clauses = []
    for side, verb in _VERBS.items():
        judged = (c for c in findings.against_baselines if final[c].side == side != auc[c].side)
        if arms := [labels[comparison.arms[0]] for comparison in judged]:
            clauses.append(f"{briefly(arms, count(len(arms), 'further arm'))} {verb} the baseline")
    return f"At the end of training, though, {listed(clauses)}." if clauses else ""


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

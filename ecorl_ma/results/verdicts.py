"""Which differences between arms are significant, at a family-wise error rate of 5%.

Everything here works on plain scores, so it serves any measure from any source.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ecorl_ma.results.groups import Group
from ecorl_ma.results.records import Analysis
from ecorl_ma.results.repeated import FIRST_SHARE, Look, allowing_for, next_share
from ecorl_ma.results.significance import (
    ERROR_RATE,
    holm,
    midranks,
    rank_test,
    seeds_needed,
)

BySeed = Mapping[str, Mapping[int, float]]
"""For each arm, the score of each seed. That of a failed or missing run is NaN."""
_Side = list[Mapping[int, float]]
"""The scores by seed of each arm on one side of a comparison."""

MOST_RANKED = 50
"""In a larger group, arms are compared with the baseline but not with each other."""
_ORDER_WEIGHT = 0.02  # of all comparisons between other arms together; one with a baseline has 1


@dataclass(frozen=True)
class Comparison:
    """A significance test to be made between two sets of arms.

    Attributes:
        arms: One arm's name; or for a comparison across groups, one from each group.
        against: The arms on the other side, in the same form.
        kind: "baseline", "order" (between two arms that are not the baseline) or "across groups".
        weight: Its share of the error rate, relative to the other comparisons judged with it.
    """

    arms: tuple[str, ...]
    against: tuple[str, ...]
    kind: Literal["baseline", "order", "across groups"] = "baseline"
    weight: float = 1.0


class Verdict(NamedTuple):
    side: Literal["higher", "lower", "undecided"]
    p: float
    """Adjusted for the report's other comparisons, and for repeated analyses."""


def comparisons(groups: Sequence[Group]) -> list[Comparison]:
    """All that a report may claim: gains over a baseline, in and across groups, and the order."""
    family, by_value = [], defaultdict(list)
    pairs: list[tuple[str, str]] = []
    for group in groups:
        # With the lost arms, or an arm would gain across groups by crashing in its worst one.
        others = [arm for arm in group.arms if arm != group.baseline]
        if group.baseline is not None:
            for arm in others:
                family.append(Comparison((arm,), (group.baseline,)))
                by_value[group.arms[arm], group.arms[group.baseline]].append((arm, group.baseline))
        if len(group.arms) <= MOST_RANKED:
            pairs += itertools.combinations(others, 2)
    for pooled in by_value.values():
        if len(pooled) > 1:
            arms, baselines = zip(*pooled, strict=True)
            family.append(Comparison(arms, baselines, "across groups", len(pooled) / 2))
    return family + [Comparison((b,), (a,), "order", _ORDER_WEIGHT / len(pairs)) for a, b in pairs]


def judge(
    scores: BySeed, family: Sequence[Comparison], log: Sequence[Analysis] = ()
) -> dict[Comparison, Verdict]:
    """Test each comparison, so that the chance of any false verdict is at most 5%.

    Args:
        scores: For each arm, each seed's score on one measure; NaN for a failed run.
        family: The comparisons, which must be chosen without looking at the scores.
        log: If seeds may be added after a verdict, the runs that each analysis has added. Without
            it, the scores are analysed once and for all.

    Returns:
        For each comparison, its `side` ("higher", "lower" or "undecided") and adjusted `p`.
    """
    stages = _stages(scores, log)
    found = [
        allowing_for(_looks(stages, comparison)) if log else _evidence(scores, comparison)
        for comparison in family
    ]
    adjusted = holm([p for _, p in found], [comparison.weight for comparison in family])
    return {
        comparison: Verdict("undecided" if p > ERROR_RATE else "higher" if sign > 0 else "lower", p)
        for comparison, (sign, _), p in zip(family, found, adjusted.tolist(), strict=True)
    }


def open_arms(verdicts: Mapping[Comparison, Verdict], lost: Collection[str] = ()) -> set[str]:
    """The arms that need more seeds: those undecided against a baseline, and those baselines.

    More seeds would not help an arm in `lost`, whose runs all failed.
    """
    return {
        arm
        for comparison, verdict in verdicts.items()
        if comparison.kind == "baseline" and verdict.side == "undecided"
        if comparison.arms[0] not in lost
        for arm in comparison.arms + comparison.against
    }


def possible_ranks(group: Group, verdicts: Mapping[Comparison, Verdict]) -> dict[str, range]:
    """The places, from 1 for the highest, that the verdicts leave open to each arm of a group."""
    above: dict[str, set[str]] = {arm: set() for arm in group.compared}
    for comparison, verdict in verdicts.items():
        pair = comparison.arms + comparison.against
        if len(pair) == 2 and above.keys() >= set(pair) and verdict.side != "undecided":
            higher, lower = pair if verdict.side == "higher" else reversed(pair)
            above[lower].add(higher)
    # An arm that beat the baseline is also above one that lost to it.
    above = {arm: higher.union(*map(above.__getitem__, higher)) for arm, higher in above.items()}
    below = Counter(itertools.chain.from_iterable(above.values()))
    return {arm: range(1 + len(above[arm]), 1 + len(above) - below[arm]) for arm in above}


def level_left(verdicts: Mapping[Comparison, Verdict], share: float = FIRST_SHARE) -> float:
    """The p-value that a comparison with a baseline must reach, in an analysis with this share."""
    weight = sum(c.weight for c, verdict in verdicts.items() if verdict.side == "undecided")
    return share * ERROR_RATE / max(1, weight)


def seeds_to_decide(
    scores: BySeed, verdicts: Mapping[Comparison, Verdict], log: Sequence[Analysis] = ()
) -> dict[str, float]:
    """For each arm that is undecided against its baseline, about how many seeds it would take.

    That is for one more analysis of the study with this `log`, or else for a new study.
    """
    needed, stages = {}, _stages(scores, log)
    for comparison, verdict in verdicts.items():
        if comparison.kind == "baseline" and verdict.side == "undecided":
            level = level_left(verdicts, next_share(_looks(stages, comparison) if log else []))
            readings = [
                (np.array(list(ours[0].values())), np.array(list(theirs[0].values())))
                for ours, theirs in _readings(scores, comparison)
            ]
            if all(len(side) for reading in readings for side in reading):
                estimates = [seeds_needed(*reading, level) for reading in readings]
                if _evidence(scores, comparison)[0] == 0:
                    estimates.append(math.inf)
                needed[comparison.arms[0]] = max(*estimates, len(readings[-1][0]) + 1)
    return needed


def _stages(scores: BySeed, log: Sequence[Analysis]) -> list[tuple[list[int], BySeed]]:
    """Each analysis's plan and the scores that it saw; at last all of them, logged or not."""
    stages: list[tuple[list[int], BySeed]] = []
    seen: dict[str, Mapping[int, float]] = {arm: {} for arm in scores}
    for analysis in log:
        for arm in analysis.added.keys() & scores.keys():
            new = {seed: scores[arm][seed] for seed in analysis.added[arm] if seed in scores[arm]}
            seen[arm] = {**seen[arm], **new}
        stages.append((analysis.plan, dict(seen)))
    return [*stages, ([], scores)]


def _looks(stages: list[tuple[list[int], BySeed]], comparison: Comparison) -> list[Look]:
    """A comparison is tested at each analysis that gives it new runs, once both sides have some."""
    looks: list[Look] = []
    for plan, scores in stages:
        m, n = (sum(len(scores[a]) for a in side) for side in (comparison.arms, comparison.against))
        if m and n and not (looks and looks[-1].runs == (m, n)):
            looks.append(Look(tuple(plan), (m, n), *_evidence(scores, comparison)))
    return looks


def _evidence(scores: BySeed, comparison: Comparison) -> tuple[int, float]:
    """The leading side and the p-value, treating failed runs in the less favourable way."""
    signs, p_values = zip(*(_test(*r) for r in _readings(scores, comparison)), strict=True)
    return (signs[0], max(p_values)) if len(set(signs)) == 1 else (0, 1.0)


def _readings(scores: BySeed, comparison: Comparison) -> list[list[_Side]]:
    """The two sides' scores. If runs failed, twice: without them, and with them as the worst."""
    sides = [[scores[arm] for arm in arms] for arms in (comparison.arms, comparison.against)]
    survivors: list[_Side] = [
        [{seed: x for seed, x in runs.items() if math.isfinite(x)} for runs in side]
        for side in sides
    ]
    if survivors == sides:
        return [sides]
    worst: list[_Side] = [
        [{seed: x if math.isfinite(x) else -math.inf for seed, x in runs.items()} for runs in side]
        for side in sides
    ]
    return [survivors, worst]


def _test(ours: _Side, theirs: _Side) -> tuple[int, float]:
    """Across groups, a seed counts once, by its mean rank in those that have it (O'Brien, 1984).

    Groups may share their seeds, so their runs are not independent evidence.
    """
    if len(ours) == 1:
        return rank_test(list(ours[0].values()), list(theirs[0].values()))
    by_side: list[dict[int, list[float]]] = [defaultdict(list), defaultdict(list)]
    for pair in zip(ours, theirs, strict=True):
        runs = [(side, seed) for side, arm in enumerate(pair) for seed in arm]
        ranks = midranks(np.array([pair[side][seed] for side, seed in runs])) / (len(runs) + 1)
        for (side, seed), rank in zip(runs, ranks, strict=True):
            by_side[side][seed].append(rank)
    return rank_test(*([np.mean(ranks) for ranks in side.values()] for side in by_side))

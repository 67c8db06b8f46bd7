"""Which differences between arms are significant, at a family-wise error rate of 5%.

Everything here works on plain scores, so it serves any measure from any source.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from ecorl_ma.results.groups import Group
from ecorl_ma.results.significance import (
    ERROR_RATE,
    across_looks,
    holm,
    midranks,
    rank_test,
    seeds_needed,
)

Scores = Mapping[str, Mapping[int, float]]
"""For each arm, the score of each seed that has ended. A failed run's score is NaN."""
Batches = Sequence[Sequence[int]]

MOST_RANKED = 50
"""In a larger group, arms are compared with the baseline but not with each other."""
_ORDER_WEIGHT = 0.1  # of all comparisons between other arms together; one with a baseline has 1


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
    family, by_level = [], defaultdict(list)
    pairs: list[tuple[str, str]] = []
    for group in groups:
        # With the lost arms, or an arm would gain across groups by crashing in its worst one.
        others = [arm for arm in group.arms if arm != group.baseline]
        if group.baseline is not None:
            for arm in others:
                family.append(Comparison((arm,), (group.baseline,)))
                by_level[group.arms[arm], group.arms[group.baseline]].append((arm, group.baseline))
        if len(group.arms) <= MOST_RANKED:
            pairs += itertools.combinations(others, 2)
    for pooled in by_level.values():
        if len(pooled) > 1:
            arms, baselines = zip(*pooled, strict=True)
            family.append(Comparison(arms, baselines, "across groups", len(pooled) / 2))
    return family + [Comparison((b,), (a,), "order", _ORDER_WEIGHT / len(pairs)) for a, b in pairs]


def judge(
    scores: Scores, family: Sequence[Comparison], batches: Batches = ()
) -> dict[Comparison, Verdict]:
    """Test each comparison, so that the chance of any false verdict is at most 5%.

    Args:
        scores: For each arm, each seed's score on one measure; NaN for a failed run.
        family: The comparisons, which must be chosen without looking at the scores.
        batches: For a study that adds seeds until it is decided, the seeds of every planned batch.
            Without them, all the seeds in `scores` are analysed once.

    Returns:
        For each comparison, its `side` ("higher", "lower" or "undecided") and adjusted `p`.
    """
    *_, last = analyses(scores, family, batches)
    return last


def analyses(
    scores: Scores, family: Sequence[Comparison], batches: Batches
) -> Iterator[dict[Comparison, Verdict]]:
    """The verdicts after each batch, from the seeds up to it. A decided comparison stays so.

    A comparison takes part in an analysis only if its arms have ended all of those seeds.
    """
    looks = list(itertools.accumulate(map(list, batches))) or [[]]
    sizes = tuple(map(len, looks))
    weights = [comparison.weight for comparison in family]
    strongest = dict.fromkeys(family, (0, 1.0))
    for seeds in looks:
        complete = {arm for arm, ended in scores.items() if all(seed in ended for seed in seeds)}
        for comparison in family:
            if complete.issuperset(comparison.arms + comparison.against):
                sign, p = _evidence(scores, comparison, seeds)
                if p < strongest[comparison][1]:
                    strongest[comparison] = sign, p
        adjusted = holm([across_looks(p, sizes) for _, p in strongest.values()], weights)
        yield {
            comparison: Verdict(
                "undecided" if p > ERROR_RATE else "higher" if sign > 0 else "lower", p
            )
            for (comparison, (sign, _)), p in zip(strongest.items(), adjusted.tolist(), strict=True)
        }


def open_arms(verdicts: Mapping[Comparison, Verdict]) -> set[str]:
    """The arms that need more seeds: those undecided against a baseline, and those baselines."""
    return {
        arm
        for comparison, verdict in verdicts.items()
        if comparison.kind == "baseline" and verdict.side == "undecided"
        for arm in comparison.arms + comparison.against
    }


def possible_ranks(group: Group, verdicts: Mapping[Comparison, Verdict]) -> dict[str, range]:
    """The places, from 1 for the highest, that the verdicts leave open to each arm of a group."""
    above: dict[str, set[str]] = {arm: set() for arm in group.compared}
    for comparison, verdict in verdicts.items():
        pair = comparison.arms + comparison.against
        if len(pair) == 2 and pair[0] in above and verdict.side != "undecided":
            higher, lower = pair if verdict.side == "higher" else reversed(pair)
            above[lower].add(higher)
    # An arm that beat the baseline is also above one that lost to it.
    above = {arm: higher.union(*map(above.__getitem__, higher)) for arm, higher in above.items()}
    below = Counter(itertools.chain.from_iterable(above.values()))
    return {arm: range(1 + len(above[arm]), 1 + len(above) - below[arm]) for arm in above}


def level_left(verdicts: Mapping[Comparison, Verdict]) -> float:
    """The p-value that the next comparison with a baseline must reach, in a plain study."""
    weight = sum(c.weight for c, verdict in verdicts.items() if verdict.side == "undecided")
    return ERROR_RATE / max(1, weight)


def seeds_to_decide(scores: Scores, verdicts: Mapping[Comparison, Verdict]) -> dict[str, float]:
    """For each arm that is undecided against its baseline, about how many seeds it would take."""
    needed, level = {}, level_left(verdicts)
    for comparison, verdict in verdicts.items():
        if comparison.kind == "baseline" and verdict.side == "undecided":
            readings = [(a[0], b[0]) for a, b in _readings(scores, comparison, [])]
            if all(len(side) for reading in readings for side in reading):
                estimates = [seeds_needed(*reading, level) for reading in readings]
                if _evidence(scores, comparison, [])[0] == 0:
                    estimates.append(math.inf)
                needed[comparison.arms[0]] = max(*estimates, len(readings[-1][0]) + 1)
    return needed


def _evidence(scores: Scores, comparison: Comparison, seeds: list[int]) -> tuple[int, float]:
    """The leading side and the p-value, treating failed runs in the less favourable way."""
    signs, p_values = zip(*(_test(*r) for r in _readings(scores, comparison, seeds)), strict=True)
    return (signs[0], max(p_values)) if len(set(signs)) == 1 else (0, 1.0)


def _readings(scores: Scores, comparison: Comparison, seeds: list[int]) -> list[list[np.ndarray]]:
    """The two sides' scores. If runs failed, twice: without them, and with them as the worst."""
    sides = [_by_seed(scores, arms, seeds) for arms in (comparison.arms, comparison.against)]
    if all(np.isfinite(side).all() for side in sides):
        return [sides]
    survivors = [side[:, np.isfinite(side).all(axis=0)] for side in sides]
    return [survivors, [np.where(np.isfinite(side), side, -np.inf) for side in sides]]


def _by_seed(scores: Scores, arms: Sequence[str], seeds: Sequence[int]) -> np.ndarray:
    """A row for each arm and a column for each seed: by default, each that all of them ended."""
    seeds = seeds or [seed for seed in scores[arms[0]] if all(seed in scores[a] for a in arms)]
    return np.array([[scores[arm][seed] for seed in seeds] for arm in arms])


def _test(ours: np.ndarray, theirs: np.ndarray) -> tuple[int, float]:
    """Across groups, a seed counts once, by its mean rank (O'Brien, 1984).

    Groups share their seeds, so their runs are not independent evidence.
    """
    if len(ours) == 1:
        return rank_test(ours[0], theirs[0])
    ranks = np.mean([midranks(group) for group in np.hstack([ours, theirs])], axis=0)
    return rank_test(*np.split(ranks, [ours.shape[1]]))

"""The error rate and power of the verdicts, by simulation: `python benchmarks/calibration.py`.

The studies of a case are judged all at once, and the first few are checked against the code that
judges a real study. With `--adastop N`, which needs `pip install adastop`, the first N studies of
each case also go through AdaStop.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import stats

from ecorl_ma.results.groups import Group
from ecorl_ma.results.records import Analysis
from ecorl_ma.results.repeated import FIRST_SHARE
from ecorl_ma.results.significance import ERROR_RATE, across_looks, least_p, rank_test
from ecorl_ma.results.statistics import gain, interquartile_mean
from ecorl_ma.results.verdicts import comparisons, judge, open_arms

MAX_SEEDS = 30
ADASTOP_PERMUTATIONS = 500
CHECKED_RUNS = 400
TABLES = {
    "fixed": (None, False, "Fixed seeds"),
    "max-seeds": (MAX_SEEDS, False, f"With --max-seeds {MAX_SEEDS}"),
    "by-hand": (MAX_SEEDS, True, f"Seeds raised by hand up to {MAX_SEEDS}"),
    "no-end": (200, True, "Seeds raised by hand up to 200"),
}
"""For each: the most seeds, whether they are added by hand, and the title."""


def normal(rng: np.random.Generator, better: np.ndarray) -> np.ndarray:
    """A better arm is ahead by 1.2 standard deviations."""
    return rng.normal(1.2 * better, 1)


def two_peaked(rng: np.random.Generator, better: np.ndarray) -> np.ndarray:
    """A run learns or does not: with the chance 0.25, or in a better arm 0.75."""
    learned = rng.random(better.shape) < 0.25 + 0.5 * better
    return rng.normal(np.where(learned, 0.8, 0.1), 0.05)


def tied(rng: np.random.Generator, better: np.ndarray) -> np.ndarray:
    """The share solved of two tasks, each with the chance 0.2, or in a better arm 0.6."""
    return rng.binomial(2, 0.2 + 0.4 * better) / 2


class Outcome(NamedTuple):
    false_claim: bool
    power: float
    """The share of the better arms that were found to beat the baseline."""
    seeds: float
    """The mean number that an arm used."""


def outcome(claims: list[tuple[int, int]], better: np.ndarray, used: list[int]) -> Outcome:
    """`claims` are pairs of arms, with the one said to be higher first. Arm 0 is the baseline."""
    false = any(better[higher] <= better[lower] for higher, lower in claims)
    found = sum(better[higher] and lower == 0 for higher, lower in claims)
    return Outcome(false, found / max(1, better.sum()), np.mean(used))


class Protocol(NamedTuple):
    """How a study gets its seeds."""

    batch: int
    by_hand: bool = False
    """Whether all arms get more seeds until all are decided, with no plan that the tests know."""

    def plan(self, seeds: int) -> list[int]:
        planned = not self.by_hand and seeds > self.batch
        return list(range(self.batch, seeds + 1, self.batch)) if planned else []


def judged(table: np.ndarray, better: np.ndarray, protocol: Protocol, groups: int = 1) -> Outcome:
    """Runs a study on a table of arms × seeds. A false verdict counts even if it is withdrawn."""
    size = len(table) // groups
    names = np.arange(len(table)).astype(str).reshape(groups, size).tolist()
    family = comparisons(
        [Group(arms[0], dict(zip(arms, names[0], strict=True)), arms[0]) for arms in names]
    )
    scores: dict[str, dict[int, float]] = {arm: {} for arms in names for arm in arms}
    due, log, outcomes = set(scores), [], []
    while due := {arm for arm in due if len(scores[arm]) < table.shape[1]}:
        added = {arm: [len(scores[arm]) + i for i in range(protocol.batch)] for arm in due}
        for arm, seeds in added.items():
            scores[arm].update(zip(seeds, table[int(arm), seeds].tolist(), strict=True))
        log.append(Analysis(added=added, plan=protocol.plan(table.shape[1])))
        verdicts = judge(scores, family, log)
        claims = [
            (int(c.arms[0]), int(c.against[0]))[:: 1 if verdict.side == "higher" else -1]
            for c, verdict in verdicts.items()
            if verdict.side != "undecided"
        ]
        outcomes.append(outcome(claims, better, [len(ended) for ended in scores.values()]))
        due = set(scores) if protocol.by_hand and open_arms(verdicts) else open_arms(verdicts)
    return outcomes[-1]._replace(false_claim=any(each.false_claim for each in outcomes))


def judged_at_once(
    tables: np.ndarray, better: np.ndarray, protocol: Protocol, first_share: float = FIRST_SHARE
) -> Outcome:
    """The mean outcome of `judged` over an array of studies × arms × seeds."""
    studies, arms, seeds = tables.shape
    names = [str(arm) for arm in range(arms)]
    family = comparisons([Group("", dict(zip(names, names, strict=True)), "0")])
    ours, theirs = np.array([(c.arms[0], c.against[0]) for c in family], dtype=int).T
    weights, truth = np.array([c.weight for c in family]), np.sign(better[ours] - better[theirs])
    plan, shape = tuple(protocol.plan(seeds)) or (1,), (studies, len(family))
    due, used = np.ones((studies, arms), dtype=bool), np.zeros((studies, arms), dtype=int)
    false, looks, divisor = np.zeros(studies, dtype=bool), np.zeros(shape), np.full(shape, 2)
    sign, p, left, share = (
        np.zeros(shape),
        np.ones(shape),
        np.ones(shape),
        np.full(shape, first_share),
    )
    least = {side: np.ones(shape) for side in (1, -1)}
    while (due := due & (used < seeds)).any():
        used += protocol.batch * due
        tested, m, n = due[:, ours] | due[:, theirs], used[:, ours], used[:, theirs]
        for sizes in np.unique(np.stack([m[tested], n[tested]], axis=1), axis=0):
            rows, columns = now = np.nonzero(tested & (m == sizes[0]) & (n == sizes[1]))
            sides = (
                tables[rows, ours[columns], : sizes[0]],
                tables[rows, theirs[columns], : sizes[1]],
            )
            sign[now], p[now], corrected = rank_tests(*sides, plan)
            for side, found in least.items():
                paid = np.where(sign[now] == side, corrected / share[now], 1)
                found[now] = np.minimum(found[now], paid)
            looks[now] += 1
            used_up = looks[now] % len(plan) == 0
            spent = used_up & (least_p(*sizes) <= share[now] * ERROR_RATE)
            left[now] -= spent * share[now]
            divisor[now] += spent & (looks[now] > len(plan))
            share[now] = np.where(used_up, left[now] / divisor[now], share[now])
        allowed = np.maximum(p, np.where(sign > 0, least[1], least[-1]))
        decided = np.zeros(shape, dtype=bool)
        while (
            more := ~decided & (allowed * (~decided @ weights)[:, None] <= ERROR_RATE * weights)
        ).any():
            decided |= more
        false |= (decided & (sign != truth)).any(axis=1)
        due[:, 1:] = ~decided[:, theirs == 0]
        due[:, 0] = due[:, 1:].any(axis=1)
        due |= protocol.by_hand & due[:, :1]
    found = (decided & (sign == 1) & (truth == 1) & (theirs == 0)).sum(axis=1)
    return Outcome(false.mean(), found.mean() / max(1, better.sum()), used.mean())


def rank_tests(ours: np.ndarray, theirs: np.ndarray, plan: tuple[int, ...]) -> np.ndarray:
    """For each row, the side, the p-value, and that p-value corrected for the planned looks.

    Rows with the same ties and sum of ranks share one test. Those far from significant get none.
    """
    (_, m), (_, n) = ours.shape, theirs.shape
    ranks = stats.rankdata(np.hstack([ours, theirs]), axis=1)
    excess = ranks[:, :m].sum(axis=1) - m * (m + n + 1) / 2
    (near,) = np.nonzero(excess**2 > 2 * m * n / (m + n) * ranks.var(axis=1, ddof=1))
    keys = np.column_stack([np.packbits(np.diff(np.sort(ranks[near])) > 0, axis=1), excess[near]])
    _, firsts, inverse = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    tests = (rank_test(ours[row], theirs[row]) for row in near[firsts])
    found = [(sign, p, across_looks(p, plan) if p <= ERROR_RATE else 1) for sign, p in tests]
    results = np.tile([0.0, 1.0, 1.0], (len(ours), 1))
    results[near] = np.reshape(found, (-1, 3))[inverse.ravel()]
    return results.T


def adastop(table: np.ndarray, better: np.ndarray, batch: int, alpha: float = 0.05) -> Outcome:
    """As `judged`. AdaStop gets only the comparisons with the baseline, which is in its favour."""
    from adastop import MultipleAgentsComparator

    pairs = np.array([(arm, 0) for arm in range(1, len(table))])
    looks = table.shape[1] // batch
    test = MultipleAgentsComparator(batch, looks, ADASTOP_PERMUTATIONS, pairs, alpha, seed=0)
    used, due = np.zeros(len(table), dtype=int), pairs
    while not test.is_finished:
        used[np.unique(due)] += batch
        test.partial_compare({str(a): table[a, :n] for a, n in enumerate(used)}, verbose=False)
        due = test.current_comparisons
    decisions = [(tuple(pair), test.decisions[str(pair)]) for pair in pairs]
    claims = [pair[:: 1 if said == "larger" else -1] for pair, said in decisions if said != "equal"]
    return outcome(claims, better, list(used))


def simulate(method: Callable, tables: np.ndarray, *arguments: object) -> Outcome:
    return Outcome(*np.mean([method(table, *arguments) for table in tables], axis=0))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def cases(
    sizes: list[int], batches: list[int], studies: int, seeds: int | None
) -> Iterator[tuple[list[object], int, np.ndarray, np.ndarray]]:
    """A row's first cells, its batch, and tables of identical arms and of half better ones."""
    for arms, batch, draw in itertools.product(sizes, batches, (normal, two_peaked, tied)):
        rng = np.random.default_rng([arms, batch, len(draw.__name__), bool(seeds)])
        shape = (studies, arms, seeds or batch)
        same, mixed = (draw(rng, np.broadcast_to(b[:, None], shape)) for b in truths(arms))
        yield [arms, batch, draw.__name__.replace("_", "-")], batch, same, mixed


def truths(arms: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(arms, dtype=int), np.arange(arms) % 2


def checked(tables: np.ndarray, better: np.ndarray, protocol: Protocol) -> Outcome:
    few = tables[: CHECKED_RUNS // tables[0].size + 1]
    expected = simulate(judged, few, better, protocol)
    np.testing.assert_allclose(judged_at_once(few, better, protocol), expected)
    return judged_at_once(tables, better, protocol)


def main_table(name: str, sizes: list[int], studies: int, shared: int) -> None:
    """Identical arms give the error rate. For the power, half of the arms are better."""
    seeds, by_hand, title = TABLES[name]
    print(f"\n{title}, {studies} studies\n")
    header = ["arms", "seeds", "scores", "error", "error, some better", "power", "seeds used"]
    styles = [".1%", ".1%", ".0%", ".1f"]
    if not seeds:
        header, styles = [*header, "power with all 5%"], [*styles, ".0%"]
    if shared := shared * (not by_hand):
        header += [f"first {shared}: power", "seeds", "AdaStop: power", "seeds", "error"]
        header += ["at 2.5%: power", "seeds"]
        styles += [".0%", ".1f", ".0%", ".1f", ".0%", ".0%", ".1f"]
    print_row(*header)
    print_row(*["---"] * len(header))
    rows = []
    for cells, batch, same, mixed in cases(sizes, [5] if by_hand else [5, 10], studies, seeds):
        protocol, (equal, better) = Protocol(batch, by_hand), truths(same.shape[1])
        rows.append([checked(same, equal, protocol).false_claim, *checked(mixed, better, protocol)])
        if not seeds:
            rows[-1].append(judged_at_once(mixed, better, protocol, first_share=1).power)
        if shared:
            ours = judged_at_once(mixed[:shared], better, protocol)
            theirs = simulate(adastop, mixed[:shared], better, batch)
            error = simulate(adastop, same[:shared], equal, batch).false_claim
            halved = simulate(adastop, mixed[:shared], better, batch, 0.025)
            rows[-1] += [*ours[1:], *theirs[1:], error, *halved[1:]]
        print_row(*cells, *map(format, rows[-1], styles))
    print_row("mean", "", "", *map(format, np.mean(rows, axis=0), styles))


def other_cases(studies: int) -> None:
    print(f"\nIdentical arms with 10 seeds, {studies} studies\n")
    print_row("case", "error, fixed seeds", f"error, up to {MAX_SEEDS} seeds")
    print_row(*["---"] * 3)
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(studies, 6, MAX_SEEDS))
    luck = rng.normal(size=(studies, 1, MAX_SEEDS))
    fails = (noise < 0) & (rng.random(noise.shape) < 0.5) & (np.arange(6) == 1)[:, None]
    cases = {
        "4 arms whose seeds correlate by 0.25": (noise[:, :4] + luck / np.sqrt(3), 1),
        "2 arms; one loses half of its worse runs": (np.where(fails, np.nan, noise)[:, :2], 1),
        "3 groups of 2 arms": (noise, 3),
        "3 groups of 2 arms that repeat each other": (noise[:, [0, 1] * 3], 3),
    }
    for name, (tables, groups) in cases.items():
        equal = np.zeros(tables.shape[1], dtype=int)
        found = (
            simulate(judged, tables[..., :n], equal, Protocol(10), groups) for n in (10, MAX_SEEDS)
        )
        print_row(name, *(f"{result.false_claim:.1%}" for result in found))


def coverage(studies: int) -> None:
    print(f"\nHow often the interval of a gain holds the true gain, {studies} studies\n")
    rng = np.random.default_rng(0)
    for draw, seeds in itertools.product((normal, two_peaked, tied), (5, 10)):
        sides = np.array([[1], [0]])
        truth = np.subtract(*interquartile_mean(draw(rng, sides.repeat(10**6, axis=1)), axis=1))
        found = [gain(*draw(rng, sides.repeat(seeds, axis=1))) for _ in range(studies)]
        held = np.mean([low <= truth <= high for _, low, high in found])
        print_row(draw.__name__.replace("_", "-"), f"{seeds} seeds", f"{held:.0%}")


def main() -> None:
    parts = [*TABLES, "other", "coverage"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="for each case")
    parser.add_argument("--arms", type=int, nargs="+", default=[2, 4, 12])
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--adastop", type=int, default=0, metavar="N")
    options = parser.parse_args()
    for name in (name for name in TABLES if name in options.only):
        sizes = options.arms[:2] if name == "no-end" else options.arms
        main_table(name, sizes, options.studies, options.adastop)
    if "other" in options.only:
        other_cases(options.studies)
    if "coverage" in options.only:
        coverage(options.studies // 2)
    print(f"\n{time.process_time():.0f} s of processor time")


if __name__ == "__main__":
    main()
